"""Advisory locks between processes. PostgreSQL frees them when their holder dies, vanishes or freezes."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import asynccontextmanager
from typing import Any, NoReturn

import psycopg
import sqlalchemy as sa

from gateway.store.postgres.driver import Server, execute_first, lock_key
from gateway.store.store import with_retry

_TRY_AGAIN_SECONDS = 0.5
_HELD = (
    "FROM pg_locks WHERE locktype = 'advisory' AND granted "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)
_IS_HELD = f"SELECT count(*) > 0 {_HELD} AND (classid::bigint << 32 | objid::bigint) = {{key}}"
# A queue may have any name, so our keys are told from other programs' by their length of seven bytes.
_SHARERS = (
    f"SELECT count(DISTINCT pid) {_HELD} "
    "AND mode = 'ShareLock' AND objsubid = 1 AND classid::bigint BETWEEN 1 AND (1 << 24) - 1"
)


def count_present(connection: sa.Connection) -> int:
    """The processes that `share` any lock, as the servers and workers of every release do."""
    return int(connection.exec_driver_sql(_SHARERS).scalar_one())


class Locks:
    def __init__(self, server: Server, engine: sa.Engine) -> None:
        self._server = server
        self._engine = engine

    def is_held(self, name: str) -> bool:
        with self._server.translate_errors(), self._engine.connect() as connection:
            return bool(execute_first(connection, _IS_HELD.format(key=lock_key(name))).scalar())

    async def share(self, names: Collection[str]) -> NoReturn:
        """Hold these beside any other holders, so that `is_held` tells of our presence."""

        async def hold() -> NoReturn:
            async with self._session() as session:
                for name in names:
                    await session.execute("SELECT pg_advisory_lock_shared(%s)", [lock_key(name)])
                await self._stay(session)

        await with_retry(hold)

    async def alone(self, name: str, work: Callable[[], Coroutine[Any, Any, object]]) -> NoReturn:
        """Do `work` whenever we hold the lock. It is cancelled when we find that we have lost it."""

        async def hold() -> NoReturn:
            async with self._session() as session:
                while not await _try_to_take(session, name):  # noqa: ASYNC110 (waiting in SQL would hide a freeze)
                    await asyncio.sleep(_TRY_AGAIN_SECONDS)
                working, staying = asyncio.create_task(work()), asyncio.create_task(self._stay(session))
                try:
                    await asyncio.wait([working, staying], return_when=asyncio.FIRST_COMPLETED)
                    if working.done():
                        working.result()
                    await staying
                finally:
                    working.cancel()
                    staying.cancel()
                    await asyncio.wait([working, staying])

        await with_retry(hold)

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[psycopg.AsyncConnection[Any]]:
        with self._server.translate_errors():
            async with await self._server.session() as session:
                await session.execute(
                    f"SET idle_session_timeout = {math.ceil(self._server.lock_timeout * 1000)}"
                )
                yield session

    async def _stay(self, session: psycopg.AsyncConnection[Any]) -> NoReturn:
        while True:
            await asyncio.sleep(min(1, self._server.lock_timeout / 4))
            await session.execute("SELECT 1")


async def _try_to_take(session: psycopg.AsyncConnection[Any], name: str) -> bool:
    cursor = await session.execute("SELECT pg_try_advisory_lock(%s)", [lock_key(name)])
    return await cursor.fetchone() == (True,)
