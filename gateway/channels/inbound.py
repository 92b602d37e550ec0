"""Where a connector hands in what people say. Each call has committed by the time it returns."""

import logging
from collections.abc import Iterable
from typing import Any

from gateway.access import audit
from gateway.access.actors import Overheard
from gateway.asks import resending
from gateway.asks.queries import ask_row
from gateway.asks.service import Asks
from gateway.channels import pairing
from gateway.channels.commands import Command, Commands
from gateway.config import Config
from gateway.delivery import attachments, destination_health, health, outbox, state
from gateway.delivery.outbox import DestinationQueue
from gateway.model import wording
from gateway.model.asks import Ask, Attachment
from gateway.model.commenting import RepliedTo, comment_in
from gateway.model.connector import Copy, Incoming, Receipt
from gateway.model.people import Actor, Destination
from gateway.model.replies import AskedBack, Typed, Utterance
from gateway.store import Store, Tx, blobs
from gateway.store.tables import receipts
from gateway.util.errors import Conflict, Invalid, NotAllowed, NotFound, Refusal
from gateway.util.ids import canonical
from gateway.util.text import plural, sentence

log = logging.getLogger(__name__)

_REMEMBER_SECONDS = 30 * 86400
_RESEND_AT_ONCE = 10
_SPARING_REPLIES = 3
_REPLIED_TO: dict[str, RepliedTo] = {"ask": "ask", "file": "ask", "comment": "comment", "reply": "receipt"}


