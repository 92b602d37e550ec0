"""Writing what a run does into its session."""

import asyncio
from typing import Any

from gateway.store import Store, Tx
from gateway.util.secrets import Secrets
from scheduler.replay.lease import Lease
from scheduler.replay.replayed_output import ReplayedOutput
from scheduler.replay.unwritten import Unwritten
from scheduler.state import logs, sessions
from scheduler.state.logs import Piece
from scheduler.state.sessions import EntryKind

_QUICK_FLUSHES = 120
_QUICK_SECONDS, _SLOW_SECONDS = 0.25, 1


class Recorder:
    def __init__(self, store: Store, secrets: Secrets, lease: Lease) -> None:
        self._store = store
        self._secrets = secrets
        self._lease = lease
        self._unwritten = Unwritten(secrets)
        self._steps: list[str] = []
        self._replays: list[ReplayedOutput] = []
        self._is_mid_line = False
        self._flushes = 0
        self._has_news = False
        self._flushing: asyncio.Task[None] | None = None
        self._writing: asyncio.Task[None] | None = None

    def append(self, tx: Tx, /, kind: EntryKind, text: str, **more: Any) -> bool:
        lease = self._lease
        return lease.is_held(tx) and sessions.append(
            tx, lease.session, lease.run_id, kind, self._secrets.storable(text), **more
        )

    async def record(self, kind: EntryKind, text: str, **more: Any) -> None:
        await self._store.write_with_retry(self.append, kind, text, **more)

    async def note_attempt(self) -> None:
        """For an agent. A script's is noted as it starts again."""
        lease = self._lease
        if lease.attempt > 1:
            await self._store.write_with_retry(logs.note_attempt, lease.session, lease.run_id, lease.attempt)

    # A script prints before it calls the API, so its output has been read by the time these are called.

    def step_began(self, name: str) -> None:
        self._steps.append(name)

    def step_ended(self, name: str) -> None:
        self._steps = [each for each in self._steps if not _is_within(each, name)]
        self._replays = [each for each in self._replays if not _is_within(each.step, name)]

    def leave_out(self, replay: ReplayedOutput) -> None:
        self._replays.append(replay)

    def output(self, text: str) -> None:
        """What the script prints."""
        for replay in self._replays:
            text = replay.remove_from(text)
        self._replays = [each for each in self._replays if not each.is_over]
        inner = [name for name in self._steps if not any(each.startswith(f"{name}/") for each in self._steps)]
        steps = {"steps": [self._secrets.redact(name) for name in inner]} if inner else {}
        self.stream("output", text, attempt=self._lease.attempt, **steps)

    def remark(self, lines: str) -> None:
        """Our own words among the script's output."""
        if lines:
            self.output(f"\n{lines}" if self._is_mid_line else lines)

    def stream(self, kind: EntryKind, text: str, **detail: Any) -> None:
        """Text that comes in pieces, and is written in batches."""
        if text:
            self._is_mid_line = not text.endswith("\n")
            self._unwritten.add(Piece(kind, text, self._store.clock(), detail))
            self._has_news = True
            self._flushing = self._flushing or asyncio.create_task(self._keep_flushing())

    def stop_flushing(self) -> None:
        if self._flushing:
            self._flushing.cancel()

    async def flush(self, *, whole_words: bool = False) -> None:
        while self._writing and not self._writing.done():  # Batches must be stored in their order.
            await asyncio.wait([self._writing])
        self._has_news = False
        pieces, left_out = self._unwritten.take(whole_words=whole_words)
        if pieces:
            self._writing = asyncio.create_task(self._store.write_with_retry(self._write, pieces, left_out))
            await asyncio.shield(self._writing)

    def _write(self, tx: Tx, pieces: list[Piece], left_out: int) -> None:
        lease = self._lease
        if lease.is_held(tx):
            logs.append(tx, lease.session, lease.run_id, lease.epoch, pieces, left_out)

    async def _keep_flushing(self) -> None:
        while self._has_news:
            self._flushes += 1
            await asyncio.sleep(_QUICK_SECONDS if self._flushes <= _QUICK_FLUSHES else _SLOW_SECONDS)
            await self.flush(whole_words=True)
        self._flushing = None


def _is_within(name: str, outer: str) -> bool:
    return f"{name}/".startswith(f"{outer}/")
