"""Routes for runs, and for the steps that a run reports."""

from base64 import b64encode
from typing import Annotated, Literal

from pydantic import Base64Bytes, Field

from gateway.errors import NotAllowed
from gateway.fields import Filled, Input, Page, PageQuery, Text, View
from operator_api.http.callers import Call
from operator_api.http.routing import Routes
from scheduler import sessions, views
from scheduler.ledger import Replay, StepResult
from scheduler.models import MAX_COMMAND, Run, RunQuery, RunUpdate
from scheduler.sessions import Entry
from scheduler.stretch import Stretch

routes = Routes()

StepName = Annotated[Filled, Field(max_length=1000)]


class StepStart(Input):
    name: StepName
    command: Annotated[Text, Field(max_length=MAX_COMMAND)]


class StepEnd(Input):
    name: StepName
    exit_status: int = Field(ge=0, le=255)
    output: Base64Bytes = b""
    truncated: bool = False


class StepVerdict(View):
    action: Literal["run", "replay", "wait", "done"]
    exit_status: int | None = None
    output: str = Field("", description="Base64.")
    truncated: bool = False
    same_command: bool = True


@routes("GET", "/v1/runs", "admin", "agent")
async def list_runs(call: Call, query: RunQuery) -> Page[Run]:
    """List runs, newest first."""
    return await call.app.store.read(views.run_page, query, call.caller.author)


@routes("GET", "/v1/runs/{id}", "admin", "agent")
async def get_run(call: Call, id: str) -> Run:
    """Show a run with its attempts and steps."""
    return await call.app.store.read(views.get_run, id, call.caller.author)


@routes("PATCH", "/v1/runs/{id}", "admin", "run")
async def update_run(call: Call, id: str, body: RunUpdate) -> Run:
    """Record progress and results, hold the run open, or end one that is held open."""
    if call.caller.stretch:
        return await call.app.store.write(call.app.progress.report, own_stretch(call, id), body)
    return await call.app.store.write(call.app.progress.update, id, body)


@routes("GET", "/v1/runs/{id}/logs", "admin", "agent")
async def get_logs(call: Call, id: str, query: PageQuery) -> Page[Entry]:
    """A run's log, oldest first. While the run is open there is always a next page to poll."""
    run = await call.app.store.read(views.run_row, id, call.caller.author)
    entries = await call.app.store.read(sessions.entries_of_run, run.id, query.cursor or 0, query.limit)
    more = len(entries) == query.limit or run.finished_at is None
    return Page(items=entries, next=str(entries[-1].seq if entries else query.cursor or 0) if more else None)


@routes("POST", "/v1/runs/{id}/cancel", "admin", "agent")
async def cancel_run(call: Call, id: str) -> Run:
    """End a run and its processes, and withdraw its asks."""
    run = await call.app.store.read(views.run_row, id, call.caller.author)
    return await call.app.store.write(call.app.runs.cancel, run.id, call.caller.actor)


@routes("POST", "/v1/runs/{id}/steps/begin", "run")
async def begin_step(call: Call, id: str, body: StepStart) -> StepVerdict:
    """Before a side effect: learn whether to run it, replay its result, or exit and wait."""
    app = call.app
    command = app.config.secrets.redact(body.command)
    verdict = await app.store.write(app.ledger.begin_step, own_stretch(call, id), body.name, command)
    if not isinstance(verdict, Replay):
        return StepVerdict(action=verdict)
    result = vars(verdict.result) | {"output": b64encode(verdict.result.output).decode()}
    return StepVerdict(action="replay", same_command=verdict.same_command, **result)


@routes("POST", "/v1/runs/{id}/steps/finish", "run")
async def finish_step(call: Call, id: str, body: StepEnd) -> StepVerdict:
    """After a side effect: record its result."""
    app = call.app
    text = body.output.decode("latin-1")  # Any bytes survive this.
    result = StepResult(body.exit_status, app.config.secrets.redact(text).encode("latin-1"), body.truncated)
    stretch = own_stretch(call, id)
    return StepVerdict(
        action=await app.store.write_eventually(app.ledger.finish_step, stretch, body.name, result)
    )


def own_stretch(call: Call, run_id: str) -> Stretch:
    if call.caller.stretch is None or call.caller.stretch.run_id != run_id:
        raise NotAllowed("a run's token reports only about that run")
    return call.caller.stretch
