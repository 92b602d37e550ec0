"""The store: synchronous transactions, kept off the event loop."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Concatenate, NoReturn, ParamSpec, TypeVar

from gateway.clock import Clock
from gateway.errors import Refusal, StoreError
from gateway.store import sqlite
from gateway.store.changes import Changes, wait_for
from gateway.store.transaction import Row, Tx
from gateway.store.upgrade import ensure_current

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_PAUSE_AFTER_FAILURE = 2


def make_data_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(0o700, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")


class Store:
    def __init__(self, folder: Path, migrations: Sequence[Path], clock: Clock) -> None:
        self.path = folder / "sayso.db"
        self.clock = clock
        self.changes = Changes()
        self.on_event: list[Callable[[Tx, Row], None]] = []
        """Called for each event, in the transaction that records it."""
        try:
            make_data_folder(folder)
            with sqlite.explained(self.path):
                ensure_current(self.path, migrations)
        except OSError as error:
            raise StoreError(f"cannot keep data in {folder}: {error.strerror}. Check that folder") from None
        self._engine = sqlite.create_engine(self.path)
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(4, "store-reader")

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self._engine.dispose()

    def verify(self) -> None:
        """Look for damage in all of it, however large."""
        with sqlite.explained(self.path), closing(sqlite.connect(self.path, "ro")) as connection:
            sqlite.verify(connection, self.path)

    def size(self) -> int:
        """Bytes on disk."""
        files = (self.path, self.path.with_name(f"{self.path.name}-wal"))
        return sum(file.stat().st_size for file in files if file.exists())

    @contextmanager
    def transaction(self, *, read_only: bool = False) -> Iterator[Tx]:
        with sqlite.explained(self.path), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN" if read_only else "BEGIN IMMEDIATE")
            try:
                yield Tx(connection, self.clock(), self.on_event)
            except Refusal:
                connection.commit()
                raise
            if not read_only:
                connection.commit()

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
        loop = asyncio.get_running_loop()

        def run() -> T:
            tx = None
            try:
                with self.transaction() as tx:
                    return work(tx, *args, **kwargs)
            finally:
                # From this thread, because the caller may have been cancelled meanwhile.
                if tx and tx.wrote and not loop.is_closed():
                    loop.call_soon_threadsafe(self.changes.announce)

        return await loop.run_in_executor(self._writer, run)

    async def write_eventually(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For the record of something that has already happened: outlasts a full disk or a long lock."""
        return await _eventually(lambda: self.write(work, *args, **kwargs))

    async def read_eventually(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await _eventually(lambda: self.read(work, *args, **kwargs))

    async def keep_up(self, step: Callable[[], Awaitable[datetime | None]], tick: float) -> NoReturn:
        """Call `step` after each change and at the time that it returns.

        `tick` bounds the sleep, since the wall clock can jump while we wait.
        """
        while True:
            changed = self.changes.next()
            due = await _eventually(step)
            await wait_for(changed, tick if due is None else min(tick, (due - self.clock()).total_seconds()))

    async def notice_other_processes(self) -> NoReturn:
        def data_version() -> object:
            with sqlite.explained(self.path):
                return connection.execute("PRAGMA data_version").fetchone()

        with closing(sqlite.connect(self.path, "rw")) as connection:
            seen = None
            while True:
                if (version := data_version()) != seen:
                    seen = version
                    self.changes.announce()
                await asyncio.sleep(_POLL_SECONDS)


async def _eventually(attempt: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await attempt()
        except StoreError as error:
            log.error("%s", error)
            await asyncio.sleep(_PAUSE_AFTER_FAILURE)
