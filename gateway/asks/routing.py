"""Who is sent an open ask, and when: at once, on a fallback, on escalation and as a reminder."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from gateway.asks.queries import ask_row, counted_on, voters_now
from gateway.delivery import outbox
from gateway.model import wording
from gateway.model.asks import Ask
from gateway.model.people import Destination, Directory, Policy
from gateway.model.votes import Voters
from gateway.store import Row, Tx
from gateway.store.tables import asks
from gateway.util.clock import earliest


def reach(tx: Tx, row: Row, directory: Directory, again: Collection[str] = ()) -> None:
    """Send the ask wherever it should be by now and is not, and `again` to some who have had it."""
    copies = [
        each for each in outbox.of_ask(tx, row.id) if each.purpose == "ask" and each.status != "withdrawn"
    ]
    tried = {(each.channel, each.address) for each in copies}
    failed = tried - {(each.channel, each.address) for each in copies if each.status != "failed"}
    tried -= {(each.channel, each.address) for each in copies if each.person in again}
    send(tx, row, voters_now(tx, row, directory), tried, failed)


def send(tx: Tx, row: Row, voters: Voters, tried: set[tuple[str, str]], failed: set[tuple[str, str]]) -> None:
    """Places are given by channel and address."""
    for route in _routes(tx, row, voters):
        to = next((each for each in route if (each.channel, each.address) not in failed), None)
        if to and (to.channel, to.address) not in tried:
            tried.add((to.channel, to.address))
            outbox.queue_ask(tx, row.id, to)


def is_wanted(tx: Tx, copy: Row, directory: Directory) -> bool:
    """Whether the config, as it is now, still has the ask shown where this copy goes."""
    row = ask_row(tx, copy.ask_id)
    voters = voters_now(tx, row, directory)
    if directory.identify(copy.channel, copy.address).is_among(set(voters.everyone) - set(voters.away)):
        return True
    routed = {each for route in _routes(tx, row, voters) for each in route if each.channel == copy.channel}
    return any(copy.address == (outbox.new_place(tx, each) or each).address for each in routed)


def remind(tx: Tx, ask: Ask, voters: Voters) -> None:
    outbox.queue_reminders(tx, ask.id, voters.wanted(ask.votes), wording.reminder(ask))


def escalations_due(tx: Tx, row: Row, policy: Policy) -> int:
    age = (tx.now - _first_asked_at(tx, row)).total_seconds()
    return max(int(row.escalations), sum(stage.after <= age for stage in policy.stages[1:]))


def reschedule(tx: Tx, row: Row, policy: Policy, **values: Any) -> Row:
    """Store `values`, and when the ask next needs attention."""
    after = row._asdict() | values
    escalation: datetime | None = None
    for stage in policy.stages[after["escalations"] + 1 :][:1]:
        escalation = _first_asked_at(tx, row) + timedelta(seconds=stage.after)
    due = earliest(after["expires_at"], after["remind_at"], escalation)
    return tx.update_by(asks, {"id": row.id}, due_at=due, **values)[0] if values or due != row.due_at else row


def _first_asked_at(tx: Tx, row: Row) -> datetime:
    """An edit puts off no escalation."""
    while row.replaces:
        row = ask_row(tx, row.replaces)
    created_at: datetime = row.created_at
    return created_at


def _routes(tx: Tx, row: Row, voters: Voters) -> Iterator[list[Destination]]:
    """Of each route, the first destination that has not failed for good is used."""
    asked: dict[str, str | None] = {each: each for each in voters.approvers} | voters.away
    if voters.away:  # A deputy is not troubled with what is settled already.
        awaited = voters.wanted(counted_on(tx, row.id, voters))
        wanted = {each for approvers in awaited.values() for each in approvers}
        asked |= dict.fromkeys(set(voters.away) - wanted)
    for stage in voters.policy.stages[: row.escalations + 1]:
        people = list(dict.fromkeys(filter(None, map(asked.get, stage.approvers))))
        places = voters.directory.places(stage, people)
        if voters.policy.fallback:
            yield from ([each for each in places if each.person in (person, None)] for person in people)
            if voters.away and not people:
                yield places  # Only shared ones are left.
        else:
            yield from ([each] for each in places)
