"""Messages that are owed to people. They are queued with their cause and retried from the store."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select

from gateway.delivery import state
from gateway.model.asks import Delivery
from gateway.model.connector import Result, Retry, Sent, Undeliverable
from gateway.model.people import Destination
from gateway.store import Row, Tx, events
from gateway.store.tables import asks, deliveries
from gateway.util.backoff import exponential_backoff
from gateway.util.ids import new_key

TEST_LINE = "🔔 A test from Sayso\nThis channel works. There is nothing to answer."

# Notices that have been set aside are each retried alone, and can pile up.
_LONGEST_WAIT, _LONGEST_WAIT_ASIDE = 60, 3600
_REQUESTED_WAITS = (1, 86400)
_MOVED = "moved:"
_SHOWN_IN_COPIES = ("created", "voted", "extended", "reminded", "commented")
_PENDING = deliveries.c.status == "pending"
_LIVE = ("pending", "sent")
_SHOWS_ASK = deliveries.c.purpose == "ask"
_IS_FILE = deliveries.c.purpose == "file"
_WHILE_OPEN = ("ask", "file", "link", "progress", "deadline", "reminder", "comment")
_IN_WORDS = deliveries.c.purpose.in_(("reply", "link", "progress", "deadline", "reminder", "comment"))


class DestinationQueue(NamedTuple):
    """One destination's messages. They go one at a time, and hold up no other queue."""

    channel: str
    address: str

    def holds(self) -> ColumnElement[bool]:
        return (deliveries.c.channel == self.channel) & (deliveries.c.address == self.address)


def queue_ask(tx: Tx, ask_id: str, to: Destination) -> None:
    is_on_its_way = any(copy.status == "pending" for copy in _copies(tx, ask_id, to))
    if not (is_on_its_way or _has_copy(tx, ask_id, new_place(tx, to))):
        _queue(tx, "ask", to, ask_id=ask_id, link=new_key() if to.person else None)


def queue_reply(tx: Tx, to: Destination, text: str, in_reply_to: str | None, ask_id: str | None) -> None:
    _queue(tx, "reply", to, text=text, message=in_reply_to, ask_id=ask_id)


def queue_notice(tx: Tx, event: Row, to: Destination, line: str | None = None) -> None:
    ask_id = event.ask_id
    # Whoever has a copy of an ask sees it open, change and close there.
    shown_in_copies = event.type.removeprefix("ask.") in (*_SHOWN_IN_COPIES, event.data.get("status"))
    if ask_id and shown_in_copies and _has_copy(tx, ask_id, to, new_place(tx, to)):
        return
    _queue(
        tx, "notice", to, event_id=event.id, text=line, ask_id=ask_id if event.type == "ask.created" else None
    )


def is_queued(tx: Tx, to: Destination, line: str) -> bool:
    there = DestinationQueue(to.channel, to.address).holds()
    return bool(tx.value(select(deliveries.c.id).where(_PENDING, there, deliveries.c.text == line)))


def queue_outcomes(tx: Tx, ask_id: str) -> None:
    """Update every copy of an ask that has just closed, and send no more of them."""
    for each in tx.find_all(deliveries, ask_id=ask_id):
        if each.status == "pending" and each.purpose in _WHILE_OPEN:
            tx.update_by(deliveries, {"id": each.id}, status="withdrawn", due_at=None)
        elif (each.purpose, each.status) == ("ask", "sent"):
            follow_up(tx, "outcome", each)


def withdraw(tx: Tx, delivery: Row) -> None:
    tx.update(deliveries, deliveries.c.id == delivery.id, _PENDING, status="withdrawn", due_at=None)


def withdraw_unsent(tx: Tx, to: Destination) -> None:
    theirs = DestinationQueue(to.channel, to.address).holds() & (deliveries.c.person == to.person)
    tx.update(
        deliveries, theirs, _PENDING, deliveries.c.purpose.in_(_WHILE_OPEN), status="withdrawn", due_at=None
    )


def queue_updates(tx: Tx, ask_id: str, purpose: str, text: str, only: int | None = None) -> None:
    """Have the copies of an open ask show what has changed; with `only`, the one with that id."""
    for copy in _sent_copies(tx, ask_id):
        if only in (None, copy.id):
            follow_up(tx, purpose, copy, text=text)


