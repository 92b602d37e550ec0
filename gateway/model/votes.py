"""Who may decide an ask while some of its approvers are away, and whose yes counts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gateway.model import groups
from gateway.model.people import Directory, Policy

Deputies = Mapping[str, str | None]
"""Everyone who is away, and the deputy whom they have named."""


class Vote(NamedTuple):
    person: str
    on_behalf_of: str | None = None

    @property
    def approver(self) -> str:
        return self.on_behalf_of or self.person

    def overlaps(self, other: "Vote") -> bool:
        """A vote uses up the say of both the person who gives it and the person for whom it is given."""
        return not {self.person, self.approver}.isdisjoint((other.person, other.approver))

    def __str__(self) -> str:
        return f"{self.person} on behalf of {self.on_behalf_of}" if self.on_behalf_of else self.person


def votes_of(people: Iterable[str], on_behalf_of: Mapping[str, str]) -> list[Vote]:
    return [Vote(person, on_behalf_of.get(person)) for person in people]


def with_vote(votes: Iterable[Vote], vote: Vote) -> list[Vote]:
    return list({each.person: each for each in (*votes, vote)}.values())


def stand_in(
    person: str, deputies: Deputies, directory: Directory, barred: Collection[str] = ()
) -> str | None:
    """Who acts for someone who is away: their deputy or, if that one is away too, the next in line."""
    passed = set()
    while person in deputies:
        passed.add(person)
        deputy = deputies[person]
        if deputy is None or deputy in passed or deputy in barred or not directory.may_decide(deputy):
            return None
        person = deputy
    return person


@dataclass(frozen=True)
class Voters:
    """Of one ask, under the config as it is now."""

    directory: Directory
    policy: Policy
    requesters: tuple[str | None, ...] = ()
    """A retry has two: the first run's, and whoever retried it."""
    escalations: int | None = None
    """By default, all."""
    deputies: Deputies = field(default_factory=dict)

    @cached_property
    def barred(self) -> tuple[str, ...]:
        return self.policy.barred(*self.requesters)

    @cached_property
    def approvers(self) -> tuple[str, ...]:
        return self.policy.approvers(self.escalations, *self.requesters)

    @cached_property
    def away(self) -> dict[str, str | None]:
        """The approvers who are away, and who stands in for each."""
        return {
            person: stand_in(person, self.deputies, self.directory, self.barred)
            for person in self.approvers
            if person in self.deputies and not self.policy.is_personal
        }

    @property
    def everyone(self) -> list[str]:
        """Those who are away may still decide. They are only not asked."""
        return list(dict.fromkeys([*self.approvers, *filter(None, self.away.values())]))

    def choices(self, person: str) -> list[Vote]:
        """The votes of which this person may give one, their own first."""
        own = [Vote(person)] if person in self.approvers else []
        return own + [Vote(person, absent) for absent, deputy in self.away.items() if deputy == person]

    # Counting. A deputy's yes outlasts the absence, so none of this depends on who is away.

    def is_valid(self, vote: Vote) -> bool:
        may_act = self.directory.may_decide(vote.person) and vote.person not in self.barred
        return vote.approver in self.approvers and (may_act or not vote.on_behalf_of)

    def counted(self, votes: Iterable[Vote]) -> list[Vote]:
        """A person's later vote takes the place of their earlier one."""
        counted: list[Vote] = []
        for vote in votes:
            if self.is_valid(vote) and _is_free(vote, _of_others(vote.person, counted)):
                counted = with_vote(counted, vote)
        return counted

    def suffice(self, votes: Iterable[Vote]) -> bool:
        return self.policy.is_met_by([vote.approver for vote in self.counted(votes)])

    def missing_groups(self, counted: Iterable[Vote]) -> list[list[str]]:
        return self.policy.missing_groups([vote.approver for vote in counted])

    # What is still to come

    def awaited(self, counted: Sequence[Vote]) -> dict[str, list[str]]:
        """Those who are here and have a vote to give, and the approvers for whom each could give it."""
        found = {
            person: [vote.approver for vote in self.choices(person) if _is_free(vote, counted)]
            for person in self.everyone
            if person not in self.away
        }
        return {person: approvers for person, approvers in found.items() if approvers}

    def moves(self, counted: Sequence[Vote]) -> list[Vote]:
        """The votes that would help more than those that the same people have given."""
        best = (self.next_vote(each.person, counted) for each in counted)
        return [vote for vote in best if vote and vote not in counted]

    def wanted(self, counted: Sequence[Vote]) -> dict[str, list[str]]:
        """Those who are awaited, and those who should move or confirm their vote."""
        if counted and self.suffice(counted):
            return self.awaited([])
        return self.awaited(counted) | {vote.person: [vote.approver] for vote in self.moves(counted)}

    def is_stuck(self, counted: Sequence[Vote]) -> bool:
        """Whether those who are here cannot finish, even by moving their votes."""
        while moves := self.moves(counted):  # Each leaves less lacking, so this ends.
            counted = with_vote(counted, moves[0])
        return not self.can_finish(counted)

    def can_finish(self, counted: Sequence[Vote] = ()) -> bool:
        """Whether those who are here could give all that these votes lack."""
        voters = [*([vote.approver] for vote in counted), *self.awaited(counted).values()]
        return len(voters) >= self.policy.quorum and not groups.missing(self.policy.groups, voters)

    def next_vote(self, person: str, counted: Sequence[Vote]) -> Vote | None:
        """Their own, unless a vote for someone else helps more. None if they have none left to give.

        One that they have given stays as it is, unless another helps more.
        """
        others = _of_others(person, counted)

        def lack(vote: Vote) -> tuple[bool, int]:
            return not self.can_finish([*others, vote]), len(self.missing_groups([*others, vote]))

        given = [vote for vote in counted if vote.person == person]
        free = [vote for vote in self.choices(person) if vote not in given and _is_free(vote, others)]
        return min([*given, *free], key=lack) if free else next(iter(given), None)


def _of_others(person: str, votes: Iterable[Vote]) -> list[Vote]:
    return [vote for vote in votes if vote.person != person]


def _is_free(vote: Vote, counted: Iterable[Vote]) -> bool:
    return not any(vote.overlaps(each) for each in counted)
