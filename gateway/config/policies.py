"""Turning the people and policies of a config into a directory, refusing what could not work."""

from collections.abc import Collection, Iterator, Mapping

from pydantic import TypeAdapter, ValidationError

from gateway.config.settings import PolicySettings
from gateway.delivery.contract import Channel
from gateway.errors import ConfigError
from gateway.fields import explain, pick, suggestion
from gateway.ids import canonical
from gateway.people import DEFAULT_POLICY, Destination, Directory, Policy

People = Mapping[str, Mapping[str, str]]


def build_directory(
    people: People, policies: Mapping[str, PolicySettings], channels: Mapping[str, Channel]
) -> Directory:
    """`channels` holds only those that the config switches on."""
    _refuse_lookalikes("people", people)
    _refuse_lookalikes("policies", policies)
    _refuse_shared_accounts(people)
    written = {DEFAULT_POLICY: PolicySettings()} | {canonical(name): rule for name, rule in policies.items()}
    return Directory(people, {name: _policy(name, rule, people, channels) for name, rule in written.items()})


def _policy(name: str, rule: PolicySettings, people: People, channels: Mapping[str, Channel]) -> Policy:
    try:
        approvers = tuple(dict.fromkeys(_approver(typed, people) for typed in rule.approvers or people))
        destinations = dict.fromkeys(
            destination
            for entry in (channels if rule.channels is None else rule.channels)
            for destination in _destinations(
                entry, {person: people[person] for person in approvers}, channels
            )
        )
    except ConfigError as error:
        raise ConfigError(f"policies.{name}: {error}") from None
    return Policy(name, approvers, tuple(destinations), rule.timeout or None)


def _approver(typed: str, people: People) -> str:
    if person := pick(typed, people):
        return person
    raise ConfigError(f"no person {typed!r}{suggestion(typed, people)}; add a [people.{typed}] table")


def _destinations(entry: str, approvers: People, channels: Mapping[str, Channel]) -> Iterator[Destination]:
    typed, colon, address = entry.partition(":")
    channel = pick(typed, channels)
    if channel is None:
        raise ConfigError(
            f"the channel {typed!r} is not set up{suggestion(typed, channels)}; "
            f"add a [{canonical(typed)}] table or take it out of `channels`"
        )
    if not colon:
        for person, accounts in approvers.items():
            if channel in accounts:
                yield Destination(channel, accounts[channel], person)
        return
    try:
        yield Destination(channel, str(TypeAdapter(channels[channel].address).validate_python(address)))
    except ValidationError as error:
        raise ConfigError(f"{entry!r}: {explain(error.errors()[0])}") from None


def _refuse_lookalikes(table: str, names: Collection[str]) -> None:
    for name in names:
        if (first := pick(name, names)) != name:
            raise ConfigError(f"{table}.{first} and {table}.{name} differ only in case; rename one")


def _refuse_shared_accounts(people: People) -> None:
    owners: dict[tuple[str, str], str] = {}
    for person, accounts in people.items():
        for channel, account in accounts.items():
            if (owner := owners.setdefault((channel, account), person)) != person:
                raise ConfigError(
                    f"people.{owner} and people.{person} have the same {channel} account; "
                    "an account must belong to one person"
                )
