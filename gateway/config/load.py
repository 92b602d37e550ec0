"""Finding and reading the config file."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Any, get_args

from pydantic import BaseModel, SecretStr, ValidationError, create_model
from pydantic_core import ErrorDetails

from gateway.config.job_secrets import JobSecrets
from gateway.config.names import Names
from gateway.config.routes import Routes
from gateway.config.settings import Config, PersonSettings, Sections, StoreSettings
from gateway.config.variables import Unset, Variables
from gateway.model.connector import Channel
from gateway.model.quiet_hours import QuietHours
from gateway.util.errors import ConfigError, Invalid
from gateway.util.fields import Name, explain, suggestion
from gateway.util.files import read_text
from gateway.util.secrets import Secrets, passwords_in

FILE_NAME = "sayso.toml"

_MAY_SET_DIR = re.compile(r"""^[^#\n]*\bdir["']?\s*=""", re.MULTILINE)


@dataclass(frozen=True)
class Installed:
    """What the layers above the gateway add to the config's vocabulary."""

    channels: Mapping[str, Channel]
    event_types: Collection[str]


def find_config(path: Path | None, environment: Mapping[str, str]) -> Path | None:
    """`path`, else $SAYSO_CONFIG, else ./sayso.toml if there is one."""
    if path is None and environment.get("SAYSO_CONFIG", "").strip():
        path = Path(environment["SAYSO_CONFIG"].strip())
    if path is None and not Path(FILE_NAME).exists():
        return None
    return (path or Path(FILE_NAME)).expanduser().absolute()


def load_config(path: Path | None, environment: Mapping[str, str], installed: Installed) -> Config:
    """The defaults, if there is no file to be found."""
    if (path := find_config(path, environment)) is None:
        return _build({}, None, environment, installed)
    return parse_config(config_text(path), path, environment, installed)


def config_text(path: Path) -> str:
    try:
        return read_text(path)
    except Invalid as error:
        raise ConfigError(f"the config {error}") from None


def parse_config(text: str, path: Path, environment: Mapping[str, str], installed: Installed) -> Config:
    """The config that `text` would be, if it stood at `path`."""
    try:
        return _build(tomllib.loads(text), path, environment, installed)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    except Invalid as error:
        raise ConfigError(f"{path}: {error}") from None


def locate_store(path: Path, environment: Mapping[str, str]) -> tuple[Path, bool]:
    """The data folder, and whether there is a `url`. The rest of the config may be broken, or missing."""
    if not os.path.isfile(path):  # noqa: PTH113
        return StoreSettings().folder(path.parent), False
    text = config_text(path)
    try:
        table = tomllib.loads(text).get("store")
    except tomllib.TOMLDecodeError as error:
        if _MAY_SET_DIR.search(text):
            raise ConfigError(f"{path} says where the data is, but is not valid TOML: {error}") from None
        table = None
    table = table if isinstance(table, dict) else {}
    only_dir = {"store": {key: value for key, value in table.items() if key == "dir"}}
    return _build(only_dir, path, environment, Installed({}, ())).data, bool(table.get("url"))


def _build(
    document: dict[str, Any], path: Path | None, environment: Mapping[str, str], installed: Installed
) -> Config:
    worktree = path.parent if path else Path.cwd()
    variables = Variables(environment, worktree)
    unused = [name for name in installed.channels if name not in document]
    model = _file_model(*unused, **installed.channels)
    try:
        sections = model.model_validate(variables.expand(document), context={"worktree": worktree})
    except ValidationError as error:
        problems = (_unset_at(each, variables.unset) or _explain(each, model) for each in error.errors())
        raise ConfigError("; ".join(problems)) from None
    tables = dict(sections)
    named = tables.pop("secrets")
    secrets = Secrets(_secrets_in(tables), variables.named)
    _require_all_but_secrets(variables.unset, secrets.values)
    unset_named = {each.place[1]: each.problem for each in variables.unset if each.place[0] == "secrets"}
    switched_on = {name: tables[name] for name in installed.channels if tables[name] is not None}
    people = {
        name: {
            channel: str(account)
            for channel, account in person
            if channel in installed.channels and account is not None
        }
        for name, person in tables["people"].items()
    }
    languages = {name: person.language for name, person in tables["people"].items() if person.language}
    roles = {name: person.role for name, person in tables["people"].items() if person.role}
    timezones = {name: person.timezone for name, person in tables["people"].items() if person.timezone}
    quiet_hours = {
        name: QuietHours(
            person.quiet_hours[0], person.quiet_hours[1], zone=person.timezone or sections.scheduler.timezone
        )
        for name, person in tables["people"].items()
        if person.quiet_hours
    }
    routes = Routes(Names(people, sections.groups, roles), installed.channels, switched_on)
    routes.check_owner(sections.scheduler.owner)
    return Config(
        path=path,
        worktree=worktree,
        server=sections.server,
        store=sections.store,
        scheduler=sections.scheduler,
        sandbox=sections.sandbox,
        limits=sections.limits,
        retention=sections.retention,
        agent=sections.agent,
        directory=replace(
            routes.directory(sections.policies, languages), quiet_hours=quiet_hours, timezones=timezones
        ),
        channels=switched_on,
        subscriptions=tuple(routes.subscriptions(sections.notify, installed.event_types)),
        triggers=sections.triggers,
        secrets=secrets,
        job_secrets=JobSecrets(named, unset_named, worktree, secrets),
        unset=tuple(each for each in variables.unset if each.place[0] != "secrets"),
    )


@cache
def _file_model(*unused: str, **channels: Channel) -> type[Sections]:
    """Each installed connector adds a table of its own, and a key to every person.

    A table that is `unused` keeps only its name, which spares building the connector's models.
    """
    accounts: dict[str, Any] = {
        name: (channel.account | None, None) for name, channel in channels.items() if channel.account
    }
    tables: dict[str, Any] = {name: (channel.settings | None, None) for name, channel in channels.items()}
    tables |= dict.fromkeys(unused, (None, None))
    person = create_model("Person", __base__=PersonSettings, **accounts)
    tables["people"] = (GenericAlias(dict, (Name, person)), {})
    return create_model("ConfigFile", __base__=Sections, **tables)


def _require_all_but_secrets(unset: list[Unset], secrets: Collection[str]) -> None:
    """Only what uses a token needs it, but every command needs the store and the other settings."""
    for each in unset:
        is_secret = each.place[0] == "secrets" or any(each.stand_in in secret for secret in secrets)
        if each.place[0] == "store" or not is_secret:
            raise ConfigError(each.problem)


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
        yield from passwords_in(value.get_secret_value())
    elif isinstance(value, str) and len(value.split()) == 1:  # In a prompt, a URL is only an example.
        yield from passwords_in(value)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item)
    elif isinstance(value, BaseModel | dict):
        for item in dict(value).values():
            yield from _secrets_in(item)


def _unset_at(problem: ErrorDetails, unset: list[Unset]) -> str | None:
    """If it is a stand-in that was refused, the true fault is the variable."""
    if problem["type"] == "extra_forbidden" or isinstance(problem["input"], dict):
        return None
    return next((each.problem for each in unset if each.stand_in in str(problem["input"])), None)


def _explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    if problem["type"] != "extra_forbidden":
        return explain(problem)
    *parents, key = map(str, problem["loc"])
    for part in parents:
        if field := model.model_fields.get(part):
            model = next(_models_in(field.annotation))
    known = model.model_fields
    return explain(problem) + (suggestion(key, known) or f" (known here: {', '.join(known)})")


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
