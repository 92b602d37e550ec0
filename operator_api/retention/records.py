"""Old events and audit records."""

from datetime import datetime

from sqlalchemy import select

from gateway.store import Tx, event_gaps
from gateway.store.pruning import Condition, Rule, drop, numbers
from gateway.store.tables import audit, deliveries, events, events_with_output


def _old_events(tx: Tx, among: Condition, before: datetime) -> list[int]:
    unsent = select(deliveries.c.id).where(
        deliveries.c.event_id == events.c.id, deliveries.c.due_at.is_not(None)
    )
    return numbers(tx, events.c.id, among, events.c.timestamp < before, ~unsent.exists())


def _remove_events(tx: Tx, these: list[int]) -> None:
    notices = tx.update(deliveries, deliveries.c.event_id.in_(these), event_id=None)
    # One that showed an ask is part of that ask's history.
    drop(tx, deliveries, deliveries.c.id.in_([each.id for each in notices if each.ask_id is None]))
    for table in (events_with_output, events):
        drop(tx, table, table.c.id.in_(these))
    event_gaps.note_pruned(tx, max(these))


def _old_records(tx: Tx, among: Condition, before: datetime) -> list[int]:
    return [each.seq for each in tx.rows(select(audit.c.seq, audit.c.at).where(among)) if each.at < before]


EVENTS = Rule(events.c.id, events.c.timestamp, _old_events, _remove_events)
AUDIT = Rule(
    audit.c.seq,
    audit.c.at,
    _old_records,
    lambda tx, these: drop(tx, audit, audit.c.seq.in_(these)),
    at_once=200,
)
