"""The connection that the writer thread keeps.

SQLite drops a connection's cache of pages whenever another has written, so one for all writes is much quicker
than a pool. It can also tell when another has written, and until then what it has read stays true.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from gateway.store.memo import Memo
from gateway.store.sqlite import driver

# Rows can be large, and this bounds what is held by what can be written in that time.
_MEMO_SECONDS = 1


class Pen:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._connection: sa.Connection | None = None
        self._turn = threading.Lock()
        self._others_version = 0
        self._memo = Memo()
        self._memo_expires = 0.0

    @contextmanager
    def writing(self) -> Iterator[tuple[sa.Connection, Memo]]:
        with self._turn:
            connection = self._connected()
            try:
                driver.begin(connection, read_only=False)
                self._drop_what_is_stale(connection)
                yield connection, self._memo
            except BaseException:
                self._memo.clear()
                connection.rollback()
                raise

    def others_version(self) -> int:
        """Changes when another connection has committed. It does not wait for the writer, who looks too."""
        if self._turn.acquire(blocking=False):
            try:
                self._drop_what_is_stale(self._connected())
            finally:
                self._turn.release()
        return self._others_version

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _connected(self) -> sa.Connection:
        self._connection = self._connection or self._engine.connect()
        return self._connection

    def _drop_what_is_stale(self, connection: sa.Connection) -> None:
        ((version,),) = driver.execute(connection, "PRAGMA data_version")
        if version != self._others_version or time.monotonic() > self._memo_expires:
            self._memo.clear()
            self._others_version, self._memo_expires = version, time.monotonic() + _MEMO_SECONDS
