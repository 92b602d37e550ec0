"""`/healthz`. It alone gives up on a slow store: a write that was given up on could still commit."""

import asyncio
import logging

from aiohttp import web

from gateway.store import Store
from gateway.store.events import latest_id
from gateway.util.errors import StoreError

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 3


class Health:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._is_failing = False

    async def handle(self, request: web.Request) -> web.Response:
        try:
            await self._check()
        except StoreError as error:
            if not self._is_failing:
                log.error("/healthz fails: %s", error)
            self._is_failing = True
            raise
        if self._is_failing:
            log.warning("/healthz passes again")
        self._is_failing = False
        return web.json_response({"status": "ok"})

    async def _check(self) -> None:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._store.probe()
                await self._store.read(latest_id)
        except TimeoutError:
            raise StoreError(
                f"the database {self._store.database.name} gave no answer in {_PATIENCE_SECONDS} seconds. "
                "Check that it is neither frozen nor overloaded, and that any pooler has connections to spare"
            ) from None
