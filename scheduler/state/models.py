"""Jobs and runs as they are requested and shown."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue, model_validator

from gateway.store.events import WithOutput
from gateway.util.errors import Invalid
from gateway.util.fields import ANY_CASE, SHALLOW, Filled, Input, JsonObject, Name, PageQuery, View
from scheduler.state.definition import Definition
from scheduler.state.sessions import Entry
from scheduler.timing.schedule import Schedule, ScheduleRequest
from scheduler.timing.since import parse_since

DEFAULT_QUEUE = "default"
_REMOVED = "[removed when the run was pruned]"

JobStatus = Literal["proposed", "approved", "waiting_approval", "executing", "verified", "failed"]
RunEnd = Literal["verified", "failed", "skipped", "cancelled"]
RunStatus = Literal[
    "waiting_turn", "waiting_approval", "queued", "running", "waiting_answer", "backoff", RunEnd
]


class JobUpdate(Definition):
    """Only what is given changes, and null clears."""

    schedule: ScheduleRequest | None = None
    approve_model: bool = False
    propose: bool = Field(False, description="Ask the job's approvers to switch it on. It waits for that.")


class JobRequest(JobUpdate):
    name: Name
    schedule: ScheduleRequest
    approval: Annotated[Literal["manual", "auto"], ANY_CASE] = "manual"

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if self.propose and self.approval == "auto":
            raise ValueError("a job either proposes itself or is approved at once; choose one")
        return self


class Job(Definition):
    name: str
    status: JobStatus
    enabled: bool
    schedule: Schedule
    next_run_at: datetime | None
    armed_by: str | None = Field(description="Who has approved the next run ahead of time.")
    approved_model: str | None
    created_by: str | None
    author: str | None = Field(description="The token with scope `agent` that proposed it.")
    proposal_ask: str | None = Field(description="The open ask for switching it on.")
    open_run: str | None
    verified_runs: int
    failed_runs: int
    last_run_at: datetime | None
    last_error: str | None
    created_at: datetime


class RunRequest(Input):
    retry: bool = True
    verbose: bool = Field(False, description="Stream the model's text into the run's log.")
    params: JsonObject = Field(default_factory=dict, description="By name. A value may be given as text.")


class RetryRequest(Input):
    from_start: bool = Field(False, description="Replay nothing: run every step again.")


class RunUpdate(Input):
    note: Annotated[Filled, Field(max_length=2000)] | None = None
    phase: Annotated[Filled, Field(max_length=100)] | None = None
    summary: Annotated[Filled, Field(max_length=2000)] | None = None
    data: Annotated[dict[str, JsonValue], SHALLOW] = Field(
        default_factory=dict, description="Merged into `result_data`."
    )
    hold: bool = Field(False, description="Stay open when the work ends, until `finish` is reported.")
    finish: Annotated[Literal["verified", "failed"], ANY_CASE] | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_dump(exclude_defaults=True):
            raise ValueError("give a note, a phase, a summary, data, hold or finish")
        return self

    @staticmethod
    def fitting(data: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if len(json.dumps(data, ensure_ascii=False)) > 100_000:
            raise Invalid("a run's data can have at most 100,000 characters of JSON; put the rest in a file")
        return data


class Usage(View):
    requests: int
    input_tokens: int
    output_tokens: int


class RunQuery(PageQuery):
    job: Name | None = None
    before: Name | None = Field(None, description="Only runs older than the run with this id.")
    status: Annotated[RunStatus, ANY_CASE] | None = None
    since: Annotated[Filled, Field(max_length=100)] | None = Field(
        None, description="Only runs that were opened or ended since then: `12h`, `yesterday`, `2027-01-05`."
    )

    def in_zone(self, zone: str, now: datetime) -> Self:
        """With `since` as an instant. Without this, a date is read as UTC."""
        since = self.since and parse_since(self.since, ZoneInfo(zone), now).isoformat()
        return self.model_copy(update={"since": since})


class Attempt(View):
    number: int
    status: Literal["running", RunEnd]
    output: str
    reason: str | None
    worked: float = Field(description="Seconds of work, without the time spent waiting for people.")
    started_at: datetime
    finished_at: datetime | None


class CallResult(View):
    ending: Literal["done", "failed", "not_run"] | None = Field(None, description="Null if it is not known.")
    exit_status: int | None = Field(None, description="Of its command. Below 0, the signal that killed it.")


class Step(View):
    name: str
    command: str
    exit_status: int | None = Field(description="For an agent's tool call, go by `call` instead.")
    call: CallResult | None = Field(None, description="How it ended, if it is an agent's tool call.")
    running: bool = Field(False, description="If not, a step with no `finished_at` was cut off.")
    approval: str | None = Field(None, description="The ask whose yes was for this step alone.")
    after_no: bool = Field(False, description="It ran after a no, and was not marked as meant to.")
    ran_in: str | None = Field(None, description="The earlier run that executed it, if this is a retry.")
    started_at: datetime
    finished_at: datetime | None


class Predecessor(View):
    """The run whose end has started another."""

    job: str
    run: str
    status: RunEnd
    summary: str | None
    reason: str | None
    result_data: dict[str, JsonValue]


class Run(WithOutput):
    id: str
    job: str
    status: RunStatus
    trigger: Literal["schedule", "manual", "after", "import"]
    started_by: str | None = Field(
        None, description="A person, a token or a job, or else `schedule` or `import`."
    )
    params: dict[str, JsonValue] = Field(default_factory=dict)
    after: Predecessor | None = None
    retry_of: str | None = Field(None, description="The failed run that this one retries.")
    retried_as: str | None = Field(None, description="The run that retries this one.")
    session: str
    approved_by: str | None
    attempts: int
    history: list[Attempt]
    steps: list[Step]
    owner: str | None
    phase: str | None
    held_open: bool
    notes: list[Entry] = Field(description="The latest 20; the log has all.")
    result_data: dict[str, JsonValue]
    summary: str | None = Field(description="As reported, or else a line of the output.")
    usage: Usage
    output: str
    reason: str | None
    due_at: datetime | None = Field(description="When a queued or backing-off run may start.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @staticmethod
    def without_output(dumped: dict[str, Any]) -> dict[str, Any]:
        history = [each | {"output": each["output"] and _REMOVED} for each in dumped["history"]]
        return dumped | {"output": dumped["output"] and _REMOVED, "history": history}
