"""Jobs and runs as they are requested and shown."""

from datetime import datetime
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from gateway.fields import ANY_CASE, Duration, Filled, Input, Name, PageQuery, View
from scheduler.timing.schedule import Schedule, ScheduleRequest

MAX_COMMAND = 30_000  # At four bytes a character, still within what Linux allows for one argument.

JobStatus = Literal["proposed", "approved", "waiting_approval", "executing", "verified", "failed"]
RunEnd = Literal["verified", "failed", "skipped", "cancelled"]
RunStatus = Literal["waiting_approval", "queued", "running", "waiting_answer", "backoff", RunEnd]
EVENT_TYPES = (
    *(f"run.{status}" for status in get_args(RunStatus)),
    *(f"job.{what}" for what in (*get_args(JobStatus), "enabled", "disabled", "armed", "removed")),
)

Category = Annotated[Literal["ask", "bash"], ANY_CASE]
Permission = Annotated[Literal["allow", "ask", "deny"], ANY_CASE]
Prose = Annotated[Filled, Field(max_length=100_000)]


class Definition(Input):
    """What a job does, and within which limits."""

    command: Annotated[Filled, Field(max_length=MAX_COMMAND)] | None = None
    prompt: Prose | None = None
    file: Annotated[Filled, Field(max_length=1000)] | None = None
    system_prompt: Prose | None = None
    tool_permissions: dict[Category, Permission] = Field(default_factory=dict)
    require_approval: bool = False
    policy: Name | None = None
    retries: int = Field(3, ge=0, le=1000)
    backoff: Duration = 60
    timeout: Duration = Field(0, description="Working time for one attempt; 0 is no limit.")


class JobRequest(Definition):
    name: Name
    schedule: ScheduleRequest
    approval: Annotated[Literal["manual", "auto"], ANY_CASE] = "manual"

    @model_validator(mode="after")
    def _one_kind_of_work(self) -> Self:
        if bool(self.command) == bool(self.prompt or self.file):
            raise ValueError("give the job either a command, or a prompt and/or a file")
        if self.command and (self.system_prompt or self.tool_permissions):
            raise ValueError(
                "a system prompt and tool permissions are for agent jobs; drop them or the command"
            )
        return self


class Job(Definition):
    name: str
    status: JobStatus
    enabled: bool
    schedule: Schedule
    next_run_at: datetime | None
    armed_by: str | None = Field(description="Who has approved the next run ahead of time.")
    open_run: str | None
    verified_runs: int
    failed_runs: int
    last_run_at: datetime | None
    last_error: str | None
    created_at: datetime


class RunRequest(Input):
    retry: bool = True


class RunQuery(PageQuery):
    job: Name | None = None
    status: Annotated[RunStatus, ANY_CASE] | None = None


class Attempt(View):
    number: int
    status: Literal["running", RunEnd]
    output: str
    reason: str | None
    worked: float = Field(description="Seconds of work, without the time spent waiting for people.")
    started_at: datetime
    finished_at: datetime | None


class Step(View):
    name: str
    command: str
    exit_status: int | None
    started_at: datetime
    finished_at: datetime | None


class Run(View):
    id: str
    job: str
    status: RunStatus
    trigger: Literal["schedule", "manual"]
    session: str
    approved_by: str | None
    attempts: int
    history: list[Attempt]
    steps: list[Step]
    output: str
    reason: str | None
    due_at: datetime | None = Field(description="When a queued or backing-off run may start.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
