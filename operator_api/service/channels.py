"""Running the configured connectors."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress

from connectors import installed_channels
from gateway.delivery.contract import Connector
from gateway.delivery.courier import Courier
from gateway.delivery.inbox import Inbox
from operator_api.app import App
from operator_api.service import roles

log = logging.getLogger(__name__)

_RESTART_SECONDS = 5
_FLUSH_SECONDS = 2


class Channels:
    def __init__(self, app: App) -> None:
        self._app = app
        self._courier: Courier | None = None

    async def run(self, tick: float) -> None:
        app, installed = self._app, installed_channels()
        async with (
            roles.as_channel_keeper(app.config.data),
            AsyncExitStack() as opened,
            asyncio.TaskGroup() as tasks,
        ):
            connectors = {}
            for name, settings in app.config.channels.items():
                inbox = Inbox(name, app.store, app.asks, app.config)
                connectors[name] = installed[name].connect(settings, inbox)
                opened.push_async_callback(connectors[name].close)
                tasks.create_task(_keep_listening(connectors[name], inbox))
            self._courier = Courier(app.store, app.asks, connectors, app.config.secrets)
            await self._courier.run(tick)

    async def flush(self) -> None:
        """Give the last messages a moment to leave. What stays is sent after the next start."""
        if self._courier:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._courier.flush(), _FLUSH_SECONDS)


async def _keep_listening(connector: Connector, inbox: Inbox) -> None:
    while True:
        try:
            return await connector.listen()
        except Exception as error:  # One connector's fault must not stop the daemon.
            log.exception("a connector stopped listening, and will be started again")
            await inbox.report(f"stopped listening: {error!r}")
            await asyncio.sleep(_RESTART_SECONDS)
