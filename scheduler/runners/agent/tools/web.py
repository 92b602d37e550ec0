"""The tool that fetches a URL."""

import ipaddress
import socket
from typing import Any

import aiohttp
from pydantic_ai import RunContext, ToolFailed

from scheduler.replay.tool_approvals import ToolCall
from scheduler.runners.agent.calls import NotRun, Result
from scheduler.runners.agent.tools.gate import Reason, permit, recorded, text_schema
from scheduler.runners.agent.turn import Turn

_LARGEST_PAGE = 2**20
_EDITS = text_schema("url", pattern=r"(?i)^https?://\S+$")
_TIMEOUT = aiohttp.ClientTimeout(total=30)
# These carry an IPv4 address inside, which may be a private one.
_TRANSLATED = tuple(map(ipaddress.ip_network, ("::/96", "::ffff:0:0/96", "64:ff9b::/96", "2002::/16")))


async def fetch_url(run: RunContext[Turn], url: str, reason: Reason = None) -> str:
    """Fetch a web page or an API's answer with GET, as text.

    Args:
        url: It starts with http:// or https://.
    """

    async def work() -> Result:
        if not run.deps.context.lease.plan.definition.network:
            raise NotRun("This job's sandbox has no network.")
        if not url.lower().startswith(("http://", "https://")):
            raise NotRun("The URL must start with http:// or https://.")
        call = ToolCall("fetch_url", "Fetch this URL?", url, arguments={"url": url}, schema=_EDITS)
        approved = await permit(run, "web", call)
        try:
            return await _get(approved["url"], private=run.deps.settings.fetch_private)
        except (aiohttp.ClientError, TimeoutError, ValueError, LookupError) as error:
            raise ToolFailed(f"The fetch failed: {str(error) or type(error).__name__}") from None

    return await recorded(run, work)


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address.partition("%")[0])
    return parsed.is_global and not parsed.is_multicast and not any(parsed in each for each in _TRANSLATED)


async def _get(url: str, *, private: bool) -> Result:
    connector = aiohttp.TCPConnector(socket_factory=None if private else _public_socket)
    async with (
        aiohttp.ClientSession(connector=connector, timeout=_TIMEOUT) as session,
        session.get(url) as response,
    ):
        content = bytearray()
        while len(content) < _LARGEST_PAGE and (chunk := await response.content.read(_LARGEST_PAGE)):
            content += chunk
        page = content.decode(response.charset or "utf-8", errors="replace")
        return Result(f"HTTP {response.status}\n{page}", "done" if response.ok else "failed")


def _public_socket(address_info: tuple[Any, ...]) -> socket.socket:
    """Checked at the socket, so that no name, spelling or redirect gets round it."""
    family, kind, protocol, _, (address, *_) = address_info
    if not is_public(address):
        raise PermissionError(13, f"{address} is a private address, and `fetch_private` under [agent] is off")
    return socket.socket(family, kind, protocol)
