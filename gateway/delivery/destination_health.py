"""Whether messages get through to each account, group chat and endpoint.

It is written in the transaction that records an attempt, and never read from old deliveries.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import Field

from gateway.delivery.outbox import TEST_LINE, DestinationQueue
from gateway.model.connector import CannotSend, Result, Retry, Sent, Undeliverable
from gateway.model.people import Destination
from gateway.store import Row, Tx
from gateway.store.tables import deliveries, destination_health
from gateway.util.fields import View

BOUNCE_SECONDS = 15 * 60
"""A mail that has not come back by then is taken to have arrived."""

_WAITS_OF_A_RATE_LIMIT = 2

Status = Literal["working", "failing", "untried"]


class DestinationHealth(View):
    name: str = Field(description="The person whose account it is, or else the shared place's address.")
    shared: bool
    status: Status
    problem: str | None = None
    since: datetime | None = Field(None, description="When it began to work or to fail.")


def of(tx: Tx, channel: str, destinations: Iterable[Destination]) -> list[DestinationHealth]:
    """Those that fail come first."""
    rows = {row.address: row for row in tx.find_all(destination_health, channel=channel)}
    found = (_view(tx, each, rows.get(each.address)) for each in destinations)
    return sorted(found, key=lambda each: (each.status != "failing", each.shared, each.name))


def follow_attempt(tx: Tx, delivery: Row, result: Result) -> None:
    if delivery.purpose == "reply" and not delivery.person:
        return  # Or every stranger who writes to the bot would get a row.
    if isinstance(result, Sent):
        _taken(tx, delivery)
    elif _is_the_destinations_fault(delivery, result):
        _failed(tx, delivery, result.error, bounced=False)


def follow_bounce(tx: Tx, delivery: Row, error: str) -> None:
    _failed(tx, delivery, error, bounced=True)


def mended(tx: Tx, place: DestinationQueue) -> None:
    """The provider says so, as when someone unblocks the bot. What mends a chat mends its topics."""
    for row in tx.find_all(destination_health, channel=place.channel):
        if row.problem and place.address in (row.address, row.address.partition("/")[0]):
            _store(tx, row, None, tx.now)


def _is_the_destinations_fault(delivery: Row, result: Retry | Undeliverable) -> bool:
    if delivery.purpose == "file":  # Its ask has just got through.
        return False
    if isinstance(result, Undeliverable):
        return not result.only_this_message
    if isinstance(result, CannotSend) or delivery.set_aside:  # The whole channel's, or this message's.
        return False
    return result.after is None or delivery.attempts >= _WAITS_OF_A_RATE_LIMIT


def _taken(tx: Tx, delivery: Row) -> None:
    before = _row(tx, delivery)
    if before and before.bounced and tx.has(deliveries, id=delivery.id, status="failed"):
        return  # Its bounce has overtaken us.
    if before and before.bounced and delivery.text != TEST_LINE:
        if not before.taken_at:  # It may yet come back like the last.
            _store(tx, before, before.problem, before.since, bounced=True, taken_at=tx.now)
    elif not before or before.problem:
        _store(tx, delivery, None, tx.now)


def _failed(tx: Tx, delivery: Row, error: str, *, bounced: bool) -> None:
    before = _row(tx, delivery)
    since = before.since if before and _is_failing(tx, before) else tx.now
    _store(tx, delivery, error, since, bounced=bounced)


def _is_failing(tx: Tx, row: Row) -> bool:
    return row.problem is not None and not (row.taken_at and row.taken_at <= tx.after(-BOUNCE_SECONDS))


def _row(tx: Tx, at: Row) -> Row | None:
    return tx.find(destination_health, channel=at.channel, address=at.address)


def _store(
    tx: Tx,
    at: Row,
    problem: str | None,
    since: datetime,
    *,
    bounced: bool = False,
    taken_at: datetime | None = None,
) -> None:
    values = {"problem": problem, "since": since, "bounced": bounced, "taken_at": taken_at}
    there = destination_health.c.channel == at.channel, destination_health.c.address == at.address
    if not tx.update(destination_health, *there, **values):
        tx.insert(destination_health, channel=at.channel, address=at.address, **values)


def _view(tx: Tx, to: Destination, row: Row | None) -> DestinationHealth:
    name, shared = to.person or to.address, to.person is None
    if row is None:
        return DestinationHealth(name=name, shared=shared, status="untried")
    if _is_failing(tx, row):
        return DestinationHealth(
            name=name, shared=shared, status="failing", problem=row.problem, since=row.since
        )
    return DestinationHealth(name=name, shared=shared, status="working", since=row.taken_at or row.since)
