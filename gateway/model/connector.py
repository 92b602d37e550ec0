"""What a connector is. It translates; who may decide, retries and duplicates are the gateway's."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, runtime_checkable

from gateway.model.asks import Ask, Attachment
from gateway.store.events import Event

if TYPE_CHECKING:
    from aiohttp import web


class CommandButton(NamedTuple):
    label: str
    command: str
    """For `Inbox.command`, such as "/retry run_…". It fits Telegram's 64 bytes."""


@dataclass(frozen=True)
class Notice:
    """An event, in words."""

    headline: str
    facts: Mapping[str, str] = field(default_factory=dict)
    excerpt: str = ""
    """It is short enough for any chat. Show it whole, since the cause of a failure is at its end."""
    link: str | None = None
    """To a page in the inbox, which asks for a sign-in."""
    buttons: tuple[CommandButton, ...] = ()

    def __str__(self) -> str:
        facts = "\n".join(f"{name}: {value}" for name, value in self.facts.items())
        return "\n\n".join(part for part in (self.headline, facts, self.excerpt, self.link) if part)


@dataclass(frozen=True)
class _Addressed:
    key: str
    """Unguessable, and the same on every attempt."""
    address: str
    silent: bool = field(default=False, kw_only=True)
    """It is the recipient's quiet hours. Send it at once, but without a sound if the channel can."""


@dataclass(frozen=True)
class ShowAsk(_Addressed):
    ask: Ask
    link: str | None = None
    """To the ask's page, if Sayso has a public URL. Whoever has it can decide as this recipient."""
    bounced: bool = False
    """An earlier copy came back, perhaps because of its files. Enclose none."""


@dataclass(frozen=True)
class ShowChange(_Addressed):
    """Make the `message` that showed this open ask show a new vote or a later deadline."""

    ask: Ask
    message: str
    what: Literal["progress", "deadline"]
    text: str
    """The change in words, for a channel that cannot edit a message."""
    link: str | None = None


@dataclass(frozen=True)
class ShowOutcome(_Addressed):
    """Make the `message` that showed this ask show how it ended."""

    ask: Ask
    message: str


@dataclass(frozen=True)
class Say(_Addressed):
    text: str
    in_reply_to: str | None
    ask: Ask | None
    reminder: bool = False
    """It follows up on our own message, and answers nobody."""
    link: str | None = None
    """To the ask's page, to be shown after the text."""
    comment: bool = False
    """It passes on what someone has said about the ask."""


@dataclass(frozen=True)
class Announce(_Addressed):
    event: Event
    notice: Notice


Outgoing = ShowAsk | ShowChange | ShowOutcome | Say | Announce


@dataclass(frozen=True)
class SendFile(_Addressed):
    """Send one attachment, as a reply to the `message` that shows this ask."""

    ask: Ask
    message: str
    attachment: Attachment


@dataclass(frozen=True)
class Sent:
    message: str | None = None
    """Names the new message, uniquely within the channel. The default is its key."""
    moved_to: str | None = None
    """Where it went, if the address has changed."""


@dataclass(frozen=True)
class Retry:
    error: str
    after: float | None = None
    """The wait that the provider asked for, if it named one."""


@dataclass(frozen=True)
class CannotSend(Retry):
    """The provider refuses our own account, as for a used-up quota. The channel shows it as its problem."""


@dataclass(frozen=True)
class Undeliverable:
    error: str
    only_this_message: bool = False
    """The fault is the message's own, as when it is too long, so the destination is not shown as failing."""


Result = Sent | Retry | Undeliverable


@dataclass(frozen=True)
class Incoming:
    key: str
    """The same each time that the provider repeats this message or press."""
    account: str
    address: str
    """Where it was said."""
    message: str | None = None
    """What a reply to it would refer to."""
    sparing: bool = False
    """Replies are costly here: leave confirming to the outcome, and object only a few times."""
    replies_to: str | None = None
    """The name or key of our message that it answers. None if the channel cannot tell, as in a thread."""


@dataclass(frozen=True)
class Receipt:
    accepted: bool
    text: str


@dataclass(frozen=True)
class Copy:
    """A message of ours about an ask."""

    ask_id: str
    address: str


class Connector(Protocol):
    async def send(self, outgoing: Outgoing) -> Result:
        """Make one attempt."""

    async def listen(self) -> None:
        """Hand what people say to the inbox, until cancelled. Acknowledge only what it has taken."""

    async def close(self) -> None: ...


@runtime_checkable
class FileSender(Protocol):
    """A connector that sends an ask's files after its message."""

    async def send_file(self, outgoing: SendFile) -> Result:
        """Make one attempt. If it fails for good, the recipient is told where to get the file."""


@runtime_checkable
class Pairable(Protocol):
    """A connector that can learn a person's account from a link that they open."""

    async def pairing_link(self, code: str) -> str:
        """Whoever opens it must lead to `Inbox.claim_invitation` with this code. May raise SaysoError."""


@runtime_checkable
class Receiver(Protocol):
    """A connector that the provider calls."""

    async def receive(self, request: "web.Request") -> "web.StreamResponse":
        """Handle POST /CHANNEL/events, which needs no token: verify the caller."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Channel:
    """The target of a `sayso.connectors` entry point. Every command imports it, so keep that light."""

    settings: Any
    """The type of the channel's table in the config."""
    account: Any
    """The type of the channel's key in `[people.NAME]`; None if people have no account on it."""
    address: Any
    """The type of ADDRESS in "channel:ADDRESS"."""
    connect: Callable[[Any, Any], Connector]
    """Is given the settings and an `Inbox`."""
    asks_in_shared_places: bool = True
    lists_attachments: bool = False
    """Whether it names an ask's files itself. If not, they are named at the top of the ask's body."""
    shows_forms: bool = False
    """Whether it shows forms and several choices itself. If not, the ask's body says what to type."""
    shows_background: bool = False
    """Whether it shows an agent's task and reason itself. If not, they follow the ask's body."""
    subscriptions: Callable[[Any], Mapping[str, Iterable[str]]] | None = None
    """For a channel whose settings list all its addresses: the event patterns that each one wants."""
