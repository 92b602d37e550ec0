"""Tools for jobs. Whatever the token may do, they approve nothing."""

from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import Field

from gateway.util.errors import Invalid
from operator_api.client.api import Refused
from operator_api.mcp.api import Api, Json, given, segment
from operator_api.mcp.arguments import At, Cron, Cursor, Interval, Zone
from operator_api.mcp.outcomes import outcome_of

_RECENT_RUNS = 5
_OF_A_LISTED_JOB = ("name", "status", "enabled", "schedule", "next_run_at", "last_run_at", "last_error")
_OF_A_LISTED_RUN = ("id", "status", "summary", "reason", "started_at", "finished_at")
_OF_A_RUN = (
    *_OF_A_LISTED_RUN,
    "job",
    "attempts",
    "output",
    "result_data",
    "phase",
    "approved_by",
    "params",
    "started_by",
)
_IF_THE_RUN_GOES_ON = ("lets_finish", "stops_retries", "starts_followers")
_PROPOSED = (
    "It does not run until a person approves it, and they have been asked. get_job shows their decision."
)

Name = Annotated[str, Field(description="The job's name: letters, digits, '_', '-' and '.'.")]
Command = Annotated[str, Field(description="A shell command, run on Sayso's machine in its worktree.")]
Prompt = Annotated[str, Field(description="A task for an agent, which cannot see this conversation.")]
EachRun = Annotated[bool | None, Field(description="Also ask a person before each run.")]
Covers = Annotated[
    list[str] | None, Field(description="Globs of files in its folder that each run's approval also covers.")
]
Retries = Annotated[int | None, Field(description="More attempts after a failure. A new job has 3.")]
Timeout = Annotated[str, Field(description="Working time for one attempt, such as 10m. 0 is no limit.")]
Backend = Annotated[
    Literal["claude-code", "codex"] | None, Field(description="For a prompt. Default: Sayso's own agent.")
]
Folder = Annotated[str, Field(description="Where runs start: a folder in Sayso's worktree.")]
Continuity = Annotated[
    Literal["fresh", "resume"] | None, Field(description="Whether a backend's session goes on between runs.")
]
Permissions = Annotated[
    dict[str, Literal["allow", "ask", "deny"]] | None,
    Field(description="For a prompt: what its agent may do, by category (read, list, edit, bash, web, mcp)."),
]
Manual = Annotated[bool, Field(description="No schedule: it runs only when someone starts it.")]
Declared = Annotated[
    dict[str, Json] | None,
    Field(
        description='Parameters by name, in JSON Schema: {"version": {"type": "string"}}. '
        'One with no default is required. A command reads it as "$SAYSO_PARAM_VERSION".'
    ),
]
Values = Annotated[Json | None, Field(description="Values for the job's parameters, by name.")]
Key = Annotated[str, Field(description="Any unique text. Repeating a call with it gives the same run.")]


