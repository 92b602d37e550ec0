"""Telling the audit how the config differs from the one last seen, by this process or any other.

The store keeps an outline of that config: names in the clear, and a digest of whatever might be private.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

from pydantic import BaseModel

from gateway.access import audit
from gateway.config import Config
from gateway.delivery import state
from gateway.model.people import Policy
from gateway.store import Tx

READ_AT_THE_START = ("server", "store", "scheduler", "sandbox", "limits", "agent", "triggers")

Outline = dict[str, tuple[str, str]]
"""For each part of the config, what may be shown of it, and a digest of the rest."""

_OWNER, _NAME = "@audit", "config"


def record_reload(tx: Tx, config: Config, *, was_refused: bool, waiting: str) -> None:
    """`waiting` names the tables that take effect only with a restart."""
    changes = _news(tx, config) or (["it is valid again, and as it was"] if was_refused else [])
    if changes:
        changes += [f"a restart is needed for {waiting}"] if waiting else []
        audit.record(tx, audit.SAYSO, "config.reloaded", "config", "; ".join(changes))


def record_unseen(tx: Tx, config: Config) -> None:
    """What was changed while no daemon was watching."""
    if changes := _news(tx, config):
        audit.record(tx, audit.SAYSO, "config.changed", "config", "; ".join(changes))


def _news(tx: Tx, config: Config) -> list[str]:
    stored, new = state.recall(tx, _OWNER, _NAME), dict(_outline(config))
    old = {name: (shown, digest) for name, (shown, digest) in (stored or {}).items()}
    if old != new:
        state.remember(tx, _OWNER, _NAME, new)
    return [] if stored is None else list(_differences(old, new))


def _differences(old: Outline, new: Outline) -> Iterator[str]:
    for name in new | old:
        if name not in old or name not in new:
            shown = (new | old)[name][0]
            yield f"{'added' if name in new else 'removed'} {name}" + (f" ({shown})" if shown else "")
        elif old[name][0] != new[name][0]:
            yield f"changed {name} from ({old[name][0]}) to ({new[name][0]})"
        elif old[name] != new[name]:
            yield f"changed {name}"


def _outline(config: Config) -> Iterator[tuple[str, tuple[str, str]]]:
    def digest(value: object) -> str:
        text = config.secrets.redact(json.dumps(_plain(value), sort_keys=True, ensure_ascii=False))
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]

    directory = config.directory
    for person, accounts in directory.people.items():
        yield f"person {person}", (f"role: {directory.roles.get(person, 'none')}", "")
        for channel, account in accounts.items():
            yield f"the {channel} account of {person}", ("", digest(account))
    for person, language in directory.languages.items():
        yield f"the language of {person}", (language, "")
    for person, hours in directory.quiet_hours.items():
        yield f"the quiet hours of {person}", (str(hours), "")
    for name, members in directory.groups.items():
        yield f"group {name}", (", ".join(sorted(members)), "")
    for name, policy in directory.written.items():
        yield f"policy {name}", (_who_decides(policy), digest(policy))
    for name in config.job_secrets.names:
        yield f"secret {name}", ("", "")
    if config.retention.periods:
        yield "[retention]", (str(config.retention), "")
    yield "the notices", ("", digest(config.subscriptions))
    for name, table in (
        {name: getattr(config, name) for name in READ_AT_THE_START} | {**config.channels}
    ).items():
        if _plain(table) or name in config.channels:
            yield f"[{name}]", (f"mode: {config.sandbox.mode}" if name == "sandbox" else "", digest(table))


def _who_decides(policy: Policy) -> str:
    return f"{policy.quorum} of {', '.join(sorted(policy.approvers())) or 'nobody'}"


def _plain(value: Any) -> Any:
    """Without defaults, so that a version with more keys finds no change. A secret stays masked."""
    if isinstance(value, BaseModel):
        return {name: _plain(each) for name, each in value if name in value.model_fields_set}
    if is_dataclass(value):
        defaults = {
            each.name: each.default if each.default_factory is MISSING else each.default_factory()
            for each in fields(value)
        }
        return {name: _plain(each) for name, each in vars(value).items() if each != defaults.get(name, each)}
    if isinstance(value, Mapping):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return None if value is None else str(value)
