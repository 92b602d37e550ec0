"""Running a shell command or a program for a run, in a process group of its own."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, cast

from gateway.store.changes import wait_for
from gateway.util.clock import Clock, system_clock
from gateway.util.errors import StoreError
from gateway.util.secrets import Secrets
from gateway.util.text import one_line
from scheduler.process import processes
from scheduler.process.capture import DRAIN_SECONDS, Capture, Lines
from scheduler.process.processes import STEP_VARIABLE, Leader, ProcessTag

# Waits for a line before it starts the command, so that no crash leaves a process that is not on record.
_HELD_SHELL = ("/bin/sh", "-c", 'read -r _ && exec /bin/sh -c "$0" </dev/null')
_HELD_PROGRAM = ("/bin/sh", "-c", 'read -r _ && exec "$0" "$@"')

Wrap = Callable[[Sequence[str], Mapping[str, str]], tuple[list[str], dict[str, str]]]
"""Gives the arguments and the environment that start a program in a sandbox. Blocks."""


@dataclass(frozen=True)
class Dialogue:
    _transport: asyncio.SubprocessTransport
    _capture: Lines

    @property
    def status(self) -> int:
        """Once its lines have ended: the exit status, or minus the signal that killed it."""
        return self._transport.get_returncode() or 0

    def say(self, text: str) -> None:
        _input_of(self._transport).write(text.encode(errors="replace"))

    def say_no_more(self) -> None:
        _input_of(self._transport).write_eof()

    def lines(self) -> AsyncIterator[str]:
        return self._capture.read()


class Shell:
    def __init__(
        self,
        folder: Path,
        environment: Mapping[str, str],
        on_start: Callable[[Leader], Awaitable[None]],
        tag: Callable[[], Awaitable[ProcessTag]],
        on_output: Callable[[str], None],
        secrets: Secrets,
        clock: Clock = system_clock,
        wrap: Wrap | None = None,
    ) -> None:
        self._wrap = wrap
        self._clock = clock
        self._on_output = on_output
        self._tag = tag
        self._folder = folder
        self._environment = environment
        self._on_start = on_start
        self._secrets = secrets
        self._capture = Capture(self._on_output)
        self._ended: list[str] = []

    @property
    def output(self) -> str:
        """What the latest command has printed, on both streams."""
        return self._capture.text(self._secrets)

    @property
    def note_on_leftovers(self) -> str:
        """A line on what the latest command left running when it exited, if it left anything."""
        if not self._ended:
            return ""
        names = one_line(", ".join(dict.fromkeys(self._ended)), 200)
        means = "a service manager, outside the sandbox," if self._wrap else "`setsid` or a service manager"
        return (
            f"sayso: ended what the command left running in the background ({names}). Have it `wait` for "
            f"that, or start it with {means} if it is to stay.\n"
        )

    def output_when(self, wanted: Callable[[datetime], bool]) -> str:
        return self._capture.text_when(wanted)

    async def run(self, command: str, step: str = "", on_output: Callable[[str], None] | None = None) -> int:
        """The exit status, or minus the signal that killed it. However this ends, the group is gone."""
        capture = Capture(on_output or self._on_output, self._clock)
        async with capture.pipe() as output:
            # By this, a step tells whether its output goes to the log or to something that uses it.
            environment = {STEP_VARIABLE: step, "SAYSO_LOG_PIPE": str(os.fstat(output.fileno()).st_ino)}
            async with self._started(capture, [*_HELD_SHELL, command], environment, output) as transport:
                output.close()
                await capture.exited.wait()
        return transport.get_returncode() or 0

    def add_variables(self, variables: Mapping[str, str]) -> None:
        self._environment = {**self._environment, **variables}

    def find(self, program: str) -> str | None:
        return shutil.which(program, path=self._environment.get("PATH"))

    @asynccontextmanager
    async def converse(
        self, arguments: Sequence[str], environment: Mapping[str, str] = {}
    ) -> AsyncIterator[Dialogue]:
        """As `run`, for a program that reads its input and answers in lines. `output` has its complaints."""
        capture = Lines()
        async with self._started(capture, [*_HELD_PROGRAM, *arguments], environment) as transport:
            ending = asyncio.create_task(capture.end_after_exit())
            try:
                yield Dialogue(transport, capture)
            finally:
                ending.cancel()

    @asynccontextmanager
    async def _started(
        self,
        capture: Capture,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        output: IO[bytes] | int = subprocess.PIPE,
    ) -> AsyncIterator[asyncio.SubprocessTransport]:
        self._capture = capture
        environment = {**self._environment, **environment}
        if self._wrap:
            arguments, environment = await asyncio.to_thread(self._wrap, arguments, environment)
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: capture,
            *arguments,
            cwd=self._folder,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            if leader := Leader.of(transport.get_pid()):
                await self._on_start(leader)
                _input_of(transport).write(b"\n")
            yield transport
        finally:
            await _to_the_end(self._clean_up(transport, capture))

    async def _clean_up(self, transport: asyncio.SubprocessTransport, capture: Capture) -> None:
        tag = None
        # An agent program runs its commands in groups of their own, which outlive it if it dies.
        died = isinstance(capture, Lines) and transport.get_returncode()
        with suppress(StoreError):  # The group must end even so.
            tag = None if capture.exited.is_set() and not died else await self._tag()
        self._ended = await asyncio.to_thread(processes.end_group, transport.get_pid(), tag)
        await wait_for(capture.exited, DRAIN_SECONDS)
        await wait_for(capture.drained, DRAIN_SECONDS)
        transport.close()


def _input_of(transport: asyncio.SubprocessTransport) -> asyncio.WriteTransport:
    return cast(asyncio.WriteTransport, transport.get_pipe_transport(0))


async def _to_the_end(work: Awaitable[None]) -> None:
    """Let `work` finish even if we are cancelled meanwhile."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    finally:
        await task
