"""Who may decide an ask, and where they are reached."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gateway.errors import Invalid
from gateway.fields import pick
from gateway.ids import canonical

DEFAULT_POLICY = "default"


def personal_policy(person: str) -> str:
    """Each person has a policy that asks them alone. Its name is none that a user can give."""
    return f"@{canonical(person)}"


@dataclass(frozen=True)
class Actor:
    """Whoever is responding, and where."""

    person: str
    channel: str
    known: bool = True
    """False if `person` only describes an account or token that belongs to nobody."""
    owner: bool = False
    """True at the local command line: whoever can write the store is bound by no policy."""


OPERATOR = Actor("operator", "cli", owner=True)


class Destination(NamedTuple):
    channel: str
    address: str
    person: str | None = None
    """None for a shared place, such as a group chat."""


@dataclass(frozen=True)
class Policy:
    name: str
    approvers: tuple[str, ...]
    destinations: tuple[Destination, ...]
    timeout: float | None


@dataclass
class Directory:
    people: Mapping[str, Mapping[str, str]]
    """Each person's account on each channel."""
    policies: Mapping[str, Policy]

    def adopt(self, newer: "Directory") -> None:
        """Call it inside a write, so that no decision meets half of each."""
        self.people, self.policies = newer.people, newer.policies

    def person(self, name: str) -> str:
        if found := pick(name, self.people):
            return found
        known = ", ".join(self.people) or "nobody"
        raise Invalid(f"no person {name!r}; the config names {known}. Add a [people.NAME] table for them")

    def policy(self, name: str | None) -> Policy:
        if found := pick(name or DEFAULT_POLICY, self.policies):
            return self.policies[found]
        written = ", ".join(each for each in self.policies if not each.startswith("@"))
        raise Invalid(f"no policy {name!r}; the config has: {written}")

    def destinations_of(self, person: str) -> tuple[Destination, ...]:
        found = self.policies.get(personal_policy(person))
        return found.destinations if found else ()

    def person_behind(self, actor: Actor) -> str | None:
        return actor.person if actor.known and not actor.owner else None

    def approvers(self, policy: str | None) -> tuple[str, ...]:
        """Nobody, if the policy has since left the config."""
        found = self.policies.get(canonical(policy or DEFAULT_POLICY))
        return found.approvers if found else ()

    def may_decide(self, actor: Actor, policy: str | None) -> bool:
        return actor.owner or (actor.known and actor.person in self.approvers(policy))

    def identify(self, channel: str, account: str) -> Actor:
        for person, accounts in self.people.items():
            if accounts.get(channel) == account:
                return Actor(person, channel)
        return Actor(f"{channel}:{account}", channel, known=False)