def queue_reminders(tx: Tx, ask_id: str, people: Collection[str], text: str) -> None:
    """One for each of these people's copies and each shared one, unless the last has yet to leave."""
    unsent = select(deliveries.c.channel, deliveries.c.address).where(
        deliveries.c.ask_id == ask_id, deliveries.c.purpose == "reminder", _PENDING
    )
    behind = {DestinationQueue(*row) for row in tx.rows(unsent)}
    latest = {DestinationQueue(copy.channel, copy.address): copy for copy in _sent_copies(tx, ask_id)}
    for queue, copy in latest.items():
        if queue not in behind and (copy.person is None or copy.person in people):
            follow_up(tx, "reminder", copy, text=text)


def queue_comment(tx: Tx, ask_id: str, to: Destination, text: str) -> None:
    """As a reply to the latest copy there, if there is one."""
    sent = [copy.message for copy in _copies(tx, ask_id, to) if copy.status == "sent"]
    _queue(tx, "comment", to, ask_id=ask_id, text=text, message=sent[-1] if sent else None)


def follow_up(tx: Tx, purpose: str, copy: Row, **values: Any) -> None:
    to = Destination(copy.channel, copy.address, copy.person)
    _queue(tx, purpose, to, ask_id=copy.ask_id, **{"message": copy.message} | values)


def adopt(tx: Tx, ask_id: str, at: Destination, message: str) -> Row | None:
    """Take up a copy that was sent but never recorded, because of a crash or a timeout in between."""
    status = tx.value(select(asks.c.status).where(asks.c.id == ask_id))
    if status is None or ask_shown_in(tx, at.channel, message):
        return None
    sent = {"status": "sent", "sent_at": tx.now, "attempts": 1}
    copy = _insert(tx, at, purpose="ask", ask_id=ask_id, message=message, **sent)
    if status != "pending":
        follow_up(tx, "outcome", copy)
    return copy


def requeue(tx: Tx, *where: ColumnElement[bool]) -> None:
    """Give messages that have failed another try."""
    tx.update(deliveries, deliveries.c.status == "failed", *where, status="pending", **_due(tx))


def bring_forward(tx: Tx) -> None:
    """After the clock has been set back, no message waits for it to catch up."""
    tx.update(deliveries, _PENDING, deliveries.c.waiting_since > tx.now, **_due(tx))


def new_place(tx: Tx, to: Destination) -> Destination | None:
    """Where its messages have turned out to go, while the config still has the old address."""
    address = state.recall(tx, to.channel, _MOVED + to.address)
    return to._replace(address=address) if address else None


def ask_shown_in(tx: Tx, channel: str, message: str) -> str | None:
    """A reply of ours about an ask counts too, since people answer the hint that they were given."""
    ours = (_SHOWS_ASK | _IS_FILE | _IN_WORDS) & (deliveries.c.status == "sent")
    where = (deliveries.c.channel == channel, deliveries.c.message == message, ours)
    ask_id: str | None = tx.value(select(deliveries.c.ask_id).where(*where))
    return ask_id


def purpose_of(tx: Tx, channel: str, message: str) -> str | None:
    """Of the delivery that made the message with this name or key."""
    named = (deliveries.c.message == message) & (deliveries.c.status == "sent") | (
        deliveries.c.key == message
    )
    first = (
        select(deliveries.c.purpose).where(deliveries.c.channel == channel, named).order_by(deliveries.c.id)
    )
    purpose: str | None = tx.value(first)
    return purpose


def with_key(tx: Tx, channel: str, key: str) -> Row | None:
    return tx.row(deliveries.select().where(deliveries.c.key == key, deliveries.c.channel == channel))


def replies_about(tx: Tx, ask_id: str, channel: str) -> Sequence[Row]:
    about = (deliveries.c.ask_id == ask_id, _IN_WORDS, deliveries.c.channel == channel)
    return tx.rows(deliveries.select().where(*about))


def of_ask(tx: Tx, ask_id: str) -> list[Delivery]:
    return [Delivery(**row._asdict()) for row in tx.find_all(deliveries, ask_id=ask_id)]


