"""The real `sayso` command, as a child process."""

import asyncio
import os
import re
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tests.support.waiting import until

SAYSO = Path(sys.executable).with_name("sayso")


@dataclass
class Result:
    status: int
    out: str
    err: str


class Child:
    def __init__(self, process, out, err):
        self.process, self._out, self._err = process, out, err

    @property
    def err(self):
        return self._err.read_text()

    @property
    def out(self):
        return self._out.read_text()

    async def says(self, pattern):
        await until(lambda: re.search(pattern, self.err) or self.process.returncode is not None, pattern)
        found = re.search(pattern, self.err)
        assert found, self.err
        return found

    async def result(self):
        await asyncio.wait_for(self.process.wait(), 60)
        return Result(self.process.returncode, self.out, self.err)

    async def signal(self, signum):
        self.process.send_signal(signum)
        return await self.result()


class Commands:
    def __init__(self, folder, logs):
        self._folder, self._logs = folder, logs
        self._numbers = count()
        self._children = []

    async def start(self, *arguments, stdin=b"", program=SAYSO, **environment):
        out, err = (self._logs / f"{next(self._numbers)}.{stream}" for stream in ("out", "err"))
        with out.open("wb") as stdout, err.open("wb") as stderr:
            process = await asyncio.create_subprocess_exec(
                program,
                *arguments,
                cwd=self._folder,
                env=os.environ | environment,
                stdin=asyncio.subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
            )
        process.stdin.write(stdin)
        process.stdin.close()
        self._children.append(process)
        return Child(process, out, err)

    async def run(self, *arguments, **options):
        return await (await self.start(*arguments, **options)).result()

    async def ok(self, *arguments, **options):
        result = await self.run(*arguments, **options)
        assert result.status == 0, result
        return result.out

    async def serve(self, *options, **environment):
        daemon = await self.start("serve", *options, **environment)
        daemon.url = (await daemon.says(r"listening on (http://[\d.:]+)"))[1]
        return daemon

    async def worker(self, *options, **environment):
        worker = await self.start("worker", *options, **environment)
        await worker.says("taking runs from")
        return worker

    async def stop_all(self):
        for process in self._children:
            with suppress(ProcessLookupError):
                process.terminate()
                process.send_signal(signal.SIGCONT)
            await process.wait()
