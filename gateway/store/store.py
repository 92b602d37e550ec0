"""The store: synchronous transactions, kept off the event loop."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from gateway.clock import Clock
from gateway.errors import Refusal, StoreError
from gateway.store.changes import Changes, wait_for
from gateway.store.database import Database
from gateway.store.transaction import Row, Tx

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


class Store:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.clock = clock
        self.changes = Changes()
        self.on_event: list[Callable[[Tx, Row], None]] = []
        """Called for each event, in the transaction that records it."""
        self._waiting: deque[_Write] = deque()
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
        topics: set[str] = set()
        try:
            with self.transaction() as tx:
                for write in group:
                    if not write.caller.cancelled():
                        self._attempt(tx, write)
            topics = tx.topics
        except Exception as error:
            for write in group:
                write.error = error
        with suppress(RuntimeError):  # The loop has closed, and nobody waits.
            group[0].caller.get_loop().call_soon_threadsafe(self._report, group, topics)

    def _attempt(self, tx: Tx, write: _Write) -> None:
        tx.now = self.clock()
        try:
            with self.database.explained(), tx.savepoint():
                try:
                    write.result = write.work(tx)
                except Refusal as refusal:
                    write.error = refusal
        except StoreError:
            raise
        except Exception as error:
            write.error = error

    def _report(self, group: list[_Write], topics: set[str]) -> None:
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
