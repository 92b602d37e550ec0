"""One read-only connection to the mailbox, as coroutines."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import date
from socket import SHUT_RDWR
from typing import Any, Self, TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from connectors.email.oauth import AccessTokens
from connectors.email.settings import EmailSettings

T = TypeVar("T")

IMAP_ERRORS = (IMAPClientError, OSError, UnicodeError)

_TIMEOUT_SECONDS = 30


class Mailbox:
    def __init__(self, settings: EmailSettings, tokens: AccessTokens | None) -> None:
        self._settings = settings
        self._tokens = None if settings.imap.password else tokens
        self._client: Any = None
        self.validity = 0
        """When this changes, the UIDs mean other messages."""

    async def __aenter__(self) -> Self:
        try:
            await _in_thread(self._open, self._tokens and await self._tokens.get())
        except BaseException as error:
            if self._tokens and isinstance(error, LoginError):
                self._tokens.forget()
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._client:
            with suppress(OSError):
                self._client.socket().shutdown(SHUT_RDWR)  # This also wakes a thread that waits on it.
            self._client.socket().close()

    async def newest_uid(self) -> int:
        return max(await _in_thread(self._client.search, ["UID", "*"]), default=0)

    async def uids(self, after: int, since: date | None = None) -> list[int]:
        criteria = ["UID", f"{after + 1}:*", *(["SINCE", since] if since else [])]
        # "n:*" includes the last message even if its UID is below n.
        return sorted(uid for uid in await _in_thread(self._client.search, criteria) if uid > after)

    async def start_of(self, uid: int, size: int) -> bytes:
        """Empty if the message has been deleted."""
        fetched = await _in_thread(self._client.fetch, [uid], [f"BODY.PEEK[]<0.{size}>"])
        return next(
            (value or b"" for name, value in fetched.get(uid, {}).items() if name.startswith(b"BODY[")), b""
        )

    async def wait(self, seconds: float) -> None:
        """Returns early if the server announces something."""
        if await _in_thread(self._client.has_capability, "IDLE"):
            await _in_thread(self._idle, seconds)
        else:
            await asyncio.sleep(seconds)
            await _in_thread(self._client.noop)

    def _open(self, access_token: str | None) -> None:
        server, tls = self._settings.imap, self._settings.tls_context()
        self._client = client = IMAPClient(
            server.host, server.port, ssl=server.security == "tls", ssl_context=tls, timeout=_TIMEOUT_SECONDS
        )
        if server.security == "starttls":
            client.starttls(tls)
        if server.password:
            client.login(server.username, server.password.get_secret_value())
        else:
            client.oauth2_login(server.username, access_token)
        self.validity = client.select_folder(server.folder, readonly=True)[b"UIDVALIDITY"]

    def _idle(self, seconds: float) -> None:
        self._client.idle()
        self._client.idle_check(seconds)
        self._client.idle_done()


async def _in_thread(call: Callable[..., T], *arguments: object) -> T:
    """In a daemon thread, since the process would wait at exit for a pool's thread that a server has hung."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(call(*arguments))
        except Exception as error:
            result.set_exception(error)

    result.set_running_or_notify_cancel()
    threading.Thread(target=run, name="imap", daemon=True).start()
    return await asyncio.wrap_future(result)
