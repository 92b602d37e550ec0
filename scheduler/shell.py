"""Running a shell command or a program for a run, in a process group of its own."""

import asyncio
import codecs
import shutil
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from gateway.errors import StoreError
from gateway.store.changes import wait_for
from scheduler import processes
from scheduler.processes import STEP_VARIABLE, Leader, Mark

# Waits for a line before it starts the command, so that no crash leaves a process that is not on record.
_HELD_SHELL = ("/bin/sh", "-c", 'read -r _ && exec /bin/sh -c "$0" </dev/null')
_HELD_PROGRAM = ("/bin/sh", "-c", 'read -r _ && exec "$0" "$@"')
_KEPT_START = 8 * 1024
_KEPT_END = 24 * 1024
# A process that has left the group, such as a service that a deploy started, may hold the pipe for ever.
_DRAIN_SECONDS = 0.5


class _Capture(asyncio.SubprocessProtocol):
    """Keeps the start and the end of the output, however much there is."""

    def __init__(self, on_output: Callable[[str], None]) -> None:
        self._on_output = on_output
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._kept = bytearray()
        self._dropped = 0

    def pipe_data_received(self, fd: int, data: bytes | bytearray) -> None:
        self._on_output(self._decoder.decode(data))
        self._kept += data
        if (excess := len(self._kept) - _KEPT_START - _KEPT_END) > 0:
            del self._kept[_KEPT_START : _KEPT_START + excess]
            self._dropped += excess

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    def text(self) -> str:
        gap = f"\n[… {self._dropped:,} bytes left out …]\n".encode() if self._dropped else b""
        kept = self._kept[:_KEPT_START] + gap + self._kept[_KEPT_START:]
        return kept.decode(errors="replace").replace("\0", "\ufffd")


class _Lines(_Capture):
    """Hands over standard output line by line, and keeps only standard error."""

    def __init__(self) -> None:
        super().__init__(lambda text: None)
        self.lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._unended = bytearray()

    def pipe_data_received(self, fd: int, data: bytes | bytearray) -> None:
        if fd != 1:
            super().pipe_data_received(fd, data)
            return
        self._unended += data
        if b"\n" in data:
            *ended, self._unended = self._unended.split(b"\n")
            for line in ended:
                self.lines.put_nowait(bytes(line))

    async def end_lines(self) -> None:
        await self.exited.wait()
        await wait_for(self.drained, _DRAIN_SECONDS)
        self.lines.put_nowait(bytes(self._unended))
        self.lines.put_nowait(None)


@dataclass(frozen=True)
class Dialogue:
    _transport: asyncio.SubprocessTransport
    _capture: _Lines

    @property
    def status(self) -> int:
        """Once its lines have ended: the exit status, or minus the signal that killed it."""
        return self._transport.get_returncode() or 0

    def say(self, text: str) -> None:
        _input_of(self._transport).write(text.encode(errors="replace"))

    def say_no_more(self) -> None:
        _input_of(self._transport).write_eof()

    async def lines(self) -> AsyncIterator[str]:
        while (line := await self._capture.lines.get()) is not None:
            yield line.decode(errors="replace")


class Shell:
    def __init__(
        self,
        folder: Path,
        environment: Mapping[str, str],
        on_start: Callable[[Leader], Awaitable[None]],
        mark: Callable[[], Awaitable[Mark]],
        on_output: Callable[[str], None],
    ) -> None:
        self._on_output = on_output
        self._mark = mark
        self._folder = folder
        self._environment = environment
        self._on_start = on_start
        self._capture = _Capture(self._on_output)

    @property
    def output(self) -> str:
        """What the latest command has printed, on both streams."""
        return self._capture.text()

    async def run(self, command: str, step: str = "") -> int:
        """The exit status, or minus the signal that killed it. However this ends, the group is gone."""
        capture = _Capture(self._on_output)
        async with self._started(capture, [*_HELD_SHELL, command], {STEP_VARIABLE: step}) as transport:
            await capture.exited.wait()
        return transport.get_returncode() or 0

    def find(self, program: str) -> str | None:
        return shutil.which(program, path=self._environment.get("PATH"))

    @asynccontextmanager
    async def converse(
        self, arguments: Sequence[str], environment: Mapping[str, str] = {}
    ) -> AsyncIterator[Dialogue]:
        """As `run`, for a program that reads its input and answers in lines. `output` has its complaints."""
        capture = _Lines()
        async with self._started(capture, [*_HELD_PROGRAM, *arguments], environment) as transport:
            ending = asyncio.create_task(capture.end_lines())
            try:
                yield Dialogue(transport, capture)
            finally:
                ending.cancel()

    @asynccontextmanager
    async def _started(
        self, capture: _Capture, arguments: Sequence[str], environment: Mapping[str, str]
    ) -> AsyncIterator[asyncio.SubprocessTransport]:
        self._capture = capture
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: capture,
            *arguments,
            cwd=self._folder,
            env={**self._environment, **environment},
            stderr=subprocess.PIPE if isinstance(capture, _Lines) else subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            if leader := Leader.of(transport.get_pid()):
                await self._on_start(leader)
                _input_of(transport).write(b"\n")
            yield transport
        finally:
            await _to_the_end(self._clean_up(transport, capture))

    async def _clean_up(self, transport: asyncio.SubprocessTransport, capture: _Capture) -> None:
        mark = None
        # An agent program runs its commands in groups of their own, which outlive it if it dies.
        died = isinstance(capture, _Lines) and transport.get_returncode()
        with suppress(StoreError):  # The group must end even so.
            mark = None if capture.exited.is_set() and not died else await self._mark()
        await asyncio.to_thread(processes.end_group, transport.get_pid(), mark)
        await wait_for(capture.exited, _DRAIN_SECONDS)
        await wait_for(capture.drained, _DRAIN_SECONDS)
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
