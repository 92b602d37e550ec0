"""What a connector is. It translates; who may decide, retries and duplicates are the gateway's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from gateway.asks.models import Ask
from gateway.fields import Input

if TYPE_CHECKING:
    from gateway.delivery.inbox import Inbox


@dataclass(frozen=True)
class ShowAsk:
    address: str
    ask: Ask


@dataclass(frozen=True)
class ShowOutcome:
    """Make the `message` that showed this ask show how it ended."""

    address: str
    ask: Ask
    message: str


@dataclass(frozen=True)
class Say:
    address: str
    text: str
    in_reply_to: str | None


Outgoing = ShowAsk | ShowOutcome | Say


@dataclass(frozen=True)
class Sent:
    message: str | None = None
    """Names the new message, uniquely within the channel."""
    moved_to: str | None = None
    """Where it went, if the address has changed."""


@dataclass(frozen=True)
class Retry:
    error: str
    after: float | None = None
    """The wait that the provider asked for, if it named one."""


@dataclass(frozen=True)
class Undeliverable:
    error: str


Result = Sent | Retry | Undeliverable


class Connector(Protocol):
    async def send(self, outgoing: Outgoing) -> Result:
        """Make one attempt."""

    async def listen(self) -> None:
        """Hand what people say to the inbox, until cancelled. Acknowledge only what it has taken."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Channel:
    """The target of a `sayso.connectors` entry point. Every command imports it, so keep that light."""

    settings: type[Input]
    """Validates the channel's table in the config."""
    account: Any
    """The type of the channel's key in `[people.NAME]`."""
    address: Any
    """The type of ADDRESS in a policy's "channel:ADDRESS"."""
    connect: Callable[[Any, "Inbox"], Connector]
