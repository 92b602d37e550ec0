"""The programs that are measured from outside."""

import asyncio
import os
import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.engines.driver import Unsound

ROOT = Path(__file__).parent.parent
SAYSO = Path(sys.executable).with_name("sayso")
PEERS = ROOT / ".venv-peers" / "bin"
# Without the caller's own Sayso, proxies, Python settings or tracing.
ENVIRONMENT = {name: os.environ[name] for name in ("PATH", "LANG", "TMPDIR") if name in os.environ}


@dataclass(frozen=True)
class Daemon:
    pid: int
    url: str


@asynccontextmanager
async def daemon(folder: Path) -> AsyncIterator[Daemon]:
    process = await asyncio.create_subprocess_exec(
        SAYSO,
        "serve",
        cwd=folder,
        env=ENVIRONMENT,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    assert process.stdout
    said = ""
    while not (listening := re.search(r"listening on (\S+),", said)):
        if not (line := await process.stdout.readline()):
            raise Unsound(f"the daemon did not start: {said}")
        said += line.decode()
    rest_of_log = asyncio.create_task(process.communicate())
    try:
        yield Daemon(process.pid, listening[1])
    finally:
        if process.returncode is None:
            process.terminate()
        await rest_of_log


async def output_of(*command: str | Path, cwd: Path = ROOT, stdin: bytes = b"", **variables: str) -> bytes:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, cwd=cwd, env=ENVIRONMENT | variables, stdin=pipe, stdout=pipe, stderr=pipe
    )
    output, complaints = await process.communicate(stdin)
    if process.returncode:
        raise Unsound(f"`{' '.join(map(str, command))}` failed: {complaints.decode()}")
    return output
