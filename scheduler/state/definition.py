"""What a job does. Each field is declared here once; what is checked, allowed and shown follows from that."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from gateway.config.agents import LooseName, Permissions
from gateway.config.sandbox import SandboxMode
from gateway.util.durations import format_duration
from gateway.util.errors import Invalid
from gateway.util.fields import ANY_CASE, Duration, Filled, Input, Name, NameOrGroup, Text
from gateway.util.text import one_line
from scheduler.state import parameters

MAX_COMMAND = 30_000  # At four bytes a character, still within what Linux allows for one argument.

Work = Literal["command", "agent", "backend"]
"""`agent` is Sayso's own, and `backend` is Claude Code or Codex."""


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, list | tuple):
        return ", ".join(value)
    return f"{value:,}" if isinstance(value, int) else value or ""


@dataclass(frozen=True)
class About:
    label: str
    applies_to: tuple[Work, ...] = ("command", "agent", "backend")
    agents_may_set: bool = False
    """Whether a token with scope `agent` may propose it. A new field is closed until someone has thought."""
    why_not: str = "leave that to an operator"
    as_text: Callable[[Any], str] = _as_text


def _glob(pattern: str) -> str:
    if any("**" in part and part != "**" for part in pattern.split("/")):
        raise ValueError(f"in {pattern!r}, ** must stand alone between slashes, as in src/**/*.py")
    return pattern


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,127}", name := name.strip()):
        raise ValueError(
            f"{one_line(name, 70)!r} cannot name a variable; use A-Z, 0-9 and '_', with no digit first"
        )
    if name.upper().startswith("SAYSO_"):
        raise ValueError(f"{name} starts with SAYSO_, which is kept for Sayso's own variables; rename it")
    return name


def _assignments(env: Mapping[str, str]) -> str:
    """Quoted, so that no value can pose as another line of what is approved."""
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in env.items())


Variable = Annotated[str, AfterValidator(_variable)]
Backend = Annotated[Literal["claude-code", "codex"], ANY_CASE]
Continuity = Annotated[Literal["fresh", "resume"], ANY_CASE]
_Command = Annotated[Filled, Field(max_length=MAX_COMMAND)]
_Prose = Annotated[Filled, Field(max_length=100_000)]
_Path = Annotated[Filled, Field(max_length=1000)]
_Glob = Annotated[_Path, AfterValidator(_glob)]
_Model = Annotated[Filled, Field(max_length=200)]

_FOR_AN_ADMIN = "only an admin says who may see and operate a job"
_ANY_AGENT: tuple[Work, ...] = ("agent", "backend")
_MISPLACED: dict[Work, str] = {
    "command": "only for agent jobs; drop that or the command",
    "backend": "only for Sayso's own agent; drop that or the backend",
    "agent": "only for a job with a backend; Sayso's own agent takes a session",
}


