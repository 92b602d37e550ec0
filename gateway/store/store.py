"""The store: synchronous transactions, kept off the event loop."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Concatenate, NamedTuple, NoReturn, ParamSpec, TypeVar

from gateway.clock import Clock
from gateway.errors import Refusal, StoreError
from gateway.store.changes import Changes, wait_for
from gateway.store.database import Database
from gateway.store.prepared import Row
from gateway.store.transaction import Tx

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)

_PAUSE_AFTER_FAILURE = 1
# PostgreSQL slows down past 64 savepoints in one transaction.
_LARGEST_GROUP = 48


@dataclass
class _Write:
    work: Callable[[Tx], Any]
    caller: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class _Rider(NamedTuple):
    topic: str
    work: Callable[[Tx], Any]
    then: Callable[[Any], None]


class Store:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.clock = clock
        self.changes = Changes()
        self.on_event: list[Callable[[Tx, Row], None]] = []
        """Called for each event, in the transaction that records it."""
        self._waiting: deque[_Write] = deque()
        self._riders: list[_Rider] = []
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(4, "store-reader")

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self.database.engine.dispose()

    @contextmanager
    def transaction(self, *, read_only: bool = False) -> Iterator[Tx]:
        database = self.database
        with database.explained(), database.engine.connect() as connection:
            database.begin(connection, read_only=read_only)
            tx = Tx(connection, self.clock(), self.on_event)
            try:
                yield tx
            except Refusal:
                database.commit(connection, tx.topics)
                raise
            if not read_only:
                database.commit(connection, tx.topics)

    def read_now(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self.transaction(read_only=True) as tx:
            return work(tx, *args, **kwargs)

    def write_now(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For a process with no event loop."""
        with self.transaction() as tx:
            return work(tx, *args, **kwargs)

    async def read(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._readers, lambda: self.read_now(work, *args, **kwargs))

    async def write(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Writes that pile up share one commit. Each stands or fails alone, and none returns before it."""
        caller: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Write(lambda tx: work(tx, *args, **kwargs), caller))
        if len(self._waiting) == 1:  # Else the writer is on its way already.
            self._writer.submit(self._commit_waiting)
        return await caller

    async def write_eventually(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For the record of something that has already happened: outlasts a full disk or an outage."""
        return await eventually(lambda: self.write(work, *args, **kwargs))

    async def read_eventually(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await eventually(lambda: self.read(work, *args, **kwargs))

    @contextmanager
    def riding_along(self, topic: str, work: Callable[[Tx], T], then: Callable[[T], None]) -> Iterator[None]:
        """Add `work` to each commit of `write` that has this topic, and pass on its result afterwards."""
        self._riders.append(rider := _Rider(topic, work, then))
        try:
            yield
        finally:
            self._riders.remove(rider)

    async def settled(self) -> None:
        """Returns once the commit that is under way, if any, has been reported."""
        await asyncio.get_running_loop().run_in_executor(self._writer, int)

    async def keep_up(
        self, step: Callable[[], Awaitable[datetime | None]], tick: float, topic: str = ""
    ) -> NoReturn:
        """Call `step` after each change to the topic, and at the time that it returns.

        `tick` bounds the sleep, since the wall clock can jump while we wait.
        """
        while True:
            changed = self.changes.next(topic)
            due = await eventually(step)
            await wait_for(changed, tick if due is None else min(tick, (due - self.clock()).total_seconds()))

    async def notice_other_processes(self) -> NoReturn:
        await eventually(lambda: self.database.watch(self.changes.announce))

    def _commit_waiting(self) -> None:
        group = [self._waiting.popleft() for _ in range(min(len(self._waiting), _LARGEST_GROUP))]
        if not group:
            return
        if self._waiting:
            with suppress(RuntimeError):  # The store is closing.
                self._writer.submit(self._commit_waiting)
        try:
            with self.transaction() as tx:
                for write in group:
                    if not write.caller.cancelled():
                        write.result, write.error = self._attempt(tx, write.work)
                ridden = [
                    (each, *self._attempt(tx, each.work)) for each in self._riders if each.topic in tx.topics
                ]
            topics = tx.topics
        except Exception as error:
            topics, ridden = set(), []
            for write in group:
                write.error = error
        with suppress(RuntimeError):  # The loop has closed, and nobody waits.
            group[0].caller.get_loop().call_soon_threadsafe(self._report, group, ridden, topics)

    def _attempt(self, tx: Tx, work: Callable[[Tx], Any]) -> tuple[Any, Exception | None]:
        """Only a failure of the database is raised, since that fails the whole group."""
        tx.now = self.clock()
        try:
            with self.database.explained(), tx.savepoint():
                try:
                    return work(tx), None
                except Refusal as refusal:
                    return None, refusal
        except StoreError:
            raise
        except Exception as error:
            return None, error

    def _report(
        self, group: list[_Write], ridden: list[tuple[_Rider, Any, Exception | None]], topics: set[str]
    ) -> None:
        for rider, result, error in ridden:
            if error:
                log.error("an internal error after a change to %s", rider.topic, exc_info=error)
            elif rider in self._riders:
                rider.then(result)
        if topics:
            self.changes.announce(topics)
        for write in group:
            if write.caller.cancelled():
                continue
            if write.error:
                write.caller.set_exception(write.error)
            else:
                write.caller.set_result(write.result)


async def eventually(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try until the database allows it."""
    reported = None
    while True:
        try:
            return await attempt()
        except StoreError as error:
            if str(error) != reported:
                log.error("%s", reported := str(error))
            await asyncio.sleep(_PAUSE_AFTER_FAILURE)
