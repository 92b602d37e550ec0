"""PostgreSQL as the store's database.

Writers take turns on one advisory lock, as they do on SQLite's file. So the same code is right on both, and
events become visible in the order of their ids.
"""

import logging
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NoReturn

import sqlalchemy as sa
import tenacity
from psycopg import errors, sql

from gateway.store import migrating
from gateway.store.postgres.driver import Server, execute_first, lock_key
from gateway.store.postgres.locks import Locks, count_present
from gateway.util.errors import StoreError

log = logging.getLogger(__name__)

# Nobody waits for a reader, so it may itself wait: for a pager, for one.
_BEGIN_READING = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"
)
# Read committed, so that each statement sees what the lock's last holder wrote.
_BEGIN_WRITING = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({lock_key('writer')})"
# As a write's first statement, it also shows up a read-only session while that can still be replaced.
_TIDY = "DELETE FROM commits WHERE at < now() - interval '10 minutes'"
_CHANNEL = "sayso_changes"
# One message, since each round trip here keeps every other writer waiting.
_COMMIT = sql.SQL("INSERT INTO commits VALUES ({id}, now()); NOTIFY {channel}, {topics}; COMMIT")
_LONGEST_NOTIFICATION = 7900
_DOUBT_SECONDS = 60
_QUIET_SECONDS = 5
_ALREADY_THERE = (errors.DuplicateTable, errors.DuplicateColumn, errors.DuplicateObject)


class Postgres:
    def __init__(self, url: str, lock_timeout: float, migrations: Sequence[Path]) -> None:
        self.server = Server(url, lock_timeout)
        self.name = self.server.name
        self.engine = self.server.create_engine()
        self.locks = Locks(self.server, self.engine)
        with self.translate_errors(), self.engine.connect() as connection:
            self._ensure_current(connection, migrations)

    def translate_errors(self) -> AbstractContextManager[None]:
        return self.server.translate_errors()

    def begin(self, connection: sa.Connection, *, read_only: bool) -> None:
        execute_first(connection, _BEGIN_READING if read_only else f"{_BEGIN_WRITING}; {_TIDY}")

    def end_reading(self, connection: sa.Connection) -> None:
        connection.commit()  # After a rollback, psycopg forgets its prepared statements.

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self.translate_errors(), self.engine.connect() as connection:
            self.begin(connection, read_only=False)
            yield connection

    def commit(self, connection: sa.Connection, topics: Collection[str]) -> None:
        if not topics:
            connection.commit()
            return
        commit_id, listed = uuid.uuid4(), " ".join(topics)
        fits = len(listed.encode()) < _LONGEST_NOTIFICATION
        message = _COMMIT.format(
            id=commit_id, channel=sql.Identifier(_CHANNEL), topics=listed if fits else ""
        )
        text = message.as_string(connection.connection.driver_connection)
        try:
            connection.exec_driver_sql(text, execution_options={"no_parameters": True})
        except sa.exc.DBAPIError:
            # The connection may have broken after the commit. Then trying again would do it all twice.
            if not self._has_committed(commit_id):
                raise

    async def watch(self, announce: Callable[[Collection[str] | None], None]) -> NoReturn:
        with self.translate_errors():
            async with await self.server.session() as session:
                await session.execute(f"LISTEN {_CHANNEL}")
                announce(None)  # for what we missed while we were not listening
                while True:
                    async for notification in session.notifies(timeout=_QUIET_SECONDS):
                        announce(notification.payload.split() or None)
                    with self.server.delays.noticed():
                        await session.execute("SELECT 1")

    def probe(self) -> None:
        if self.server.delays.is_waiting_long:
            raise StoreError(self.server.delays.complaint)
        with self.translate_errors(), self.engine.connect() as connection:
            execute_first(connection, "BEGIN; DELETE FROM commits WHERE false; COMMIT")

    def verify(self) -> None:
        """PostgreSQL looks after its own files."""

    def safeguards_off(self) -> list[str]:
        """The settings without which a crash can lose a commit."""
        # Neon has fsync off, and confirms a commit once its storage servers hold it.
        is_neon = self._ask("SELECT coalesce(current_setting('neon.timeline_id', true), '')")
        needed = ("synchronous_commit",) if is_neon else ("fsync", "synchronous_commit")
        return [setting for setting in needed if self._ask(f"SHOW {setting}") == "off"]

    def size(self) -> int:
        return int(self._ask("SELECT pg_database_size(current_database())"))

    def close(self) -> None:
        self.engine.dispose()

    def _ask(self, query: str) -> str:
        with self.translate_errors(), self.engine.connect() as connection:
            return str(execute_first(connection, query).scalar())

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(sa.exc.OperationalError),
        stop=tenacity.stop_after_delay(_DOUBT_SECONDS),
        wait=tenacity.wait_fixed(0.2),
        reraise=True,
    )
    def _has_committed(self, commit_id: uuid.UUID) -> bool:
        with self.engine.connect() as connection:
            execute_first(connection, _BEGIN_WRITING)  # Once we have the lock, that transaction is over.
            return bool(
                connection.scalar(sa.text("SELECT true FROM commits WHERE id = :id"), {"id": commit_id})
            )

    def _ensure_current(self, connection: sa.Connection, migrations: Sequence[Path]) -> None:
        def is_current() -> bool:
            if _is_new(connection):
                return False
            version = connection.exec_driver_sql("SELECT max(version_num) FROM alembic_version").scalar()
            if not (version and connection.exec_driver_sql("SELECT to_regclass('asks')").scalar()):
                raise StoreError(f"the database {self.name} is another program's; give Sayso an empty one")
            return migrating.is_current(version, migrations, self.name)

        if not is_current():
            unhurried = "SET LOCAL idle_in_transaction_session_timeout = '5min'; SET LOCAL lock_timeout = 0"
            connection.exec_driver_sql(_BEGIN_WRITING.replace(";", f"; {unhurried};", 1))
            if _is_new(connection):
                migrating.migrate(connection, migrations)
            elif not is_current():  # Another process may have been first.
                self._upgrade(connection, migrations)
            connection.commit()

    def _upgrade(self, connection: sa.Connection, migrations: Sequence[Path]) -> None:
        if running := count_present(connection):
            raise StoreError(
                f"the database {self.name} needs an upgrade, but an earlier Sayso is still running on it "
                f"(servers and workers: {running}). Nothing was changed. Stop them all, and try again"
            )
        try:
            migrating.migrate(connection, migrations)
        except sa.exc.ProgrammingError as error:
            if not isinstance(error.orig, _ALREADY_THERE):
                raise
            raise StoreError(
                f"cannot upgrade the database {self.name}: {error.orig.diag.message_primary}. Nothing was "
                "changed. `pg_restore --clean` leaves a later release's tables behind; if it was used, drop "
                "those, or restore that dump into an empty database"
            ) from None
        connection.commit()
        log.warning("Upgraded the database. To go back, restore an earlier dump into an empty database")


def _is_new(connection: sa.Connection) -> bool:
    return not connection.exec_driver_sql("SELECT to_regclass('alembic_version')").scalar()