def record_attempt(tx: Tx, delivery: Row, result: Result) -> datetime | None:
    """Gives the time until which the provider wants no more in this queue, if it named one."""
    this = deliveries.c.id == delivery.id
    (current,) = tx.update(deliveries, this, attempts=deliveries.c.attempts + 1)
    match result:
        case Sent(message, moved_to) if current.status != "failed":  # A bounce can overtake us.
            (copy,) = tx.update(
                deliveries,
                this,
                status="sent",
                error=None,
                due_at=None,
                sent_at=tx.now,
                failed_at=None,
                message=message or delivery.message or delivery.key,
                address=moved_to or delivery.address,
            )
            if copy.address != delivery.address:
                state.remember(tx, delivery.channel, _MOVED + delivery.address, copy.address)
            if copy.purpose == "ask":
                was_adopted = message and _drop_adopted(tx, copy)  # Then it has had any outcome.
                if current.status == "withdrawn" and not was_adopted and not _is_open(tx, copy.ask_id):
                    follow_up(tx, "outcome", copy)  # The ask closed while this was on its way.
        case Retry(error, None):
            cap = _LONGEST_WAIT_ASIDE if current.set_aside and current.purpose == "notice" else _LONGEST_WAIT
            due = tx.after(exponential_backoff(current.attempts, base=1, cap=cap, jitter=True))
            tx.update(deliveries, this, _PENDING, error=error, **_due(tx, due))
        case Retry(error, float() | int() as after):
            due = tx.after(sorted((after, *_REQUESTED_WAITS))[1])
            queue = DestinationQueue(delivery.channel, delivery.address)
            tx.update(deliveries, this, _PENDING, error=error)
            tx.update(deliveries, _PENDING, queue.holds(), deliveries.c.due_at < due, **_due(tx, due))
            return due
        case Undeliverable(error):
            fail(tx, current, error)
    return None


def fail(tx: Tx, delivery: Row, error: str) -> bool:
    """False if that was known, or no longer matters."""
    this = deliveries.c.id == delivery.id, deliveries.c.status.in_(_LIVE)
    failed = tx.update(deliveries, *this, status="failed", error=error, due_at=None, failed_at=tx.now)
    if not failed or delivery.failed_at:
        return False
    events.record(tx, "delivery.failed", Delivery(**failed[0]._asdict()))
    return True


def _drop_adopted(tx: Tx, copy: Row) -> bool:
    """Someone may act on a message before its sending is recorded. It is still one copy."""
    same = (deliveries.c.channel == copy.channel, deliveries.c.message == copy.message)
    later = (deliveries.c.ask_id == copy.ask_id, _SHOWS_ASK, deliveries.c.id > copy.id)
    return bool(tx.delete(deliveries, *same, *later))


def _is_open(tx: Tx, ask_id: str) -> bool:
    return bool(tx.value(select(asks.c.status).where(asks.c.id == ask_id)) == "pending")


def _copies(tx: Tx, ask_id: str, at: Destination) -> Sequence[Row]:
    # The channel is compared here, or the database might go through all of that channel's messages.
    there = tx.find_all(deliveries, ask_id=ask_id, purpose="ask", address=at.address)
    return [copy for copy in there if copy.channel == at.channel]


def _has_copy(tx: Tx, ask_id: str, *places: Destination | None) -> bool:
    return any(copy.status in _LIVE for at in places if at for copy in _copies(tx, ask_id, at))


def _sent_copies(tx: Tx, ask_id: str) -> Sequence[Row]:
    return tx.find_all(deliveries, ask_id=ask_id, purpose="ask", status="sent")


def _queue(tx: Tx, purpose: str, to: Destination, **values: Any) -> None:
    _insert(tx, to, purpose=purpose, status="pending", attempts=0, **_due(tx), **values)


def _due(tx: Tx, at: datetime | None = None) -> dict[str, datetime]:
    return {"due_at": at or tx.now, "waiting_since": tx.now}


def _insert(tx: Tx, to: Destination, **values: Any) -> Row:
    return tx.insert(deliveries, key=new_key(), **to._asdict(), **values)
