"""Opening and closing asks. Every route to an outcome ends in `_close`."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from sqlalchemy import func, select

from gateway import events
from gateway.asks.models import Ask, AskQuery, AskRequest, AskStatus, Decision, Delivery, Requester, Response
from gateway.asks.replies import Utterance, interpret
from gateway.config import Config
from gateway.delivery import outbox
from gateway.errors import AlreadyClosed, Conflict, NotAllowed, NotFound
from gateway.fields import Page, View
from gateway.ids import canonical, new_id
from gateway.people import Actor
from gateway.store import Row, Tx
from gateway.tables import asks, decisions
from gateway.text import clip

_EXPIRE_AT_ONCE = 100
_STATUS_AFTER: dict[str | None, AskStatus] = {"approve": "approved", "reject": "rejected", None: "answered"}


class Refused(View):
    id: str
    person: str
    channel: str
    reason: str


class Asks:
    def __init__(self, config: Config) -> None:
        self._directory = config.directory
        self._redact = config.secrets.redact
        self._on_close: list[Callable[[Tx, Ask], None]] = []

    def on_close(self, consequence: Callable[[Tx, Ask], None]) -> None:
        """`consequence` commits together with the outcome."""
        self._on_close.append(consequence)

    def open(self, tx: Tx, request: AskRequest, requester: Requester, key: str | None = None) -> Ask:
        """Store the ask and queue its messages. A `key` that was used before gives that earlier ask."""
        if key is not None and (earlier := self.repeat(tx, request, requester, key)):
            return earlier
        policy = self._directory.policy(request.policy)
        timeout = policy.timeout if request.timeout is None else request.timeout
        row = tx.insert(
            asks,
            id=new_id("ask"),
            kind=request.kind,
            status="pending",
            title=self._redact(request.title),
            body=self._redact(request.body or ""),
            options=[self._redact(option) for option in request.options or []],
            allow_other=request.allow_other,
            policy=policy.name,
            requester=requester.id,
            source=requester.label,
            run_id=requester.run_id,
            idempotency_key=key,
            request_digest=request.digest(),
            created_at=tx.now,
            expires_at=tx.after(timeout) if timeout else None,
        )
        for destination in policy.destinations:
            outbox.queue_ask(tx, row.id, destination)
        events.record(tx, "ask.created", self._view(tx, row))
        return self._view(tx, row)  # The event may have added deliveries.

    def admit(self, tx: Tx, ask_id: str, actor: Actor) -> Ask:
        """The ask, if it is open and this actor may decide it."""
        ask = self.get(tx, ask_id)
        if not self._directory.may_decide(actor, ask.policy):
            self.refuse(tx, ask.id, actor, "not an approver")
            raise NotAllowed(f"nothing was decided: {actor.person} is not an approver of this ask")
        self._require_open(tx, ask)
        return ask

    def refuse(self, tx: Tx, ask_id: str, actor: Actor, reason: str) -> None:
        events.record(
            tx, "ask.refused", Refused(id=ask_id, person=actor.person, channel=actor.channel, reason=reason)
        )

    def flag_if_undelivered(self, tx: Tx, failed_delivery: Row) -> None:
        if failed_delivery.purpose == "ask":
            ask = self.get(tx, failed_delivery.ask_id)
            if ask.status == "pending" and all(each.status == "failed" for each in _showing(ask.deliveries)):
                events.record(tx, "ask.undelivered", ask)

    def respond(self, tx: Tx, ask_id: str, actor: Actor, said: Utterance) -> Ask:
        ask = self.admit(tx, ask_id, actor)
        response = interpret(ask, said)
        return self._close(tx, ask.id, _STATUS_AFTER[response.decision], by=(actor, response))

    def cancel(self, tx: Tx, ask_id: str, actor: Actor, requester: str | None = None) -> Ask:
        ask = self.get(tx, ask_id, requester)
        self._require_open(tx, ask)
        return self._close(tx, ask.id, "cancelled", reason=f"withdrawn by {actor.person}")

    def withdraw(self, tx: Tx, run_id: str, reason: str) -> None:
        for ask in self.of_run(tx, run_id, "pending"):
            self._close(tx, ask.id, "cancelled", reason=reason)

    def fire_due(self, tx: Tx) -> None:
        due = select(asks.c.id).where(asks.c.status == "pending", asks.c.expires_at <= tx.now)
        for _ in range(_EXPIRE_AT_ONCE):
            # One at a time, since closing one ask can withdraw another.
            if (ask_id := tx.value(due)) is None:
                return
            self._close(tx, ask_id, "expired")

    def next_due(self, tx: Tx) -> datetime | None:
        due: datetime | None = tx.value(select(func.min(asks.c.expires_at)).where(asks.c.status == "pending"))
        return due

    def get(self, tx: Tx, ask_id: str, requester: str | None = None) -> Ask:
        """With `requester`, other people's asks do not exist."""
        row = tx.row(asks.select().where(asks.c.id == canonical(ask_id)))
        if row is None or requester not in (None, row.requester):
            raise NotFound(f"no ask {clip(ask_id, 40)!r}; `sayso asks list` shows their ids")
        return self._view(tx, row)

    def page(self, tx: Tx, query: AskQuery, requester: str | None = None) -> Page[Ask]:
        filters = [(asks.c.status, query.status), (asks.c.requester, requester)]
        where = [column == value for column, value in filters if value]
        return tx.page(asks, query, lambda row: self._view(tx, row), *where)

    def of_run(self, tx: Tx, run_id: str, status: AskStatus | None = None) -> list[Ask]:
        rows = tx.rows(asks.select().where(asks.c.run_id == run_id).order_by(asks.c.seq))
        return [self._view(tx, row) for row in rows if status in (None, row.status)]

    def pending_ids(self, tx: Tx, policies: list[str]) -> list[str]:
        query = select(asks.c.id).where(asks.c.status == "pending", asks.c.policy.in_(policies))
        return [row.id for row in tx.rows(query.order_by(asks.c.seq))]

    def repeat(self, tx: Tx, request: AskRequest, requester: Requester, key: str) -> Ask | None:
        row = tx.row(asks.select().where(asks.c.requester == requester.id, asks.c.idempotency_key == key))
        if row and row.request_digest != request.digest():
            raise Conflict(f"the key {key!r} was used for a different ask ({row.id}); use a new key")
        return self._view(tx, row) if row else None

    def _require_open(self, tx: Tx, ask: Ask) -> None:
        # The deadline holds even if no daemon was there to enforce it.
        if ask.status == "pending" and ask.expires_at and ask.expires_at <= tx.now:
            ask = self._close(tx, ask.id, "expired")
        if ask.status != "pending":
            raise _too_late(ask)

    def _close(
        self, tx: Tx, ask_id: str, status: AskStatus, by: tuple[Actor, Response] | None = None, **values: Any
    ) -> Ask:
        if by:
            values["answer"] = by[1].text
        won = tx.update(
            asks, asks.c.id == ask_id, asks.c.status == "pending", status=status, closed_at=tx.now, **values
        )
        if not won:
            raise _too_late(self.get(tx, ask_id))
        if by:
            actor, response = by
            tx.insert(
                decisions,
                ask_id=ask_id,
                person=actor.person,
                channel=actor.channel,
                decision=response.decision or "answer",
                comment=(response.comment or "").strip() or None,
                at=tx.now,
            )
        outbox.queue_outcomes(tx, ask_id)
        ask = self._view(tx, won[0])
        events.record(tx, f"ask.{status}", ask)
        for consequence in self._on_close:
            consequence(tx, ask)
        return ask

    def _view(self, tx: Tx, row: Row) -> Ask:
        votes = tx.rows(decisions.select().where(decisions.c.ask_id == row.id).order_by(decisions.c.seq))
        deliveries = outbox.of_ask(tx, row.id)
        arrived_or_untried = any(each.status != "failed" and not each.error for each in _showing(deliveries))
        return Ask(
            **row._asdict(),
            approvers=list(self._directory.approvers(row.policy)),
            decisions=[Decision(**vote._asdict()) for vote in votes],
            deliveries=deliveries,
            undelivered=not (arrived_or_untried or votes),
        )


def _showing(deliveries: list[Delivery]) -> list[Delivery]:
    return [each for each in deliveries if each.purpose in ("ask", "notice")]


def _too_late(ask: Ask) -> AlreadyClosed:
    return AlreadyClosed(f"too late: this ask is already {ask.outcome}")
