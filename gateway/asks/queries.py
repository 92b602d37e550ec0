"""Reading asks."""

from dataclasses import replace

from sqlalchemy import func, select

from gateway.asks import voting
from gateway.delivery import outbox
from gateway.model.asks import Ask, Decision, Delivery
from gateway.model.people import Directory
from gateway.model.votes import Deputies, Vote, Voters
from gateway.store import Row, Tx
from gateway.store.tables import absences, asks, decisions
from gateway.util.errors import UNLESS_PRUNED, NotFound
from gateway.util.fields import pick
from gateway.util.ids import canonical
from gateway.util.text import clip, listed

_NAMED = 5
_ABSENCES = absences.select()


def ask_row(tx: Tx, ask_id: str, requester: str | None = None) -> Row:
    """With `requester`, other people's asks do not exist."""
    row = tx.find(asks, id=canonical(ask_id))
    if row is None or requester not in (None, row.requester):
        raise no_such_ask(ask_id)
    return row


def no_such_ask(ask_id: str) -> NotFound:
    """Also for a hidden ask, which must look the same."""
    return NotFound(f"no ask {clip(ask_id, 40)!r}; `sayso asks list` shows their ids, {UNLESS_PRUNED}")


def open_without_policy(tx: Tx, directory: Directory) -> dict[str, tuple[int, list[str]]]:
    """For each policy that has left the config, the number of its open asks and the ids of the oldest."""
    lost = (asks.c.status == "pending", asks.c.policy.not_in(list(directory.policies)))
    found = {}
    for policy, count in tx.rows(select(asks.c.policy, func.count()).where(*lost).group_by(asks.c.policy)):
        oldest = select(asks.c.id).where(*lost, asks.c.policy == policy).order_by(asks.c.seq).limit(_NAMED)
        found[policy] = count, [row.id for row in tx.rows(oldest)]
    return found


def requesters(row: Row) -> tuple[str | None, ...]:
    """The people whom a policy may keep from deciding. Anyone can answer their own question."""
    return (row.requested_by, row.retried_by) if row.kind == "approval" else ()


def deputies(tx: Tx, directory: Directory, *, overdue_too: bool = False) -> Deputies:
    """An absence ends on time, even if no daemon was there to end it."""
    return {
        person: row.deputy and pick(row.deputy, directory.people)
        for row in tx.rows(_ABSENCES)
        if (overdue_too or row.until > tx.now) and (person := pick(row.person, directory.people))
    }


def voters_of(row: Row, directory: Directory, away: Deputies) -> Voters:
    return Voters(directory, directory.in_force(row.policy), requesters(row), row.escalations, away)


def voters_now(tx: Tx, row: Row, directory: Directory) -> Voters:
    return voters_of(row, directory, deputies(tx, directory))


def decisions_on(tx: Tx, ask_id: str) -> list[Decision]:
    return [Decision(**row._asdict()) for row in tx.find_all(decisions, ask_id=ask_id)]


def counted_on(tx: Tx, ask_id: str, voters: Voters) -> list[Vote]:
    return voters.counted(each.vote for each in decisions_on(tx, ask_id))


def ask_view(tx: Tx, row: Row, directory: Directory) -> Ask:
    return view_of(row, voters_now(tx, row, directory), decisions_on(tx, row.id), outbox.of_ask(tx, row.id))


def view_of(row: Row, voters: Voters, votes: list[Decision], deliveries: list[Delivery]) -> Ask:
    copies = showing(deliveries)
    arrived = any(each.status == "sent" for each in copies)
    untried = row.status == "pending" and any(each.status == "pending" and not each.error for each in copies)
    derived = {
        "approvers": voters.everyone,
        "away": voters.away if row.status == "pending" else {},
        "decisions": votes,
        "deliveries": deliveries,
        "undelivered": not (arrived or untried or votes),
        "default": row.default_answer,
        "values": row.answer_values,
        "defaulted": row.status == "answered" and not votes,
        "grants": {scope: offer["covers"] for scope, offer in row.offers.items()},
    }
    if row.status == "pending" and row.kind == "approval":
        # The policy as it is now: the yes of someone who has since been removed does not count.
        counted = voters.counted(each.vote for each in votes)
        derived |= {"quorum": voters.policy.quorum, "missing_groups": voters.missing_groups(counted)}
        derived |= voting.columns(counted)
        derived["needs_confirming"] = bool(counted) and voters.suffice(counted)
        derived["can_move"] = {vote.person: vote.approver for vote in voters.moves(counted)}
    if row.status == "pending":
        derived["stuck"] = why_stuck(row, voters, [each.vote for each in votes])
    return Ask.model_validate(row._asdict() | derived)


def why_stuck(row: Row, voters: Voters, votes: list[Vote]) -> str | None:
    """Why those who are here cannot decide an open ask, even with all its escalations."""
    if not voters.policy.approvers():
        return None  # It is for the operator.

    def is_stuck(these: Voters) -> bool:
        return these.is_stuck(these.counted(votes)) if row.kind == "approval" else not these.awaited([])

    voters = replace(voters, escalations=None)
    if not is_stuck(voters):
        return None
    if not voters.away or is_stuck(replace(voters, deputies={})):
        return "Too few approvers are left to decide it"
    verb = "is" if len(voters.away) == 1 else "are"
    return f"Those who are here cannot decide it while {listed(list(voters.away))} {verb} away"


def showing(deliveries: list[Delivery]) -> list[Delivery]:
    return [each for each in deliveries if each.purpose in ("ask", "notice")]
