"""The store: synchronous transactions, kept off the event loop."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from typing import Concatenate, NoReturn, ParamSpec, TypeVar

from gateway.store.changes import Changes, wait_for
from gateway.store.database import Database
from gateway.store.outside import ReadFirst, Reads
from gateway.store.transaction import Row, Tx
from gateway.store.writer import CommitHook, Writer
from gateway.util.clock import Clock
from gateway.util.errors import Refusal, StoreError

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)

_PAUSE_AFTER_FAILURE = 1
# Many loops meet one outage, and one line is enough to say that it is over.
_in_trouble = threading.Event()


class Store:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.clock = clock
        self.changes = Changes()
        self.on_event: list[Callable[[Tx, Row], None]] = []
        """Called for each event, in its transaction."""
        self._writer = Writer(database, clock, self.changes, self.on_event)
        self._readers = ThreadPoolExecutor(4, "store-reader")

    def close(self) -> None:
        self._writer.close()
        self._readers.shutdown()
        self.database.close()

    @contextmanager
    def transaction(self, *, read_only: bool = False) -> Iterator[Tx]:
        database = self.database
        with database.translate_errors(), database.engine.connect() as connection:
            database.begin(connection, read_only=read_only)
            tx = Tx(connection, self.clock(), self.on_event)
            try:
                yield tx
            except Refusal:
                database.commit(connection, tx.topics)
                raise
            if read_only:
                database.end_reading(connection)
            else:
                database.commit(connection, tx.topics)

    def read_now(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return self._now(lambda tx: work(tx, *args, **kwargs), read_only=True)

    def write_now(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For a process with no event loop."""
        return self._now(lambda tx: work(tx, *args, **kwargs), read_only=False)

    def _now(self, work: Callable[[Tx], T], *, read_only: bool) -> T:
        reads = Reads()
        while True:
            try:
                with self.transaction(read_only=read_only) as tx:
                    return tx.given(reads, work)
            except ReadFirst:
                reads.fetch_now()

    async def read(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._readers, lambda: self.read_now(work, *args, **kwargs))

    async def write(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Writes that pile up share one commit. Each stands or fails alone, and none returns before it."""
        reads = Reads()
        while True:
            try:
                return await self._writer.submit(lambda tx: tx.given(reads, work, *args, **kwargs))
            except ReadFirst:
                await reads.fetch()

    async def write_and_pause(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For one batch of many. Without a pause, SQLite would give another process no turn."""
        started = time.monotonic()
        result = await self.write(work, *args, **kwargs)
        await asyncio.sleep(time.monotonic() - started)
        return result

    async def write_with_retry(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For the record of something that has already happened: outlasts a full disk or an outage."""
        return await with_retry(lambda: self.write(work, *args, **kwargs))

    async def read_with_retry(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await with_retry(lambda: self.read(work, *args, **kwargs))

    @contextmanager
    def before_commit(self, topic: str, work: Callable[[Tx], T], then: Callable[[T], None]) -> Iterator[None]:
        """Add `work` to each commit of `write` that has this topic, and pass on its result afterwards.

        It cannot wait for a file, so it must catch `ReadFirst`.
        """
        self._writer.hooks.append(hook := CommitHook(topic, lambda tx: tx.given(Reads(), work), then))
        try:
            yield
        finally:
            self._writer.hooks.remove(hook)

    async def probe(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._readers, self.database.probe)

    async def settled(self) -> None:
        """Returns once the commit that is under way, if any, has been reported."""
        await self._writer.submit(None)

    async def run_on_change(
        self, step: Callable[[], Awaitable[datetime | None]], tick: float, topic: str = ""
    ) -> NoReturn:
        """Call `step` after each change to the topic, and at the time that it returns.

        `tick` bounds the sleep, since the wall clock can jump while we wait.
        """
        while True:
            changed = self.changes.next(topic)
            due = await with_retry(step)
            await wait_for(changed, tick if due is None else min(tick, (due - self.clock()).total_seconds()))

    async def notice_other_processes(self) -> NoReturn:
        await with_retry(lambda: self.database.watch(self.changes.announce))


def note_trouble() -> None:
    _in_trouble.set()


def note_recovery() -> None:
    if _in_trouble.is_set():
        _in_trouble.clear()
        log.warning("the database answers again")  # as loudly as its failure


async def with_retry(
    attempt: Callable[[], Awaitable[T]],
    fatal: tuple[type[StoreError], ...] = (),
    on_recovery: Callable[[], None] = note_recovery,
) -> T:
    """Try until the database allows it."""
    reported = None
    while True:
        try:
            result = await attempt()
        except fatal:
            raise
        except StoreError as error:
            note_trouble()
            if str(error) != reported:
                log.error("%s", reported := str(error))
        else:
            if reported:
                on_recovery()
            return result
        await asyncio.sleep(_PAUSE_AFTER_FAILURE)
