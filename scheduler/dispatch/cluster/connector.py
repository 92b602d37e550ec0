"""Procrastinate's connection, made to outlast an outage.

Left to itself, its worker stops at the first failed query, and its heartbeat with it, though its runs go on.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, LiteralString, TypeVar

import psycopg
import tenacity
from procrastinate import PsycopgConnector
from procrastinate.connector import Notify
from procrastinate.exceptions import ConnectorException

from gateway.store.postgres import failures
from gateway.store.postgres.driver import Server

T = TypeVar("T")

_PAUSE = tenacity.wait_random(0.25, 0.75)
_OUTAGES = (
    psycopg.OperationalError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    *failures.OF_THE_SESSION,
)


class RetryingConnector(PsycopgConnector):
    def __init__(self, server: Server) -> None:
        # Short waits, since the pool's own pauses between attempts double.
        super().__init__(
            conninfo=server.conninfo,
            configure=server.configure,
            min_size=0,
            max_size=4,
            timeout=3,
            reconnect_timeout=1,
        )
        self.is_leaving = False

    async def execute_query_async(self, query: LiteralString, **arguments: Any) -> None:
        await self._if_possible(partial(super().execute_query_async, query, **arguments))

    async def execute_query_one_async(self, query: LiteralString, **arguments: Any) -> Any:
        return await self._with_retry(partial(super().execute_query_one_async, query, **arguments))

    async def execute_query_all_async(self, query: LiteralString, **arguments: Any) -> Any:
        return await self._with_retry(partial(super().execute_query_all_async, query, **arguments))

    async def listen_notify(self, on_notification: Notify, channels: Iterable[str]) -> None:
        await self._if_possible(partial(super().listen_notify, on_notification, list(channels)))

    async def _if_possible(self, attempt: Callable[[], Awaitable[None]]) -> None:
        try:
            await self._with_retry(attempt)
        except ConnectorException as error:
            # We are leaving during an outage, or finishing a task that has been withdrawn meanwhile.
            if not (_is_outage(error) or isinstance(error.__cause__, psycopg.errors.RaiseException)):
                raise

    async def _with_retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        @tenacity.retry(retry=tenacity.retry_if_exception(self._is_worth_waiting), wait=_PAUSE)
        async def cancellably() -> T:
            try:
                return await attempt()
            finally:
                # The pool loses a cancellation that comes as it finds a connection.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError

        return await cancellably()

    def _is_worth_waiting(self, error: BaseException) -> bool:
        return isinstance(error, ConnectorException) and _is_outage(error) and not self.is_leaving


def _is_outage(error: ConnectorException) -> bool:
    # psycopg raises a bare InternalError if the server ends the session just as we commit.
    return isinstance(error.__cause__, _OUTAGES) or type(error.__cause__) is psycopg.InternalError
