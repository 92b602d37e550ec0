"""Running the configured connectors."""

import asyncio
import logging
from contextlib import suppress

from aiohttp import web

from connectors import installed_channels
from connectors.telegram import pairing
from gateway.delivery.contract import Connector, Receiver
from gateway.delivery.courier import Courier
from gateway.delivery.inbox import Inbox
from operator_api.app import App
from operator_api.notices import notice_for
from operator_api.service import roles
from operator_api.service.registrar import Registrar
from operator_api.service.reloading import Reloader

log = logging.getLogger(__name__)

_RESTART_SECONDS = 5
_FLUSH_SECONDS = 2


class Channels:
    def __init__(self, app: App, reloader: Reloader) -> None:
        self._app = app
        self._reloader = reloader
        self._installed = installed_channels()
        self._connectors: dict[str, Connector] = {}
        self._courier: Courier | None = None

    async def run(self, url: str, tick: float) -> None:
        app = self._app
        async with roles.as_channel_keeper(app.config.data), asyncio.TaskGroup() as tasks:
            for name in app.config.channels:
                tasks.create_task(self._keep_running(name, Inbox(name, app.store, app.asks, app.config, url)))
            if pairing.CHANNEL in app.config.channels:
                tasks.create_task(Registrar(app, self._reloader, url).run(tick))
            self._courier = Courier(app.store, app.asks, self._connectors, app.config.secrets, notice_for)
            await self._courier.run(tick)

    async def receive(self, request: web.Request) -> web.StreamResponse:
        name = request.match_info["channel"]
        if name in self._app.config.channels and name not in self._connectors:
            raise web.HTTPServiceUnavailable
        if not isinstance(connector := self._connectors.get(name), Receiver):
            raise web.HTTPNotFound
        return await connector.receive(request)

    async def flush(self) -> None:
        """Give the last messages a moment to leave. What stays is sent after the next start."""
        if self._courier:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._courier.flush(), _FLUSH_SECONDS)

    async def _keep_running(self, name: str, inbox: Inbox) -> None:
        try:
            while True:
                try:
                    if name not in self._connectors:
                        settings = self._app.config.channels[name]
                        self._connectors[name] = self._installed[name].connect(settings, inbox)
                    await self._connectors[name].listen()
                    await asyncio.Event().wait()  # It has nothing to listen for, but goes on sending.
                except Exception as error:  # One connector's fault must not stop the daemon.
                    log.exception("%s has stopped, and will be started again", name)
                    await inbox.report(f"stopped: {error!r}")
                    await asyncio.sleep(_RESTART_SECONDS)
        finally:
            if name in self._connectors:
                await self._connectors.pop(name).close()
