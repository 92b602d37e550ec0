"""Messages that are owed to people. They are queued with their cause and retried from the store."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, select

from gateway import events
from gateway.asks.models import Delivery
from gateway.backoff import doubled
from gateway.delivery.contract import Result, Retry, Sent, Undeliverable
from gateway.people import Destination
from gateway.store import Row, Tx
from gateway.tables import asks, deliveries

_LONGEST_WAIT = 60
_PENDING = deliveries.c.status == "pending"
_SHOWS_ASK = deliveries.c.purpose == "ask"


class Lane(NamedTuple):
    """One destination's messages. They go one at a time, and hold up no other lane."""

    channel: str
    address: str

    def holds(self) -> ColumnElement[bool]:
        return (deliveries.c.channel == self.channel) & (deliveries.c.address == self.address)


def queue_ask(tx: Tx, ask_id: str, to: Destination) -> None:
    lane = Lane(to.channel, to.address)
    if not tx.row(deliveries.select().where(deliveries.c.ask_id == ask_id, lane.holds(), _PENDING)):
        _queue(tx, "ask", to, ask_id=ask_id)


def queue_reply(tx: Tx, to: Destination, text: str, in_reply_to: str | None) -> None:
    _queue(tx, "reply", to, text=text, message=in_reply_to)


def queue_outcomes(tx: Tx, ask_id: str) -> None:
    """Update every copy of an ask that has just closed, and send no more of them."""
    of_this_ask = (deliveries.c.ask_id == ask_id) & _SHOWS_ASK
    tx.update(deliveries, of_this_ask, _PENDING, status="withdrawn", due_at=None)
    for copy in tx.rows(deliveries.select().where(of_this_ask, deliveries.c.status == "sent")):
        _queue_outcome(tx, copy)


def adopt(tx: Tx, ask_id: str, at: Destination, message: str) -> None:
    """Take up a copy that was sent but never recorded, because of a crash or a timeout in between."""
    status = tx.value(select(asks.c.status).where(asks.c.id == ask_id))
    if status is None or ask_shown_in(tx, at.channel, message):
        return
    copy = tx.insert(
        deliveries, purpose="ask", status="sent", ask_id=ask_id, message=message, attempts=1, **at._asdict()
    )
    if status != "pending":
        _queue_outcome(tx, copy)


def revive(tx: Tx, lane: Lane) -> None:
    """The destination takes messages again: send it the open asks that it missed."""
    failed = deliveries.select().join(asks).where(lane.holds(), deliveries.c.status == "failed", _SHOWS_ASK)
    for missed in tx.rows(failed.where(asks.c.status == "pending")):
        others = deliveries.select().where(deliveries.c.ask_id == missed.ask_id, lane.holds())
        if not tx.row(others.where(deliveries.c.status != "failed")):
            tx.update(deliveries, deliveries.c.id == missed.id, status="pending", due_at=tx.now)


def ask_shown_in(tx: Tx, channel: str, message: str) -> str | None:
    where = (deliveries.c.channel == channel, deliveries.c.message == message, _SHOWS_ASK)
    ask_id: str | None = tx.value(select(deliveries.c.ask_id).where(*where))
    return ask_id


def of_ask(tx: Tx, ask_id: str) -> list[Delivery]:
    rows = tx.rows(deliveries.select().where(deliveries.c.ask_id == ask_id).order_by(deliveries.c.id))
    return [Delivery(**row._asdict()) for row in rows]


def lanes(tx: Tx) -> dict[Lane, datetime]:
    """When each lane next has something to send."""
    lane = (deliveries.c.channel, deliveries.c.address)
    rows = tx.rows(select(*lane, func.min(deliveries.c.due_at)).where(_PENDING).group_by(*lane))
    return {Lane(channel, address): due for channel, address, due in rows}


def next_due(tx: Tx, lane: Lane) -> Row | None:
    due = deliveries.select().where(_PENDING, lane.holds(), deliveries.c.due_at <= tx.now)
    return tx.row(due.order_by(deliveries.c.id))


def record_attempt(tx: Tx, delivery: Row, result: Result) -> None:
    this = deliveries.c.id == delivery.id
    attempts = delivery.attempts + 1
    match result:
        case Sent(message, moved_to):
            closed_meanwhile = tx.value(select(deliveries.c.status).where(this)) == "withdrawn"
            (copy,) = tx.update(
                deliveries,
                this,
                status="sent",
                attempts=attempts,
                error=None,
                due_at=None,
                sent_at=tx.now,
                message=message or delivery.message,
                address=moved_to or delivery.address,
            )
            if closed_meanwhile:
                _queue_outcome(tx, copy)
        case Retry(error, after):
            due = tx.after(doubled(attempts, base=1, cap=_LONGEST_WAIT) if after is None else after)
            tx.update(deliveries, this, _PENDING, attempts=attempts, error=error, due_at=due)
            if after is not None:
                lane = Lane(delivery.channel, delivery.address)
                tx.update(deliveries, _PENDING, lane.holds(), deliveries.c.due_at < due, due_at=due)
        case Undeliverable(error):
            values = {"status": "failed", "attempts": attempts, "error": error, "due_at": None}
            for failed in tx.update(deliveries, this, _PENDING, **values):
                events.record(tx, "delivery.failed", Delivery(**failed._asdict()))


def _queue_outcome(tx: Tx, copy: Row) -> None:
    to = Destination(copy.channel, copy.address, copy.person)
    _queue(tx, "outcome", to, ask_id=copy.ask_id, message=copy.message)


def _queue(tx: Tx, purpose: str, to: Destination, **values: Any) -> None:
    tx.insert(
        deliveries, purpose=purpose, status="pending", attempts=0, due_at=tx.now, **to._asdict(), **values
    )