class Jobs:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.tools: list[Callable[..., Any]] = [
            self.create_job,
            self.list_jobs,
            self.get_job,
            self.update_job,
            self.cancel_job,
            self.start_job,
            self.get_run,
        ]

    async def create_job(
        self,
        name: Name,
        command: Command = "",
        prompt: Prompt = "",
        at: At = "",
        cron: Cron = "",
        interval: Interval = "",
        timezone: Zone = "",
        require_approval: EachRun = None,
        retries: Retries = None,
        timeout: Timeout = "",
        tool_permissions: Permissions = None,
        backend: Backend = None,
        path: Folder = "",
        continuity: Continuity = None,
        covers: Covers = None,
        manual: Manual = False,
        params: Declared = None,
    ) -> Json:
        """Propose work that outlives this conversation. It runs only once a person has approved it.
        Give a command or a prompt. With none of at, cron, interval and manual, it runs once, on approval."""
        when = given(at=at, cron=cron, interval=interval, manual=manual or None) or {"at": "now"}
        fields = given(
            command=command,
            prompt=prompt,
            schedule=when | given(timezone=timezone),
            require_approval=require_approval,
            retries=retries,
            timeout=timeout,
            tool_permissions=tool_permissions,
            backend=backend,
            path=path,
            continuity=continuity,
            covers=covers,
            params=params,
        )
        try:
            return await self._propose("POST", "/v1/jobs", {"name": name, **fields})
        except Refused as refusal:
            if refusal.status != HTTPStatus.CONFLICT:
                raise
            raise Invalid(
                f"a job named {name!r} exists; if it is yours, use update_job, or else choose another name"
            ) from None

    async def update_job(
        self,
        name: Name,
        command: Command = "",
        prompt: Prompt = "",
        at: At = "",
        cron: Cron = "",
        interval: Interval = "",
        timezone: Zone = "",
        require_approval: EachRun = None,
        retries: Retries = None,
        timeout: Timeout = "",
        tool_permissions: Permissions = None,
        backend: Backend = None,
        path: Folder = "",
        continuity: Continuity = None,
        covers: Covers = None,
        manual: Manual = False,
        params: Declared = None,
    ) -> Json:
        """Change the fields that you give. The job stops running until a person approves it again.
        With no fields, this proposes a cancelled or rejected job anew; at="now" repeats a finished one."""
        fields = given(
            schedule=given(at=at, cron=cron, interval=interval, manual=manual or None, timezone=timezone),
            require_approval=require_approval,
            retries=retries,
            timeout=timeout,
            tool_permissions=tool_permissions,
            backend=backend,
            path=path,
            continuity=continuity,
            covers=covers,
            params=params,
        )
        work = {"command": command or None, "prompt": prompt or None} if command or prompt else {}
        return await self._propose("PATCH", _path(name), fields | work)

    async def list_jobs(self, cursor: Cursor = None) -> Json:
        """List your jobs, newest first."""
        page = await self._api.page("/v1/jobs", cursor=cursor)
        return page | {"items": [_only(_OF_A_LISTED_JOB, job) for job in page["items"]]}

    async def get_job(self, name: Name) -> Json:
        """Show a job, what people decided about it, and its latest runs with a line of each result."""
        job = await self._api.call("GET", _path(name))
        runs = await self._api.page("/v1/runs", job=job["name"], limit=_RECENT_RUNS)
        job["runs"] = [_only(_OF_A_LISTED_RUN, run) for run in runs["items"]]
        with suppress(Refused):  # An operator's own job has had no proposal.
            proposal = outcome_of(await self._api.call("GET", f"{_path(name)}/proposal"))
            job["proposal"] = proposal.model_dump(include={"status", "decided_by", "comment"})
        return given(**job)

    async def cancel_job(self, name: Name) -> Json:
        """Switch a job off, withdraw its proposal and end any run under way. Its results stay."""
        job = await self._api.call("POST", f"{_path(name)}/disable")
        effects = _effects(job, but=_IF_THE_RUN_GOES_ON)
        if job["open_run"]:
            with suppress(Refused):  # It may have ended by itself meanwhile.
                await self._api.call("POST", f"/v1/runs/{job['open_run']}/cancel")
                effects.append(f"The run under way is cancelled ({job['open_run']}).")
        return await self.get_job(name) | given(effects=effects or None)

    async def start_job(self, name: Name, params: Values = None, key: Key = "") -> Json:
        """Start a job that people have approved, if your token may. If each run needs a yes, it asks.
        This returns at once; get_run shows how the run goes."""
        headers = {"Idempotency-Key": quote(key.strip(), errors="replace")} if key.strip() else {}
        body = {"params": params or {}, "start_only": True}
        run = await self._api.call("POST", f"{_path(name)}/run", body, headers)
        return _only(_OF_A_RUN, run) | given(effects=_effects(run) or None)

    async def get_run(self, id: Annotated[str, Field(description="From get_job or start_job.")]) -> Json:
        """Read the result of a job's run: its status ("verified" is success), output and data."""
        return _only(_OF_A_RUN, await self._api.call("GET", f"/v1/runs/{segment(id)}"))

    async def _propose(self, method: str, path: str, fields: Json) -> Json:
        return given(**await self._api.call(method, path, fields | {"propose": True}), next=_PROPOSED)


def _path(name: str) -> str:
    return f"/v1/jobs/{segment(name)}"


def _effects(reply: Json, but: tuple[str, ...] = ()) -> list[str]:
    return [effect["text"] for effect in reply.get("effects", ()) if effect["kind"] not in but]


def _only(names: tuple[str, ...], record: Json) -> Json:
    return given(**{name: record[name] for name in names})
