"""The one thread that writes. Writes that pile up share a commit."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from gateway.store.changes import Changes
from gateway.store.database import Database
from gateway.store.transaction import OnEvent, Tx
from gateway.util.clock import Clock
from gateway.util.errors import Refusal, StoreError

T = TypeVar("T")

log = logging.getLogger(__name__)

# PostgreSQL slows down past 64 savepoints in one transaction.
_LARGEST_GROUP = 48


@dataclass(slots=True)
class _Write:
    work: Callable[[Tx], Any] | None
    """None only waits for its turn."""
    caller: asyncio.Future[Any]
    result: Any = None
    error: BaseException | None = None


class CommitHook(NamedTuple):
    """See `Store.before_commit`."""

    topic: str
    work: Callable[[Tx], Any]
    then: Callable[[Any], None]


_Hooked = list[tuple[CommitHook, Any, Exception | None]]
"""The hooks that were in a commit, each with its result or its error."""


class Writer:
    def __init__(self, database: Database, clock: Clock, changes: Changes, on_event: OnEvent) -> None:
        self.hooks: list[CommitHook] = []
        self._database = database
        self._clock = clock
        self._changes = changes
        self._on_event = on_event
        self._waiting: SimpleQueue[_Write | None] = SimpleQueue()
        self._closed = False
        self._thread = threading.Thread(target=self._keep_committing, name="store-writer", daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[Tx], T] | None) -> asyncio.Future[T]:
        if self._closed:
            raise RuntimeError("the store is closed")
        caller: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.put(_Write(work, caller))
        return caller

    def close(self) -> None:
        """What has been submitted is committed first."""
        self._closed = True
        self._waiting.put(None)
        self._thread.join()

    def _keep_committing(self) -> None:
        while True:
            taken = [self._waiting.get()]
            while len(taken) < _LARGEST_GROUP and not self._waiting.empty():
                taken.append(self._waiting.get())
            if group := [write for write in taken if write]:
                self._commit(group)
            if len(group) < len(taken):  # It took the None from `close`.
                return

    def _commit(self, group: list[_Write]) -> None:
        hooked: _Hooked = []
        topics: set[str] = set()
        if writes := [write for write in group if write.work]:
            try:
                hooked, topics = self._carry_out(writes)
            except BaseException as error:  # If this thread ended, every later write would wait for ever.
                for write in writes:
                    write.error = error
        with suppress(RuntimeError):  # The loop has closed, and nobody waits.
            group[0].caller.get_loop().call_soon_threadsafe(self._report, group, hooked, topics)

    def _carry_out(self, writes: list[_Write]) -> tuple[_Hooked, set[str]]:
        with self._database.writing() as connection:
            tx = Tx(connection, self._clock(), self._on_event)
            attempt = self._attempt if len(writes) > 1 else self._attempt_alone
            for write in writes:
                if write.work and not write.caller.cancelled():
                    write.result, write.error = attempt(tx, write.work)
            hooked = [(each, *self._attempt(tx, each.work)) for each in self.hooks if each.topic in tx.topics]
            self._database.commit(connection, tx.topics)
        return hooked, tx.topics

    def _attempt(self, tx: Tx, work: Callable[[Tx], Any]) -> tuple[Any, Exception | None]:
        """Only a failure of the database is raised, since that fails the whole group."""
        tx.now = self._clock()
        try:
            with self._database.translate_errors():
                return tx.savepoint(work), None
        except StoreError:
            raise
        except Exception as error:
            return None, error

    def _attempt_alone(self, tx: Tx, work: Callable[[Tx], Any]) -> tuple[Any, Exception | None]:
        """It needs no savepoint, since its failure may undo the whole transaction."""
        try:
            return work(tx), None
        except Refusal as refusal:
            return None, refusal

    def _report(self, group: list[_Write], hooked: _Hooked, topics: set[str]) -> None:
        """On the event loop."""
        for hook, result, error in hooked:
            try:
                if error:
                    raise error
                if hook in self.hooks:
                    hook.then(result)
            except (Exception, asyncio.CancelledError):  # The commit stands, and its callers must hear so.
                log.exception("an internal error after a change to %s", hook.topic)
        if topics:
            self._changes.announce(topics)
        for write in group:
            if write.caller.done():
                continue
            if write.error:
                write.caller.set_exception(_as_ordinary(write.error))
            else:
                write.caller.set_result(write.result)


def _as_ordinary(error: BaseException) -> Exception:
    """A future refuses StopIteration, and the likes of SystemExit would end more than the caller."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    ordinary = RuntimeError(f"a write raised {error!r}")
    ordinary.__cause__ = error
    return ordinary
