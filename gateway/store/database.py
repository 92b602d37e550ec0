"""What the store needs from the database under it."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import NoReturn, Protocol

import sqlalchemy as sa


class Database(Protocol):
    """Writers take turns and readers see one moment, whichever database it is."""

    @property
    def name(self) -> str:
        """For messages, so it holds no password."""

    @property
    def engine(self) -> sa.Engine: ...

    def translate_errors(self) -> AbstractContextManager[None]:
        """Turns a failure of the database itself into a StoreError."""

    def begin(self, connection: sa.Connection, *, read_only: bool) -> None: ...

    def end_reading(self, connection: sa.Connection) -> None: ...

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """Begins a transaction of the writer thread."""

    def commit(self, connection: sa.Connection, topics: Collection[str]) -> None:
        """Returns once the transaction would outlast a power cut."""

    async def watch(self, announce: Callable[[Collection[str] | None], None]) -> NoReturn:
        """Pass on what other processes commit: their topics, or None if anything may have changed."""

    def probe(self) -> None:
        """Raises StoreError if a quick look shows that it takes no writes. It waits for no writer."""

    def verify(self) -> None:
        """Look for damage."""

    def size(self) -> int:
        """Bytes on disk."""

    def close(self) -> None: ...
