"""SQLite as the store's database."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import NoReturn

import sqlalchemy as sa

from gateway.files import using_data_folder
from gateway.store.memo import Memo
from gateway.store.sqlite import driver
from gateway.store.sqlite.pen import Pen
from gateway.store.sqlite.upgrade import ensure_current

FILE_NAME = "sayso.db"

_POLL_SECONDS = 0.2


class Sqlite:
    def __init__(self, folder: Path, migrations: Sequence[Path]) -> None:
        self.path = folder / FILE_NAME
        self.name = str(self.path)
        with using_data_folder(folder), self.explained():
            ensure_current(self.path, migrations)
        self.engine = driver.create_engine(self.path)
        self._pen = Pen(self.engine)

    def explained(self) -> AbstractContextManager[None]:
        return driver.explained(self.path)

    def begin(self, connection: sa.Connection, *, read_only: bool) -> None:
        driver.begin(connection, read_only=read_only)

    @contextmanager
    def writing(self) -> Iterator[tuple[sa.Connection, Memo]]:
        with self.explained(), self._pen.writing() as begun:
            yield begun

    def commit(self, connection: sa.Connection, topics: Collection[str]) -> None:
        connection.commit()

    async def watch(self, announce: Callable[[Collection[str] | None], None]) -> NoReturn:
        seen = None
        while True:
            with self.explained():
                version = self._pen.others_version()
            if version != seen:
                seen = version
                announce(None)
            await asyncio.sleep(_POLL_SECONDS)

    def verify(self) -> None:
        with self.explained(), closing(driver.connect(self.path, "ro")) as connection:
            driver.verify(connection, self.path)

    def size(self) -> int:
        files = (self.path, self.path.with_name(f"{self.path.name}-wal"))
        return sum(file.stat().st_size for file in files if file.exists())

    def close(self) -> None:
        self._pen.close()
        self.engine.dispose()
