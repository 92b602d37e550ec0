"""Where a connector hands in what people say. Each call has committed by the time it returns."""

import logging
from dataclasses import dataclass

from gateway.asks.replies import Typed, Utterance
from gateway.asks.service import Asks
from gateway.config import Config
from gateway.delivery import health, outbox
from gateway.delivery.outbox import Lane
from gateway.errors import Invalid, NotFound, Refusal
from gateway.people import Destination, Policy
from gateway.store import Store, Tx
from gateway.tables import receipts
from gateway.text import plural, sentence

log = logging.getLogger(__name__)

_REMEMBER_SECONDS = 30 * 86400
_RESEND_AT_ONCE = 10


@dataclass(frozen=True)
class Incoming:
    key: str
    """The same each time that the provider repeats this message or press."""
    account: str
    address: str
    """Where it was said."""
    message: str | None = None
    """What a reply to it would refer to."""


@dataclass(frozen=True)
class Receipt:
    accepted: bool
    text: str


class Inbox:
    def __init__(self, channel: str, store: Store, asks: Asks, config: Config) -> None:
        self._channel = channel
        self._store = store
        self._asks = asks
        self._directory = config.directory
        self._redact = config.secrets.redact
        self._reported: list[str | None] = []

    def person(self, account: str) -> str | None:
        actor = self._directory.identify(self._channel, account)
        return actor.person if actor.known else None

    async def ask_shown_in(self, message: str) -> str | None:
        return await self._store.read(outbox.ask_shown_in, self._channel, message)

    async def adopt(self, ask_id: str, incoming: Incoming, message: str) -> None:
        """The provider vouches that `message` is ours and shows this ask."""
        await self._store.write_eventually(outbox.adopt, ask_id, self._origin(incoming), message)

    async def respond(self, incoming: Incoming, ask_id: str, said: Utterance) -> Receipt | None:
        """None for a repeat. Typed words get their receipt as a reply; a button's is the caller's to show."""
        return await self._store.write_eventually(self._respond, incoming, ask_id, said)

    async def resend_pending(self, incoming: Incoming) -> None:
        await self._store.write_eventually(self._resend_pending, incoming)

    async def reply(self, incoming: Incoming, text: str) -> None:
        def reply_once(tx: Tx) -> None:
            if self._is_new(tx, incoming):
                self._reply(tx, incoming, text)

        await self._store.write_eventually(reply_once)

    async def reachable_again(self, address: str) -> None:
        await self._store.write_eventually(outbox.revive, Lane(self._channel, address))

    async def report(self, problem: str | None) -> None:
        """Say why the channel cannot receive, or that it can."""
        problem = problem and self._redact(problem)
        if self._reported != [problem]:
            log.log(
                logging.WARNING if problem else logging.INFO, "%s: %s", self._channel, problem or "listening"
            )
            await self._store.write_eventually(health.report, self._channel, problem)
            self._reported = [problem]

    def _respond(self, tx: Tx, incoming: Incoming, ask_id: str, said: Utterance) -> Receipt | None:
        if not self._is_new(tx, incoming):
            return None
        actor = self._directory.identify(self._channel, incoming.account)
        try:
            ask = self._asks.respond(tx, ask_id, actor, said)
            receipt = Receipt(True, f"Recorded: {ask.answer or ask.status}")
        except NotFound:
            receipt = Receipt(False, "This Sayso does not know that ask, so nothing was decided.")
        except (Refusal, Invalid) as error:
            receipt = Receipt(False, sentence(str(error)))
        if isinstance(said, Typed):
            self._reply(tx, incoming, receipt.text)
        return receipt

    def _resend_pending(self, tx: Tx, incoming: Incoming) -> None:
        if not self._is_new(tx, incoming):
            return
        actor = self._directory.identify(self._channel, incoming.account)
        policies = [
            name
            for name, policy in self._directory.policies.items()
            if self._directory.may_decide(actor, name) and self._may_show(policy, incoming)
        ]
        pending = self._asks.pending_ids(tx, policies)
        for ask_id in pending[:_RESEND_AT_ONCE]:
            outbox.queue_ask(tx, ask_id, self._origin(incoming))
        if not pending:
            self._reply(tx, incoming, "Nothing is waiting for you here.")
        elif len(pending) > _RESEND_AT_ONCE:
            rest = plural(len(pending) - _RESEND_AT_ONCE, "newer ask")
            self._reply(tx, incoming, f"These are the oldest, with {rest} behind them.")

    def _may_show(self, policy: Policy, incoming: Incoming) -> bool:
        """An ask appears only where its policy sends it, never in a group that merely has the bot."""
        place = incoming.address.partition("/")[0]
        return incoming.address == incoming.account or any(
            (destination.channel, destination.address.partition("/")[0]) == (self._channel, place)
            for destination in policy.destinations
        )

    def _is_new(self, tx: Tx, incoming: Incoming) -> bool:
        if tx.row(
            receipts.select().where(receipts.c.channel == self._channel, receipts.c.key == incoming.key)
        ):
            return False
        tx.delete(receipts, receipts.c.at < tx.after(-_REMEMBER_SECONDS))
        tx.insert(receipts, channel=self._channel, key=incoming.key, at=tx.now)
        return True

    def _reply(self, tx: Tx, incoming: Incoming, text: str) -> None:
        outbox.queue_reply(tx, self._origin(incoming), text, incoming.message)

    def _origin(self, incoming: Incoming) -> Destination:
        private = incoming.address == incoming.account
        return Destination(
            self._channel, incoming.address, self.person(incoming.account) if private else None
        )
