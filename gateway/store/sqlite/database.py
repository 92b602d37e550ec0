"""SQLite as the store's database."""

import asyncio
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import NoReturn

import sqlalchemy as sa

from gateway.store.sqlite import driver, rescue
from gateway.store.sqlite.file_identity import FileIdentity, files_of
from gateway.store.sqlite.upgrade import ensure_current
from gateway.store.sqlite.writer_connection import WriterConnection
from gateway.util.files import using_data_folder

FILE_NAME = "sayso.db"

_POLL_SECONDS = 0.2


class Sqlite:
    def __init__(self, folder: Path, migrations: Sequence[Path]) -> None:
        self.path = folder / FILE_NAME
        self.name = str(self.path)
        with using_data_folder(folder), self.translate_errors():
            rescue.put_in_place(self.path)
            ensure_current(self.path, migrations)
            self._writer_connection = WriterConnection(
                driver.create_engine(lambda: driver.connect(self.path, "rw"))
            )
        self.file_identity = FileIdentity(self.path)
        self.engine = driver.create_engine(self._connect)
        self._locks = ExitStack()

    def translate_errors(self) -> AbstractContextManager[None]:
        return driver.translate_errors(self.path)

    def begin(self, connection: sa.Connection, *, read_only: bool) -> None:
        self.file_identity.check()
        driver.begin(connection, read_only=read_only)

    def end_reading(self, connection: sa.Connection) -> None:
        connection.rollback()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        self.file_identity.check()
        with self.translate_errors(), self._writer_connection.writing() as connection:
            yield connection

    def commit(self, connection: sa.Connection, topics: Collection[str]) -> None:
        connection.commit()
        self.file_identity.check()

    async def watch(self, announce: Callable[[Collection[str] | None], None]) -> NoReturn:
        seen = None
        while True:
            with self.translate_errors():
                version = self._writer_connection.others_version()
            if version != seen:
                seen = version
                announce(None)
            await asyncio.sleep(_POLL_SECONDS)

    def probe(self) -> None:
        self.file_identity.check()

    def verify(self) -> None:
        with self.translate_errors(), closing(driver.connect(self.path, "ro")) as connection:
            driver.verify(connection, self.path)

    def size(self) -> int:
        return sum(file.stat().st_size for file in files_of(self.path)[:2] if file.exists())

    def rescue(self) -> None:
        """Once its files are lost: see that a copy waits for the next start."""
        with self._writer_connection.borrowed() as connection:
            rescue.save(connection, self.path.parent, self._locks)

    def close(self) -> None:
        self.engine.dispose()
        self._writer_connection.close()
        self._locks.close()

    def _connect(self) -> sqlite3.Connection:
        self.file_identity.check()  # Opening another file beside our log would spoil the log.
        return driver.connect(self.path, "rw")