class Inbox:
    def __init__(
        self,
        channel: str,
        store: Store,
        asks: Asks,
        config: Config,
        url: str,
        commands: Commands | None = None,
    ) -> None:
        self.url = url
        """Where the HTTP API is reached."""
        self._channel = channel
        self._store = store
        self._asks = asks
        self._commands = commands or Commands()
        self._directory = config.directory
        self._redact = config.secrets.redact
        self._reported: list[str | None] = []

    @property
    def commands(self) -> list[Command]:
        return list(self._commands.by_name.values())

    def person(self, account: str) -> str | None:
        actor = self._directory.identify(self._channel, account)
        return actor.person if actor.known else None

    def language(self, account: str) -> str | None:
        return self._directory.identify(self._channel, account).language

    async def get_ask(self, ask_id: str) -> Ask:
        return await self._store.read_with_retry(self._asks.get, ask_id)

    async def content_of(self, attachment: Attachment) -> bytes:
        return await blobs.read(self._store, attachment)

    async def replies_about(self, ask_id: str) -> list[str]:
        return [
            row.text for row in await self._store.read_with_retry(outbox.replies_about, ask_id, self._channel)
        ]

    async def ask_shown_in(self, message: str) -> str | None:
        return await self._store.read_with_retry(outbox.ask_shown_in, self._channel, message)

    async def copy_with_key(self, key: str) -> Copy | None:
        """Works from the moment that the message is queued, so it needs no record of the sending."""
        row = await self._store.read_with_retry(outbox.with_key, self._channel, key)
        return Copy(row.ask_id, row.address) if row and row.ask_id and row.purpose != "notice" else None

    async def adopt(self, ask_id: str, incoming: Incoming, message: str) -> None:
        """The provider vouches that `message` is ours and shows this ask."""

        def adopt(tx: Tx) -> None:
            if copy := outbox.adopt(tx, ask_id, self._origin(incoming), message):
                audit.record_message(tx, copy.id, copy.purpose)

        await self._store.write_with_retry(adopt)

    async def admit(self, incoming: Incoming, ask_id: str) -> Ask | Receipt:
        """The ask if this account may now decide it, else why not."""

        def admit(tx: Tx) -> Ask | Receipt:
            try:
                return self._asks.admit(tx, ask_id, self._directory.identify(self._channel, incoming.account))
            except (NotFound, Refusal) as error:
                return _refusal(error)

        return await self._store.write_with_retry(admit)

    async def respond(self, incoming: Incoming, ask_id: str, said: Utterance | AskedBack) -> Receipt | None:
        """None for a repeat. The receipt is also sent as a reply, if there is a message to reply to."""
        return await self._store.write_with_retry(self._respond, incoming, ask_id, said)

    async def command(self, incoming: Incoming, text: str) -> Receipt | None:
        """Carry out a chat command, such as "/runs backup". The receipt is as for `respond`."""
        return await self._store.write_with_retry(self._command, incoming, text)

    async def refuse(self, incoming: Incoming, ask_id: str, reason: str) -> None:
        """Record a response that does not count for a reason of the channel's. Nothing is sent back."""

        def refuse_once(tx: Tx) -> None:
            if self._is_new(tx, incoming):
                self._asks.refuse(
                    tx, ask_id, self._directory.identify(self._channel, incoming.account), reason
                )

        await self._store.write_with_retry(refuse_once)

    async def resend_pending(self, incoming: Incoming) -> None:
        await self._store.write_with_retry(self._resend_pending, incoming)

    async def reply(self, incoming: Incoming, text: str, ask_id: str | None = None) -> None:
        def reply_once(tx: Tx) -> None:
            if self._is_new(tx, incoming):
                self._reply(tx, incoming, text, ask_id)

        await self._store.write_with_retry(reply_once)

    async def claim_invitation(self, incoming: Incoming, code: str, display_name: str) -> None:
        """Someone has opened a pairing link with this code. They are told how it went."""
        if not await self._store.write_with_retry(pairing.claim, self._channel, code, incoming, display_name):
            await self.reply(incoming, pairing.NO_LONGER_VALID)

    async def bounced(self, key: str, error: str) -> bool:
        """The message with this key was taken, but has not arrived. False if there is no such message."""

        def fail(tx: Tx) -> bool:
            delivery = outbox.with_key(tx, self._channel, key)
            if delivery is None:
                return False
            ask = self._asks.get(tx, delivery.ask_id) if delivery.ask_id else None
            if delivery.status != "failed" and not (ask and attachments.went_with(ask, delivery)):
                destination_health.follow_bounce(tx, delivery, self._redact(error))
            if outbox.fail(tx, delivery, self._redact(error)):
                log.warning("could not send to %s:%s: %s", self._channel, delivery.address, error)
                if ask:
                    attachments.queue_after_bounce(tx, ask, delivery)
                self._asks.delivery_failed(tx, delivery)
            return True

        return await self._store.write_with_retry(fail)

    async def reachable_again(self, address: str) -> None:
        place = DestinationQueue(self._channel, address)

        def resend(tx: Tx) -> None:
            destination_health.mended(tx, place)
            resending.resend(tx, self._directory, place, certain=True)

        await self._store.write_with_retry(resend)

    async def recall(self, name: str) -> Any:
        return await self._store.read_with_retry(state.recall, self._channel, name)

    async def remember(self, name: str, value: Any) -> None:
        """Keep a JSON value across restarts."""
        await self._store.write_with_retry(state.remember, self._channel, name, value)

    async def report(self, problem: str | None) -> None:
        """Say why the channel cannot receive, or that it can."""
        problem = problem and self._redact(problem)
        if self._reported != [problem]:
            log.log(
                logging.WARNING if problem else logging.INFO, "%s: %s", self._channel, problem or "connected"
            )
            await self._store.write_with_retry(health.report, self._channel, problem)
            self._reported = [problem]

    def _respond(
        self, tx: Tx, incoming: Incoming, ask_id: str, said: Utterance | AskedBack
    ) -> Receipt | None:
        if not self._is_new(tx, incoming):
            return None
        actor = self._directory.identify(self._channel, incoming.account)
        about: str | None = canonical(ask_id)
        try:
            said = self._as_meant(tx, incoming, ask_id, actor, said)
            if isinstance(said, AskedBack):
                seen_at = self._origin(incoming) if incoming.message else None
                ask = self._asks.comment(tx, ask_id, actor, said.text, seen_at)
                receipt = Receipt(True, wording.comment_receipt(ask))
            else:
                ask = self._asks.respond(tx, ask_id, actor, said)
                receipt = Receipt(True, wording.receipt(ask, edited=ask.id != about))
        except NotFound as error:
            receipt, about = _refusal(error), None
        except (Refusal, Invalid) as error:
            receipt = _refusal(error)
        # No outcome follows a comment, and its writer may think that they have decided.
        if incoming.message and (isinstance(said, AskedBack) or not (incoming.sparing and receipt.accepted)):
            self._reply(tx, incoming, receipt.text, about)
        return receipt

    def _as_meant(
        self, tx: Tx, incoming: Incoming, ask_id: str, actor: Actor, said: Utterance | AskedBack
    ) -> Utterance | AskedBack:
        if not isinstance(said, Typed):
            return said
        purpose = incoming.replies_to and outbox.purpose_of(tx, self._channel, incoming.replies_to)
        ask, place = self._asks.get(tx, ask_id), f"overheard:{canonical(ask_id)}:{incoming.address}"
        is_shared = incoming.address != incoming.account
        overheard = is_shared and bool(state.recall(tx, self._channel, place))
        comment = comment_in(ask, actor, said.text, _REPLIED_TO.get(purpose or ""), overheard=overheard)
        if comment and is_shared and not actor.is_among([*ask.approvers, *ask.contacts]):
            state.remember(tx, self._channel, place, True)  # It will be refused, but all here can read it.
        return AskedBack(comment) if comment else said

    def _command(self, tx: Tx, incoming: Incoming, text: str) -> Receipt | None:
        if not self._is_new(tx, incoming):
            return None
        actor = self._directory.identify(self._channel, incoming.account)
        try:
            if not actor.known:
                audit.record(tx, actor, "command.refused", f"chat {incoming.address}", "not in the config")
                raise NotAllowed("this Sayso does not know you; ask its operator to add you")
            if not self._is_trusted(tx, incoming):
                audit.record(
                    tx, actor, "command.refused", f"chat {incoming.address}", "not one of Sayso's chats"
                )
                raise NotAllowed("Sayso sends nothing to this chat; give the command in a direct message")
            speaker = actor if incoming.address == incoming.account else Overheard(**vars(actor))
            reply = tx.savepoint(lambda tx: self._commands.run(tx, speaker, text))
            receipt = Receipt(True, self._redact(reply))
        except (NotFound, Refusal, Invalid, Conflict) as error:
            receipt = Receipt(False, sentence(self._redact(str(error))))
        if incoming.message:
            self._reply(tx, incoming, receipt.text)
        return receipt

    def _is_trusted(self, tx: Tx, incoming: Incoming) -> bool:
        """Output and job names go only where the config sends things anyway."""
        asked = (each for policy in self._directory.policies.values() for each in policy.destinations)
        return self._may_show(tx, [*asked, *self._commands.notified()], incoming)

    def _resend_pending(self, tx: Tx, incoming: Incoming) -> None:
        if not self._is_new(tx, incoming):
            return
        actor = self._directory.identify(self._channel, incoming.account)
        shown_here = [
            name
            for name, rule in self._directory.policies.items()
            if self._may_show(tx, rule.destinations, incoming)
        ]
        pending = self._asks.waiting_for(tx, actor, shown_here)
        for ask_id in pending[:_RESEND_AT_ONCE]:
            outbox.queue_ask(tx, ask_id, self._origin(incoming))
        if not pending:
            self._reply(tx, incoming, "Nothing is waiting for you here.")
        elif len(pending) > _RESEND_AT_ONCE:
            rest = plural(len(pending) - _RESEND_AT_ONCE, "newer ask")
            self._reply(tx, incoming, f"These are the oldest, with {rest} behind them.")

    def _may_show(self, tx: Tx, wanted: Iterable[Destination], incoming: Incoming) -> bool:
        """An ask appears only where its policy sends it, never in a group that merely has the bot."""
        place = incoming.address.partition("/")[0]
        destinations = (outbox.new_place(tx, each) or each for each in wanted)
        return incoming.address == incoming.account or any(
            (destination.channel, destination.address.partition("/")[0]) == (self._channel, place)
            for destination in destinations
        )

    def _is_new(self, tx: Tx, incoming: Incoming) -> bool:
        if tx.find(receipts, channel=self._channel, key=incoming.key):
            return False
        tx.delete(receipts, receipts.c.at < tx.after(-_REMEMBER_SECONDS))
        tx.insert(receipts, channel=self._channel, key=incoming.key, at=tx.now)
        return True

    def _reply(self, tx: Tx, incoming: Incoming, text: str, ask_id: str | None = None) -> None:
        to = Destination(self._channel, incoming.address, self.person(incoming.account))
        earlier = outbox.replies_about(tx, ask_id, self._channel) if incoming.sparing and ask_id else []
        # The limit also ends an exchange with an auto-responder that does not say what it is.
        to_them = [
            each for each in earlier if (each.purpose, each.address, each.person) == ("reply", *to[1:])
        ]
        comments = len(ask_row(tx, ask_id).comments) if to_them and ask_id else 0  # Each may have a receipt.
        if len(to_them) < _SPARING_REPLIES + comments:
            outbox.queue_reply(tx, to, text, incoming.message, ask_id)

    def _origin(self, incoming: Incoming) -> Destination:
        private = incoming.address == incoming.account
        return Destination(
            self._channel, incoming.address, self.person(incoming.account) if private else None
        )


def _refusal(error: Exception) -> Receipt:
    unknown = isinstance(error, NotFound)
    return Receipt(
        False,
        sentence("this Sayso does not know that ask, so nothing was decided" if unknown else str(error)),
    )
