"""The config that `sayso init` writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from gateway.config import Config
from gateway.util.errors import ConfigError, Invalid
from operator_api.app import config_from

_HEADING = """\
# Sayso's config. `sayso doctor` checks it. A running daemon picks up changes to people and policies.
# A string may name an environment variable, as in "${TELEGRAM_TOKEN}".
"""
_STRICT = "If true, after a no, no step starts until a later yes, unless it is marked --after-no."
_POLICY = """\
# With no policy, everyone is asked on all their channels, and one yes is enough.
# [policies.default]
# approvers = [{person}]
# timeout = "24h"
"""


@dataclass(frozen=True)
class Answers:
    person: str
    listen: str
    timezone: str | None = None
    strict: bool = True
    sandbox: str | None = None
    retention: str | None = None
    store_dir: str | None = None
    telegram_token: str | None = None
    telegram_api_url: str | None = None
    slack_bot_token: str | None = None
    slack_app_token: str | None = None
    slack_id: str | None = None
    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    api_key: str | None = None

    def as_toml(self) -> str:
        person = self.person.strip()
        agent = {
            "provider": self.provider,
            "model": self.model,
            "base_url": self.base_url,
            "api_key": self.api_key,
        }
        strict = tomlkit.item(self.strict).comment(_STRICT)
        tables = {
            "server": _given({"listen": self.listen}),
            "store": _given({"dir": self.store_dir}),
            "scheduler": {**_given({"timezone": self.timezone}), "strict": strict},
            "sandbox": _given({"mode": self.sandbox}),
            "retention": _given(dict.fromkeys(("runs", "asks", "events"), self.retention)),
            "telegram": _given({"token": self.telegram_token, "api_url": self.telegram_api_url}),
            "slack": _given({"bot_token": self.slack_bot_token, "app_token": self.slack_app_token}),
            "agent": _given(agent),
            "people": {person: _given({"slack": self.slack_id})},
        }
        body = tomlkit.dumps({name: table for name, table in tables.items() if table})
        return "\n".join([_HEADING, body, _POLICY.format(person=tomlkit.item(person).as_string())])

    def as_config(self, path: Path) -> Config:
        try:
            config = config_from(self.as_toml(), path)
            config.require()
            return config
        except ConfigError as error:
            raise Invalid(str(error).removeprefix(f"{path}: ")) from None


def write(answers: Answers, path: Path) -> Config:
    """Only a config that loads, and for its owner's eyes only."""
    config = answers.as_config(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.chmod(0o600)
        path.write_text(answers.as_toml(), "utf-8")
    except OSError as error:
        raise Invalid(f"cannot write {path}: {error.strerror}; choose another place with --config") from None
    return config


def _given(values: Mapping[str, str | None]) -> dict[str, str]:
    return {key: value.strip() for key, value in values.items() if value and value.strip()}
