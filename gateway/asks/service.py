"""The way in to asks: opening them, admitting those who respond, and reading them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from sqlalchemy import ColumnElement, true

from gateway.access import quotas
from gateway.asks import opening, routing, searching, timers, waiting
from gateway.asks.changes import Changes
from gateway.asks.comments import Comments
from gateway.asks.grants import Grants
from gateway.asks.queries import ask_row, ask_view, showing, voters_now
from gateway.asks.responding import Responding
from gateway.config import Config
from gateway.delivery import links
from gateway.model import wording
from gateway.model.ask_requests import AskRequest
from gateway.model.asks import Ask, AskQuery, AskStatus, CommentRole, Requester
from gateway.model.consent import Yes, why_void
from gateway.model.people import OPERATOR, Actor, Destination, Policy
from gateway.model.replies import Utterance
from gateway.model.responses import MoreTime
from gateway.model.votes import Voters
from gateway.store import Row, Tx, events
from gateway.store.tables import asks
from gateway.util.errors import Conflict, NotAllowed
from gateway.util.fields import Page, View


class Refused(View):
    id: str
    person: str
    channel: str
    reason: str


class Asks:
    def __init__(self, config: Config) -> None:
        self.grants = Grants(config.directory)
        self.comments = Comments(config.directory, config.secrets)
        self._directory = config.directory
        self._secrets = config.secrets
        self._limits = config.limits
        self._public_url = config.server.public_url
        self._changes = Changes(config.directory)
        self._responding = Responding(config, self._changes, self.grants)

    def on_close(self, consequence: Callable[[Tx, Ask], None]) -> None:
        self._changes.on_close(consequence)

    # Asking

    def open(self, tx: Tx, request: AskRequest, requester: Requester, key: str | None = None) -> Ask:
        """Store the ask and queue its messages. A `key` that was used before gives that earlier ask."""
        if key is not None and (earlier := self.repeat(tx, request, requester, key)):
            return earlier
        quotas.require_room(tx, requester, self._limits)
        policy = self._directory.policy(request.policy)
        if requester.retried_by not in self._directory.people:
            requester = replace(requester, retried_by=None)
        values = opening.requested(tx, request, requester, policy, self._secrets)
        attachments = opening.attached(tx, request, self._limits)
        return self._changes.insert(tx, values | {"idempotency_key": key, "attachments": attachments})

    def repeat(self, tx: Tx, request: AskRequest, requester: Requester, key: str) -> Ask | None:
        row = tx.find(asks, requester=requester.id, idempotency_key=key)
        if row and row.request_digest != request.digest():
            raise Conflict(f"the key {key!r} was used for a different ask ({row.id}); use a new key")
        return self._view(tx, row) if row else None

    def cancel(self, tx: Tx, ask_id: str, actor: Actor, requester: str | None = None) -> Ask:
        ask = self.get(tx, ask_id, requester)
        self._changes.require_open(tx, ask)
        return self._changes.close(tx, ask, "cancelled", by=actor, reason=f"withdrawn by {actor.person}")

    def withdraw(self, tx: Tx, requester: str, reason: str) -> None:
        for row in tx.find_all(asks, requester=requester, status="pending"):
            self._changes.close(tx, self._view(tx, row), "cancelled", reason=reason)

    # Responding

    def admit(self, tx: Tx, ask_id: str, actor: Actor) -> Ask:
        """The ask, if it is open and this actor may decide it."""
        ask = self.get(tx, ask_id)
        if not actor.is_among(ask.approvers):
            if actor.person in (ask.requested_by, ask.retried_by) and self._would_decide(tx, ask, actor):
                self.refuse(tx, ask.id, actor, "the requester")
                raise NotAllowed(f"nothing was decided: {actor.person} asked for this, so others must decide")
            self.refuse(tx, ask.id, actor, "not an approver")
            if actor.known and ask.policy not in self._directory.policies and ask.status == "pending":
                raise NotAllowed(
                    f"nothing was decided: this ask's policy, {ask.policy}, is no longer in the config; "
                    "its operator can put that back, or decide at the command line"
                )
            was_asked = any((each.purpose, each.person) == ("ask", actor.person) for each in ask.deliveries)
            raise NotAllowed(
                f"nothing was decided: {actor.person} is not an approver of this ask{' any more' * was_asked}"
            )
        self._changes.require_open(tx, ask)
        return ask

    def refuse(self, tx: Tx, ask_id: str, actor: Actor, reason: str) -> None:
        refusal = Refused(id=ask_id, person=actor.person, channel=actor.channel, reason=reason)
        events.record(tx, "ask.refused", refusal)

    def respond(self, tx: Tx, ask_id: str, actor: Actor, said: Utterance) -> Ask:
        """The ask as it then stands, which may be open still; after an edit, it may be its successor."""
        return self._responding.respond(tx, self.admit(tx, ask_id, actor), actor, said)

    def extend(self, tx: Tx, ask_id: str, actor: Actor, seconds: float | None = None) -> Ask:
        return self.respond(tx, ask_id, actor, MoreTime(by=seconds))

    # Commenting

    def comment(
        self, tx: Tx, ask_id: str, actor: Actor, text: str, seen_at: Destination | None = None
    ) -> Ask:
        """By an approver, or by a person who can speak for the ask."""
        ask = self.get(tx, ask_id)
        if actor.is_among(ask.contacts):
            self._changes.require_open(tx, ask)
        else:
            self.admit(tx, ask_id, actor)
        is_asked = any(actor.person in each.passed_to for each in ask.comments)
        role: CommentRole = "approver" if actor.is_among(ask.approvers) and not is_asked else "requester"
        self.comments.add(tx, ask, actor, role, text, seen_at)
        return self.get(tx, ask.id)

    def reply(
        self,
        tx: Tx,
        ask_id: str,
        requester: str | None,
        text: str,
        *,
        by_agent: bool = False,
        source: str = "",
    ) -> Ask:
        """A comment by the program that asks, or by another `source`. It never bears a person's name."""
        ask = self.get(tx, ask_id, requester)
        self._changes.require_open(tx, ask)
        author = Actor(source or ask.source, "agent" if by_agent else "api", known=False)
        self.comments.add(tx, ask, author, "agent" if by_agent else "requester", text)
        return self.get(tx, ask.id)

    # As time passes and messages go out

    def next_due(self, tx: Tx) -> datetime | None:
        return timers.next_due(tx)

    def fire_due(self, tx: Tx) -> None:
        timers.fire_due(tx, self._directory, self._changes)

    def link_for(self, tx: Tx, delivery: Row) -> str | None:
        return links.for_delivery(tx, self._public_url, delivery)

    def copy_sent(self, tx: Tx, shown: Ask, copy: Row) -> None:
        """The ask may have moved on while the copy was on its way."""
        if shown.progress or shown.away or shown.on_behalf_of or shown.stuck:
            lines = dict.fromkeys([*ask_row(tx, shown.id).shown_standings, *wording.standing(shown)])
            tx.update(asks, asks.c.id == shown.id, shown_standings=list(lines))
        if shown.progress or shown.stuck or shown.expires_at:
            self._changes.update_copies(tx, shown, self.get(tx, shown.id), only=copy.id)
        if shown.comments:
            self.comments.catch_up(tx, self.get(tx, shown.id), copy)

    def delivery_failed(self, tx: Tx, delivery: Row) -> None:
        if delivery.purpose == "ask" and (row := ask_row(tx, delivery.ask_id)).status == "pending":
            routing.reach(tx, row, self._directory)
            ask = self._view(tx, row)
            if all(each.status == "failed" for each in showing(ask.deliveries)):
                events.record(tx, "ask.undelivered", ask)

    # Reading

    def get(self, tx: Tx, ask_id: str, requester: str | None = None) -> Ask:
        return self._view(tx, ask_row(tx, ask_id, requester))

    def latest(self, tx: Tx, ask_id: str, requester: str | None = None) -> Ask:
        """The ask or, if edits have replaced it, the last of its successors."""
        row = ask_row(tx, ask_id, requester)
        while row.replaced_by:
            row = ask_row(tx, row.replaced_by)
        return self._view(tx, row)

    def why_void(self, tx: Tx, approved: Ask) -> str | None:
        """For a caller that has found this ask by the digest of its inputs. None if its yes holds."""
        yes = Yes.to(ask_row(tx, approved.id))
        return why_void(yes, yes.inputs, self._directory)

    def answer_counts_as_a_yes(self, answered: Ask) -> bool:
        """Whether its policy lets whoever answered this question approve something alone."""
        vote, policy = answered.decisions[-1].vote, self._policy(answered)
        requesters = answered.requested_by, answered.retried_by
        if vote.on_behalf_of and policy.barred(*requesters):
            return False  # A question can have come to a deputy by way of the requester.
        is_operator = vote.person == OPERATOR.person and vote.person not in self._directory.people
        return is_operator or Voters(self._directory, policy, requesters).suffice([vote])

    def page(
        self, tx: Tx, query: AskQuery, requester: str | None = None, *where: ColumnElement[bool]
    ) -> Page[Ask]:
        is_theirs = asks.c.requester == requester if requester else true()
        return tx.page(
            asks, query, lambda row: self._view(tx, row), searching.found_by(query), is_theirs, *where
        )

    def of_run(self, tx: Tx, run_id: str, status: AskStatus | None = None) -> list[Ask]:
        rows = tx.find_all(asks, run_id=run_id)
        return [self._view(tx, row) for row in rows if status in (None, row.status)]

    def has_open(self, tx: Tx, run_id: str) -> bool:
        return tx.has(asks, requester=run_id, status="pending")

    def waiting_for(self, tx: Tx, actor: Actor, policies: list[str]) -> list[str]:
        """The ids of the open asks that lack this actor's say, oldest first."""
        return list(waiting.ids(tx, self._directory, actor, policies).values())

    def count_waiting_for(self, tx: Tx, actor: Actor, policies: list[str]) -> int:
        return waiting.count(tx, self._directory, actor, policies)

    def _policy(self, ask: Ask | Row) -> Policy:
        return self._directory.in_force(ask.policy)

    def _voters(self, tx: Tx, ask: Ask) -> Voters:
        return voters_now(tx, ask_row(tx, ask.id), self._directory)

    def _would_decide(self, tx: Tx, ask: Ask, requester: Actor) -> bool:
        """Had they not asked for it."""
        return requester.is_among(replace(self._voters(tx, ask), requesters=(), escalations=None).everyone)

    def _view(self, tx: Tx, row: Row) -> Ask:
        return ask_view(tx, row, self._directory)