# Stored approvals are bound to a digest of these in this order, so never reorder them or change a default.
class Definition(Input):
    """What a job does, and within which limits."""

    command: Annotated[_Command | None, About("Command", agents_may_set=True)] = None
    prompt: Annotated[_Prose | None, About("Prompt", agents_may_set=True)] = None
    file: Annotated[
        _Path | None,
        About("Task file", why_not="a task file can change after the yes, so put the task in `prompt`"),
    ] = None
    path: Annotated[_Path | None, About("Folder", agents_may_set=True)] = Field(
        None, description="The folder in which runs start. The default is the worktree."
    )
    backend: Annotated[Backend | None, About("Backend", _ANY_AGENT, agents_may_set=True)] = Field(
        None, description="The program that does the work, if not Sayso's agent."
    )
    continuity: Annotated[Continuity | None, About("Continuity", ("backend",), agents_may_set=True)] = Field(
        None,
        description="Whether a backend's session goes on from run to run. By default, if the job recurs.",
    )
    system_prompt: Annotated[_Prose | None, About("System prompt", _ANY_AGENT, agents_may_set=True)] = None
    type: Annotated[LooseName | None, About("Type", _ANY_AGENT, agents_may_set=True)] = None
    mode: Annotated[LooseName | None, About("Mode", _ANY_AGENT, agents_may_set=True)] = None
    provider: Annotated[LooseName | None, About("Provider", ("agent",), agents_may_set=True)] = None
    model: Annotated[_Model | None, About("Model", _ANY_AGENT, agents_may_set=True)] = None
    tool_permissions: Annotated[Permissions, About("Tools", _ANY_AGENT, agents_may_set=True)] = Field(
        default_factory=dict
    )
    tools_deny: Annotated[list[Name], About("Denied tools", _ANY_AGENT, agents_may_set=True)] = Field(
        default_factory=list, max_length=200
    )
    max_requests: Annotated[int | None, About("Max requests", ("agent",), agents_may_set=True)] = Field(
        None, ge=1, le=10**6
    )
    max_tokens: Annotated[int | None, About("Max tokens", ("agent",), agents_may_set=True)] = Field(
        None, ge=1, le=10**12
    )
    session: Annotated[
        Name | None, About("Session", ("command", "agent"), why_not="it could read another job's history")
    ] = None
    owner: Annotated[Name | None, About("Owner", agents_may_set=True)] = None
    require_approval: Annotated[
        bool, About("Approval", agents_may_set=True, as_text=lambda on: "for each run" if on else "")
    ] = False
    covers: Annotated[list[_Glob], About("Covers", agents_may_set=True)] = Field(
        default_factory=list,
        max_length=50,
        description="Files that a run's approval also covers, as globs from the job's folder.",
    )
    policy: Annotated[Name | None, About("Policy", why_not="it would choose its own approvers")] = None
    queue: Annotated[Annotated[Name, ANY_CASE] | None, About("Queue")] = Field(
        None, description="In a cluster: which workers run it."
    )
    retries: Annotated[int, About("Retries", agents_may_set=True, as_text=str)] = Field(3, ge=0, le=1000)
    backoff: Annotated[Duration, About("Backoff", agents_may_set=True, as_text=format_duration)] = 60
    timeout: Annotated[
        Duration,
        About("Timeout", agents_may_set=True, as_text=lambda limit: format_duration(limit) if limit else ""),
    ] = Field(0, description="Working time for one attempt; 0 is no limit.")
    params: Annotated[
        parameters.Parameters, About("Parameters", agents_may_set=True, as_text=parameters.describe)
    ] = Field(
        default_factory=dict,
        description="By name, in JSON Schema's keywords. One with no default is required.",
    )
    env: Annotated[
        dict[Variable, Annotated[Text, Field(max_length=MAX_COMMAND)]],
        About("Environment", as_text=_assignments),
    ] = Field(default_factory=dict, max_length=100)
    secrets: Annotated[list[Variable], About("Secrets", why_not="only an operator hands out secrets")] = (
        Field(default_factory=list, max_length=100, description="Names under [secrets] in the config.")
    )
    sandbox: Annotated[SandboxMode | None, About("Sandbox", why_not="it could lower its own sandbox")] = (
        Field(None, description="The default is the config's mode.")
    )
    writable: Annotated[list[_Path], About("Writable", why_not="it could widen its own sandbox")] = Field(
        default_factory=list,
        max_length=50,
        description="Under `confine`: more folders that runs may write to, from the job's folder.",
    )
    network: Annotated[bool, About("Network", as_text=lambda on: "" if on else "only Sayso's API")] = Field(
        True, description="False cuts it off, all but Sayso's API. That needs a sandbox."
    )
    viewers: Annotated[list[NameOrGroup], About("Viewers", why_not=_FOR_AN_ADMIN)] = Field(
        default_factory=list,
        max_length=100,
        description="People and @groups. If any are given, only they, its operators and admins see the job.",
    )
    operators: Annotated[list[NameOrGroup], About("Operators", why_not=_FOR_AN_ADMIN)] = Field(
        default_factory=list,
        max_length=100,
        description="People and @groups. If any are given, only they and admins operate the job.",
    )

    def check_kind_of_work(self) -> None:
        if bool(self.command) == bool(self.prompt or self.file):
            raise Invalid("give the job either a command, or a prompt and/or a file")
        work: Work = "command" if self.command else "backend" if self.backend else "agent"
        given = self.model_dump(exclude_defaults=True)
        misplaced = [name for name in FIELDS if name in given and work not in FIELDS[name].applies_to]
        if misplaced:
            needs_a_backend = "agent" not in FIELDS[misplaced[0]].applies_to
            raise Invalid(f"{', '.join(misplaced)}: {_MISPLACED['agent' if needs_a_backend else work]}")

    def labelled(self, **instead: object) -> dict[str, str]:
        """Each field that has a value, as text by its label. `instead` replaces values; None hides one."""
        values = {name: getattr(self, name) for name in ("backend", *FIELDS)} | instead
        texts = {
            FIELDS[name].label: FIELDS[name].as_text(value)
            for name, value in values.items()
            if value is not None
        }
        return {label: text for label, text in texts.items() if text}


def _about(name: str) -> About:
    (about,) = (each for each in Definition.model_fields[name].metadata if isinstance(each, About))
    return about


FIELDS = {name: _about(name) for name in Definition.model_fields}


def is_for_an_agent(plan: dict[str, Any] | None) -> bool:
    """Of a run's stored plan. A run that has not started has none."""
    return bool(plan and not plan["definition"]["command"])
