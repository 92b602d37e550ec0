"""Who may do what. Every operation asks `authorize`, before it changes anything."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, NoReturn, get_args

from gateway.access import audit
from gateway.access.actors import Bearer
from gateway.model.people import Actor, Directory, Role
from gateway.store import Tx
from gateway.util.errors import NotAllowed
from gateway.util.fields import pick
from gateway.util.text import listed

Action = Literal[
    "ask",
    "message",
    "decide",
    "run",
    "pause",
    "resume",
    "retry",
    "cancel",
    "withdraw",
    "report",
    "revoke",
    "test",
    "define",
    "switch_on",
    "reject",
    "remove",
    "audit",
    "weaken",
    "away",
    "prune",
]


class _Rule(NamedTuple):
    least: Role
    words: str
    """They follow "may not", with the resource's name in the braces."""
    needs_the_role: bool = False
    """It is closed to those who have no role, and to an admin's narrower tokens."""


_RULES: dict[Action, _Rule] = {
    "ask": _Rule("approver", "open {}"),
    "message": _Rule("approver", "send {}"),
    "decide": _Rule("approver", "decide on {}"),
    "run": _Rule("operator", "run {}"),
    "pause": _Rule("operator", "pause {}"),
    "resume": _Rule("operator", "resume {}"),
    "retry": _Rule("operator", "retry a run of {}"),
    "cancel": _Rule("operator", "cancel a run of {}"),
    "withdraw": _Rule("operator", "withdraw {}"),
    "report": _Rule("operator", "report on a run of {}"),
    "revoke": _Rule("operator", "revoke {}"),
    "test": _Rule("operator", "test {}"),
    "define": _Rule("admin", "add or change {}"),
    "switch_on": _Rule("admin", "switch on {}"),
    "reject": _Rule("admin", "reject {}"),
    "remove": _Rule("admin", "remove {}"),
    "audit": _Rule("admin", "read the audit"),
    "weaken": _Rule("admin", "define {} with less than the configured sandbox", needs_the_role=True),
    "away": _Rule("admin", "set the absence of {}", needs_the_role=True),
    "prune": _Rule("admin", "prune the store", needs_the_role=True),
}
_RANKS: tuple[Role, ...] = get_args(Role)
_MOST_NAMED = 5
_THE_MACHINE = "the machine's own command line"
# With no person, these are bound by no job's lists: an admin's, a trigger's for its jobs, and monitoring's.
_UNBOUND_SCOPES = ("admin", "trigger", "metrics")


class Resource(NamedTuple):
    kind: str
    """Such as "job" or "person"."""
    name: str = ""
    only: Sequence[Sequence[str]] = ()
    """Lists of people and @groups. Whoever is no admin must be in each."""
    person: str | None = None
    """Whose own it is. They need no role for it."""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".strip()


class Forbidden(NotAllowed):
    def __init__(self, message: str, resource: Resource) -> None:
        super().__init__(message)
        self.resource = resource


def authorize(tx: Tx, directory: Directory, actor: Actor, action: Action, resource: Resource) -> None:
    """A refusal is recorded, and says who may."""
    if not may(directory, actor, action, resource):
        named = f"the {resource}" if resource.name else f"{resource}s"
        what = _RULES[action].words.format(resource.name if resource.kind == "person" else named)
        role = role_of(directory, actor)
        who = f"{actor.person} ({role})" if role else actor.person
        refuse(tx, actor, resource, f"{who} may not {what}; {_who_may(directory, action, resource)}")


def refuse(tx: Tx, actor: Actor, resource: Resource, reason: str) -> NoReturn:
    audit.record(tx, actor, f"{resource.kind}.refused", str(resource), reason)
    raise Forbidden(reason, resource)


def may(directory: Directory, actor: Actor, action: Action, resource: Resource) -> bool:
    """For choosing what to offer. It records nothing."""
    if not _is_recognised(directory, actor):
        return False
    if actor.known and actor.person == resource.person:
        return True
    rule, role = _RULES[action], role_of(directory, actor)
    if rule.needs_the_role and isinstance(actor, Bearer) and actor.scope != "admin":
        return False
    is_enough = _RANKS.index(role) >= _RANKS.index(rule.least) if role else not rule.needs_the_role
    return is_enough and is_in_each(directory, actor, resource.only)


def role_of(directory: Directory, actor: Actor) -> Role | None:
    """As the config has it now."""
    if actor.owner:
        return "admin"
    if actor.known:
        return directory.roles.get(pick(actor.person, directory.roles) or "")
    return "admin" if isinstance(actor, Bearer) and actor.scope == "admin" else None


def is_unbound(directory: Directory, actor: Actor) -> bool:
    """Whether no job's lists of people hold for this actor."""
    is_a_program = isinstance(actor, Bearer) and not actor.known and actor.scope in _UNBOUND_SCOPES
    return is_a_program or role_of(directory, actor) == "admin"


def is_in_each(directory: Directory, actor: Actor, lists: Sequence[Sequence[str]]) -> bool:
    """A name that has left the config stands for nobody."""
    person = actor.known and pick(actor.person, directory.people)
    return is_unbound(directory, actor) or all(
        any(person in directory.members(name) for name in names) for names in lists
    )


def _is_recognised(directory: Directory, actor: Actor) -> bool:
    """Someone who has just left the config must not pass for a person with no role."""
    if actor.known:
        return actor.owner or pick(actor.person, directory.people) is not None
    return isinstance(actor, Bearer)


def _who_may(directory: Directory, action: Action, resource: Resource) -> str:
    people = [name for name in directory.people if may(directory, Actor(name, ""), action, resource)]
    if len(people) > _MOST_NAMED:
        people[_MOST_NAMED - 1 :] = [f"{len(people) - _MOST_NAMED + 1} others"]
    needs = f"the role {_RULES[action].least}"
    if resource.only and _RULES[action].least != "admin":
        needs += " and a place among the job's operators"
    if _RULES[action].needs_the_role:
        needs += " (and any token must be one with scope admin)"
    return f"that takes {needs}, so only {listed([*people, _THE_MACHINE])} may"
