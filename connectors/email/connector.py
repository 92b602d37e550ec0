"""The connection to the mail servers."""

from collections.abc import AsyncIterator, Collection

from connectors.email import checks
from connectors.email.compose import Composer
from connectors.email.oauth import AccessTokens
from connectors.email.settings import EmailSettings
from connectors.email.smtp import Smtp
from connectors.email.watcher import Watcher
from gateway.delivery.checks import Finding
from gateway.delivery.contract import Outgoing, Result
from gateway.delivery.inbox import Inbox


class EmailConnector:
    def __init__(self, settings: EmailSettings, inbox: Inbox) -> None:
        self._settings = settings
        self._tokens = tokens = AccessTokens(settings.oauth, inbox) if settings.oauth else None
        self._composer = Composer(settings)
        self._smtp = Smtp(settings, tokens)
        self._watcher = Watcher(settings, tokens, inbox)

    async def send(self, outgoing: Outgoing) -> Result:
        return await self._smtp.send(self._composer.mail(outgoing), outgoing.address)

    async def listen(self) -> None:
        await self._watcher.run()

    async def check(self, addresses: Collection[str]) -> AsyncIterator[Finding]:
        yield await checks.sending(self._smtp, self._settings, addresses)
        yield await checks.receiving(self._settings, self._tokens)

    async def close(self) -> None:
        """No connection outlives the call that opened it."""
