"""How we connect to PostgreSQL."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import cycle
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.types.json import set_json_dumps
from psycopg.types.string import StrDumperUnknown

from gateway.store.postgres import failures, pooling
from gateway.store.postgres.delays import Delays
from gateway.store.schema import as_json
from gateway.store.store import note_recovery
from gateway.util.errors import ConfigError

_BUSY_SECONDS = 30


class _WithoutNul(StrDumperUnknown):
    """PostgreSQL's text cannot hold that character."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


class _Cursor(psycopg.Cursor[Any]):
    @property
    def description(self) -> Any:
        """SQLAlchemy reads it after each statement, and needs no more. psycopg's own is slow to make."""
        if not ((result := self.pgresult) and result.nfields):
            return None
        return [((result.fname(each) or b"").decode(), result.ftype(each)) for each in range(result.nfields)]


class Server:
    def __init__(self, url: str, lock_timeout: float) -> None:
        """`lock_timeout` is how long a frozen or vanished process may keep a lock."""
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error as error:
            raise failures.unreadable(url, error) from None
        self.lock_timeout = lock_timeout
        self.name = _name_of(given)
        self.delays = Delays(self.name)
        self.encoding: str | None = None
        """The database's, once we have connected."""
        limit = math.ceil(lock_timeout * 1000)
        settings = {
            "idle_in_transaction_session_timeout": limit,
            "tcp_user_timeout": limit,
            "lock_timeout": limit + _BUSY_SECONDS * 1000,
        }
        self._settings = "; ".join(f"SET {name} = {value}" for name, value in settings.items())
        defaults: dict[str, Any] = {"application_name": "sayso", "connect_timeout": 5, "keepalives_idle": 5}
        defaults |= {"keepalives_interval": 2, "tcp_user_timeout": 15_000, "options": ""}  # not PGOPTIONS
        if "," in str(given.get("host")):  # Or we would keep coming back to a standby.
            defaults["target_session_attrs"] = "read-write"
        self.conninfo = make_conninfo("", **defaults | given | {"client_encoding": "UTF8"})
        self._has_own_sessions = False

    def create_engine(self) -> sa.Engine:
        engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            isolation_level="AUTOCOMMIT",  # Transactions are begun by hand, together with their lock.
            hide_parameters=True,
        )
        sa.event.listen(engine, "handle_error", self._replace_spoilt_sessions)
        return engine

    async def session(self) -> psycopg.AsyncConnection[Any]:
        if not self._has_own_sessions:  # Connecting finds out, before we rely on a lock.
            await asyncio.to_thread(lambda: self._connect().close())
        session = await psycopg.AsyncConnection.connect(self.conninfo, autocommit=True)
        try:
            await self.configure(session)
        except BaseException:
            await session.close()
            raise
        note_recovery()
        return session

    async def configure(self, session: psycopg.AsyncConnection[Any]) -> None:
        """After connecting, since a pooler refuses settings that come with the connection."""
        with self.delays.noticed():
            await session.execute(f"BEGIN; {self._settings}" if session.autocommit else self._settings)
        # A read-only session stays so, and a standby's locks keep nobody out.
        if await (await session.execute("SHOW transaction_read_only")).fetchone() == ("on",):
            await session.close()  # within a transaction, so that a pooler drops the session too
            raise psycopg.errors.ReadOnlySqlTransaction("it is read-only")
        await session.commit()

    async def way_in_without_password(self) -> str | None:
        """At its address or, if it is on this machine, at its Unix socket, where the rules often differ."""
        given = conninfo_to_dict(self.conninfo)
        given.pop("password", None)
        ways: dict[str, dict[str, Any]] = {"at its address": given}
        if given.get("host") in ("localhost", "127.0.0.1", "::1"):
            query = "SELECT setting FROM pg_settings WHERE name = 'unix_socket_directories'"
            async with await self.session() as session:
                told = await (await session.execute(query)).fetchone()
            # An ordinary role is not told. An empty host is the client library's usual folder.
            folders = [each.strip() for each in told[0].split(",") if each.strip()] if told else [""]
            ways |= {f"at its socket {each}".strip(): given | {"host": each} for each in folders}
        for way, parameters in ways.items():
            with suppress(psycopg.OperationalError):
                await (await psycopg.AsyncConnection.connect(**parameters)).close()
                return way
        return None

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
            if isinstance(cause, failures.OF_OURS):
                raise
            if isinstance(cause, (psycopg.OperationalError, *failures.OF_THE_SESSION)):
                self._has_own_sessions = False
            raise failures.explain(cause, self.name, self.encoding) from None

    def _replace_spoilt_sessions(self, context: sa.engine.ExceptionContext) -> None:
        """After a disconnect, SQLAlchemy replaces all the connections in its pool."""
        if isinstance(context.original_exception, failures.OF_THE_SESSION):
            context.is_disconnect = True
        if context.is_disconnect:
            self._has_own_sessions = False  # The pooler may have been changed.

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self.conninfo, autocommit=True, cursor_factory=_Cursor)
        try:
            with self.delays.noticed():
                self._require_own_sessions(connection)  # first, or our settings would reach other clients
                connection.execute(self._settings)
        except BaseException:
            connection.close()
            raise
        self.encoding = connection.info.parameter_status("server_encoding")
        connection.adapters.register_dumper(str, _WithoutNul)
        set_json_dumps(as_json, connection)
        return connection

    def _require_own_sessions(self, connection: psycopg.Connection[Any]) -> None:
        is_reconnecting = self.encoding is not None
        tries = 20 if is_reconnecting else 1  # Our own loops then keep the pooler busy.
        if not self._has_own_sessions and pooling.shares_sessions(connection, self.conninfo, tries):
            if is_reconnecting:  # We wait, as in an outage.
                raise failures.SharedSession
            raise ConfigError(f"the database {self.name} {failures.TRANSACTION_MODE}")
        self._has_own_sessions = True


def _name_of(given: dict[str, Any]) -> str:
    hosts = [f"[{host}]" if ":" in host else host for host in given.get("host", "").split(",")]
    ports = cycle(given.get("port", "").split(","))
    # What is no number may be a misplaced password.
    places = [f"{host}:{port}" if port.isdigit() else host for host, port in zip(hosts, ports, strict=False)]
    return f"postgresql://{','.join(places)}/{given.get('dbname', '')}"


def execute_first(connection: sa.Connection, statement: str) -> sa.CursorResult[Any]:
    """For a connection fresh from the pool, which may have been cut there. A ping would cost a round trip."""
    try:
        return connection.exec_driver_sql(statement)
    except sa.exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
    connection.rollback()  # lets it reconnect
    return connection.exec_driver_sql(statement)


def lock_key(name: str) -> int:
    """Advisory locks are numbered. Other programs that share the database will not pick these numbers."""
    return int.from_bytes(sha256(f"sayso:{name}".encode()).digest()[:7])
