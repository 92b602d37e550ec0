"""A reminder may have waited, through quiet hours or an outage, while its ask moved on."""

from dataclasses import replace

from sqlalchemy import select

from gateway.asks.queries import ask_view, voters_now
from gateway.delivery.outbox import DestinationQueue
from gateway.model import wording
from gateway.model.connector import Announce, Say
from gateway.model.people import Directory
from gateway.store import Row, Tx, matching
from gateway.store.tables import asks, deliveries, events

_REMINDED = "ask.reminded"


def is_one(directory: Directory, delivery: Row, outgoing: Say | Announce) -> bool:
    """So is the notice of a reminder, if it may have been held. Others get every event that they want."""
    if isinstance(outgoing, Announce):
        return outgoing.event.type == _REMINDED and delivery.person in directory.quiet_hours
    return bool(delivery.purpose == "reminder")


def up_to_date(
    tx: Tx, directory: Directory, delivery: Row, outgoing: Say | Announce
) -> Say | Announce | None:
    """None, once it is withdrawn, if there is no more need for it."""
    ask_id = outgoing.event.data["id"] if isinstance(outgoing, Announce) else delivery.ask_id
    row = tx.find(asks, id=ask_id, status="pending")
    if row and row.expires_at and row.expires_at <= tx.now:
        row = None
    this = matching(deliveries, id=delivery.id, status="pending")
    if row and isinstance(outgoing, Announce) and not _has_a_successor(tx, delivery, row.id):
        return outgoing
    if row and isinstance(outgoing, Say):
        ask = ask_view(tx, row, directory)
        if delivery.person in (None, *voters_now(tx, row, directory).wanted(ask.votes)):
            tx.update(deliveries, this, text=(text := wording.reminder(ask)))
            return replace(outgoing, text=text)
    tx.update(deliveries, this, status="withdrawn", due_at=None)
    return None


def _has_a_successor(tx: Tx, notice: Row, ask_id: str) -> bool:
    behind = DestinationQueue(notice.channel, notice.address).holds() & (deliveries.c.id > notice.id)
    alike = (events.c.type == _REMINDED) & (events.c.ask_id == ask_id)
    waiting = select(deliveries.c.id).join_from(deliveries, events).where(deliveries.c.status == "pending")
    return bool(tx.value(waiting.where(behind, alike)))
