"""Running a shell command for a run, in a process group of its own."""

import asyncio
import codecs
import subprocess
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import cast

from gateway.errors import StoreError
from gateway.store.changes import wait_for
from scheduler import processes
from scheduler.processes import STEP_VARIABLE, Leader, Mark

# Waits for a line before it starts the command, so that no crash leaves a process that is not on record.
_HELD_SHELL = ("/bin/sh", "-c", 'read -r _ && exec /bin/sh -c "$0" </dev/null')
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
        capture = self._capture = _Capture(self._on_output)
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: capture,
            *_HELD_SHELL,
            command,
            cwd=self._folder,
            env={**self._environment, STEP_VARIABLE: step},
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            if leader := Leader.of(transport.get_pid()):
                await self._on_start(leader)
                cast(asyncio.WriteTransport, transport.get_pipe_transport(0)).write(b"\n")
            await capture.exited.wait()
        finally:
            await _to_the_end(self._clean_up(transport, capture))
        return transport.get_returncode() or 0

    async def _clean_up(self, transport: asyncio.SubprocessTransport, capture: _Capture) -> None:
        mark = None
        with suppress(StoreError):  # The group must end even so.
            mark = None if capture.exited.is_set() else await self._mark()
        await asyncio.to_thread(processes.end_group, transport.get_pid(), mark)
        await wait_for(capture.exited, _DRAIN_SECONDS)
        await wait_for(capture.drained, _DRAIN_SECONDS)
        transport.close()


async def _to_the_end(work: Awaitable[None]) -> None:
    """Let `work` finish even if we are cancelled meanwhile."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    finally:
        await task
