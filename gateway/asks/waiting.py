"""The open asks that lack someone's say."""

from itertools import groupby
from operator import attrgetter

from sqlalchemy import ColumnElement, false, func, or_, select

from gateway.asks.queries import deputies, voters_of
from gateway.model.people import Actor, Directory
from gateway.model.votes import Deputies, Vote, stand_in
from gateway.store import Row, Tx
from gateway.store.tables import asks, decisions

_WHO_DECIDES = asks.c["kind", "policy", "escalations", "requested_by", "retried_by"]
_LATER, _GIVEN, _ANOTHER = map(decisions.alias, ("later", "given", "another"))


def ids(
    tx: Tx, directory: Directory, actor: Actor, policies: list[str], *where: ColumnElement[bool]
) -> dict[int, str]:
    """By their `seq`, oldest first."""
    away = deputies(tx, directory)
    found = _to_repeat(tx, directory, actor, policies, away, *where)
    for vote in _possible_votes(directory, actor, away):
        query = select(asks.c.seq, asks.c.id, *_WHO_DECIDES).where(_without(vote, policies), *where)
        found |= {row.seq: row.id for row in tx.rows(query) if _takes(row, vote, actor, directory, away)}
    return dict(sorted(found.items()))


def count(tx: Tx, directory: Directory, actor: Actor, policies: list[str]) -> int:
    away = deputies(tx, directory)
    own, *for_others = _possible_votes(directory, actor, away)
    if for_others:
        return len(ids(tx, directory, actor, policies))
    query = select(func.count().label("alike"), *_WHO_DECIDES).where(_without(own, policies))
    rows = tx.rows(query.group_by(*_WHO_DECIDES))
    without_a_vote = sum(row.alike for row in rows if _takes(row, own, actor, directory, {}))
    return without_a_vote + len(_to_repeat(tx, directory, actor, policies, away, ~_without(own, policies)))


def as_a_deputy(tx: Tx, directory: Directory, person: str) -> ColumnElement[bool]:
    """Holds for the open asks of those for whom this person stands in."""
    away = deputies(tx, directory)
    stages = (
        (asks.c.policy == name) & (asks.c.escalations >= number)
        for name, policy in directory.written.items()
        for number, stage in enumerate(policy.stages)
        if any(each in away and stand_in(each, away, directory) == person for each in stage.approvers)
    )
    return (asks.c.status == "pending") & or_(false(), *stages)


def _to_repeat(
    tx: Tx,
    directory: Directory,
    actor: Actor,
    policies: list[str],
    away: Deputies,
    *where: ColumnElement[bool],
) -> dict[int, str]:
    """The asks on which a yes that was given by or for this actor should be moved or confirmed."""
    theirs = (_ANOTHER.c.person == actor.person) | (_ANOTHER.c.on_behalf_of == actor.person)
    has_voted = select(_ANOTHER.c.seq).where(_ANOTHER.c.ask_id == asks.c.id, theirs).exists()
    query = (
        select(asks.c.seq, asks.c.id, *_WHO_DECIDES, *_GIVEN.c["person", "on_behalf_of"])
        .join(_GIVEN, _GIVEN.c.ask_id == asks.c.id)
        .where(asks.c.status == "pending", asks.c.policy.in_(policies), has_voted, *where)
    )
    found = {}
    for seq, group in groupby(tx.rows(query.order_by(asks.c.seq, _GIVEN.c.seq)), attrgetter("seq")):
        rows = list(group)
        voters = voters_of(rows[0], directory, away)
        counted = voters.counted(Vote(row.person, row.on_behalf_of) for row in rows)
        if actor.is_among(voters.wanted(counted)):
            found[seq] = rows[0].id
    return found


def _possible_votes(directory: Directory, actor: Actor, away: Deputies) -> list[Vote]:
    absent = [each for each in away if stand_in(each, away, directory) == actor.person]
    return [Vote(actor.person, each) for each in (None, *absent)]


def _takes(row: Row, vote: Vote, actor: Actor, directory: Directory, away: Deputies) -> bool:
    return actor.owner or (actor.known and vote in voters_of(row, directory, away).choices(actor.person))


def _without(vote: Vote, policies: list[str]) -> ColumnElement[bool]:
    people = [vote.person, vote.approver]
    moved = select(_LATER.c.seq).where(
        _LATER.c.ask_id == decisions.c.ask_id,
        _LATER.c.person == decisions.c.person,
        _LATER.c.seq > decisions.c.seq,
    )
    overlaps = decisions.c.person.in_(people) | (decisions.c.on_behalf_of.in_(people) & ~moved.exists())
    voted = select(decisions.c.seq).where(decisions.c.ask_id == asks.c.id, overlaps)
    return (asks.c.status == "pending") & asks.c.policy.in_(policies) & ~voted.exists()
