"""What a config file may hold."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, field_validator

from gateway.config.agents import AgentSettings
from gateway.config.job_secrets import JobSecrets, SecretName, SecretSource
from gateway.config.limits import Limits
from gateway.config.retention import Retention
from gateway.config.sandbox import SandboxSettings
from gateway.config.triggers import Trigger
from gateway.config.variables import Unset
from gateway.model import languages
from gateway.model.people import Directory, Role, Subscription
from gateway.model.quiet_hours import parse_range
from gateway.util.errors import ConfigError
from gateway.util.fields import ANY_CASE, Duration, Filled, Input, Name, NameOrGroup, OneOrMore, WebAddress
from gateway.util.secrets import Secrets
from gateway.util.zones import ZoneName

DEFAULT_DATA = ".sayso"
RESULTS = ("run.verified", "run.failed")


class ServerSettings(Input):
    listen: str = "127.0.0.1:8787"
    public_url: WebAddress | None = None

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, listen: str) -> str:
        match = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", listen.strip())
        if not match or int(match[1]) > 65535:
            raise ValueError(f'{listen!r} is not HOST:PORT; write for example "127.0.0.1:8787"')
        return listen.strip()


class StoreSettings(Input):
    dir: Filled | None = None
    url: SecretStr | None = None
    worker_timeout: Annotated[Duration, Field(ge=1, le=3600)] = 20

    def folder(self, worktree: Path) -> Path:
        return worktree / (self.dir or DEFAULT_DATA)

    @field_validator("dir")
    @classmethod
    def _a_folder_of_its_own(cls, written: str, info: ValidationInfo) -> str:
        if written.startswith("$"):
            raise ValueError("write an environment variable as ${NAME}, with the braces")
        try:
            expanded = Path(written).expanduser()
        except RuntimeError:
            raise ValueError(f"there is no such user as in {written!r}; write the whole path") from None
        worktree = Path((info.context or {}).get("worktree", "")).resolve()
        folder = os.path.realpath(worktree / expanded)
        if worktree.is_relative_to(folder):
            raise ValueError(
                f"{folder} holds the config and what jobs work on; give the data a folder of its own"
            )
        return folder

    @field_validator("url")
    @classmethod
    def _postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        match = re.fullmatch(
            r"postgres(?:ql)?(?:\+\w+)?://(.*)", url.get_secret_value().strip(), re.IGNORECASE
        )
        if not match:
            raise ValueError('write "postgresql://USER:PASSWORD@HOST/DATABASE", or leave it out for SQLite')
        if re.match(r"[^@/]*[@/][^?]*@", match[1]):  # A part of the password would be taken for the host.
            raise ValueError("percent-encode the password: write %40 for @, and %2F for /")
        return SecretStr(f"postgresql://{match[1]}")


class SchedulerSettings(Input):
    concurrency: int = Field(8, ge=1, le=1000)
    timezone: ZoneName = "UTC"
    max_backoff: Duration = 3600
    shutdown_grace: Duration = 5
    owner: NameOrGroup | None = None
    keep_runs: int | None = Field(None, ge=1, le=10**9)
    strict: bool = False


class PersonSettings(Input):
    """Each installed connector adds a key for the person's account."""

    language: Annotated[str, AfterValidator(languages.code_of)] | None = None
    role: Annotated[Role, ANY_CASE] | None = None
    quiet_hours: Annotated[tuple[time, time], BeforeValidator(parse_range)] | None = None
    timezone: ZoneName | None = None


class Escalation(Input):
    after: Duration
    approvers: list[NameOrGroup] = Field(min_length=1)
    channels: list[Filled] | None = None


class PolicySettings(Input):
    approvers: list[NameOrGroup] | None = Field(None, min_length=1)
    one_from_each: list[NameOrGroup] | None = Field(None, min_length=1)
    channels: list[Filled] | None = None
    fallback: bool = False
    quorum: int | None = Field(None, ge=1)
    requester_may_approve: bool = True
    timeout: Duration | None = None
    remind: Duration | None = None
    escalate: list[Escalation] = Field(default_factory=list)
    grant_lifetime: Duration = 30 * 86400

    @field_validator("remind")
    @classmethod
    def _not_a_flood(cls, seconds: float | None) -> float | None:
        if seconds and seconds < 1:
            raise ValueError('is less than a second; write for example "4h"')
        return seconds


class NotifySettings(Input):
    on: OneOrMore = Field([*RESULTS, "run.skipped", "run.cancelled"])
    to: OneOrMore
    jobs: OneOrMore | None = None
    when: Annotated[Literal["always", "changed"], ANY_CASE] = "always"


class Sections(Input):
    """The tables that exist whichever connectors are installed."""

    server: ServerSettings = ServerSettings()
    store: StoreSettings = StoreSettings()
    scheduler: SchedulerSettings = SchedulerSettings()
    sandbox: SandboxSettings = SandboxSettings()
    limits: Limits = Limits()
    retention: Retention = Retention()
    agent: AgentSettings | None = None
    groups: dict[Name, list[NameOrGroup]] = Field(default_factory=dict)
    policies: dict[Name, PolicySettings] = Field(default_factory=dict)
    notify: list[NotifySettings] = Field(default_factory=list)
    secrets: dict[SecretName, SecretSource] = Field(default_factory=dict)
    triggers: dict[Name, Trigger] = Field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    path: Path | None
    worktree: Path
    server: ServerSettings
    store: StoreSettings
    scheduler: SchedulerSettings
    sandbox: SandboxSettings
    limits: Limits
    retention: Retention
    agent: AgentSettings | None
    directory: Directory
    channels: Mapping[str, Any]
    """The settings of each channel that is switched on."""
    subscriptions: tuple[Subscription, ...]
    triggers: Mapping[str, Trigger]
    secrets: Secrets = field(compare=False)
    job_secrets: JobSecrets = field(compare=False)
    unset: tuple[Unset, ...]
    """Tokens and passwords that have a stand-in for a value. What uses one calls `require` first."""

    @property
    def data(self) -> Path:
        return self.store.folder(self.worktree)

    def lacks(self, *tables: str) -> list[str]:
        """What is missing from these tables, or from any."""
        return [each.problem for each in self.unset if not tables or each.place[0] in tables]

    def require(self, *tables: str) -> None:
        if problems := self.lacks(*tables):
            raise ConfigError(f"{self.path}: {'. '.join(problems)}")
