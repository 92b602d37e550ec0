"""Routes for the steps that a run reports."""

from base64 import b64encode
from typing import Literal

from aiohttp import web
from pydantic import Base64Bytes, Field

from gateway.model.asks import Ask
from gateway.model.exits import EXIT_STATUS
from gateway.store import Store, blobs
from gateway.store.blobs import Sha256
from gateway.util.fields import Input, View
from operator_api.app import App
from operator_api.http import replay_time
from operator_api.http.callers import Call
from operator_api.http.routing import BYTES, Routes
from operator_api.http.runs import own_lease
from operator_api.responses.downloads import download
from scheduler.jobs.step_requests import Begun, Refused, Shells, StepName, StepStart, Unasked, Verdict
from scheduler.replay import captured_output, read_ahead
from scheduler.replay.lease import Lease
from scheduler.replay.ledger import Replay, StepResult
from scheduler.replay.replayed_output import ReplayedOutput

routes = Routes()


class StepEnd(Input):
    name: StepName
    exit_status: int = Field(ge=0, le=255)
    output: Base64Bytes = b""
    output_sha256: Sha256 | None = Field(None, description="In place of `output`: a file from `/v1/files`.")
    truncated: bool = False
    parked: bool = Field(False, description="Something inside it was told to wait, so it has not ended.")


class FinishedStep(View):
    name: str
    command: str
    folder: str | None
    output: str = Field(description="Base64.")


class ReplayedStep(Input):
    name: StepName
    shells: Shells = Field([])


class ReplayedSteps(Input):
    steps: list[ReplayedStep] = Field(max_length=1000, description="In the order in which they were met.")


class StepVerdict(View):
    action: Literal["run", "replay", "held", "wait", "stop", "refused", "new", "taken", "done"] = Field(
        description="Only `run` allows the side effect. `stop` is `wait` for a script that should be ended. "
        "After `held`, call `steps/wait`."
    )
    exit_status: int | None = None
    output: str = Field("", description="Base64.")
    output_sha256: str | None = Field(None, description="In place of `output`: fetch it from `outputs`.")
    truncated: bool = False
    same_command: bool = True
    repeated: bool = Field(False, description="The script has met this step before, since it last started.")
    reason: str | None = Field(None, description="Why it is refused, or a warning about its replay.")
    ask: Ask | None = Field(None, description="The approval on which it runs, or for which it is refused.")


@routes("POST", "/v1/runs/{id}/steps/begin", "run")
async def begin_step(call: Call, id: str, body: StepStart) -> StepVerdict:
    """Before a side effect: learn whether to run it, replay its result, leave it out, or exit and wait."""
    lease = own_lease(call, id)
    verdict = await call.app.store.write(call.app.steps.begin, lease, body)
    await _time_the_replay(call.app, lease, body.name, verdict)
    recorder = call.app.recorders.get(lease.tag)
    if isinstance(verdict, Replay):
        if recorder and body.prints_to_log:
            recorder.leave_out(await _as_printed(call.app.store, lease.run_id, body.name, verdict.result))
        result = vars(verdict.result) | {"output": b64encode(verdict.result.output).decode()}
        return StepVerdict(
            action="replay",
            same_command=verdict.same_command,
            repeated=verdict.repeated,
            reason=verdict.warning,
            **result,
        )
    if isinstance(verdict, Refused):
        status = EXIT_STATUS[verdict.ask.status]
        return StepVerdict(action="refused", exit_status=status, reason=verdict.reason, ask=verdict.ask)
    if isinstance(verdict, Begun):
        if recorder:
            recorder.step_began(body.name)
        return StepVerdict(action="run", ask=verdict.approval)
    return StepVerdict(action=verdict)


async def _time_the_replay(app: App, lease: Lease, name: str, verdict: Verdict) -> None:
    if isinstance(verdict, Replay | Refused) or (isinstance(verdict, Begun) and verdict.approval):
        await replay_time.note_replay(app, lease, name)
    if isinstance(verdict, Begun):
        await replay_time.note_step(app, lease, name)
    elif verdict in ("held", "wait"):
        replay_time.note_news(app, lease)


async def _as_printed(store: Store, run_id: str, name: str, result: StepResult) -> ReplayedOutput:
    if not result.output_sha256:
        return ReplayedOutput(name, result.output, len(result.output))
    blob = await store.read(blobs.held_by, run_id, result.output_sha256)
    return ReplayedOutput(name, await store.read(blobs.start, blob, blobs.MIB), blob.size)


@routes("GET", "/v1/runs/{id}/steps/finished", "run")
async def list_finished_steps(call: Call, id: str) -> list[FinishedStep]:
    """Steps that may be replayed with no `begin`, if their command and folder are the same."""
    found = await call.app.store.read(read_ahead.finished_steps, own_lease(call, id), call.app.config.secrets)
    return [
        FinishedStep(
            name=step.name, command=step.command, folder=step.folder, output=b64encode(output).decode()
        )
        for step, output in found
    ]


@routes("POST", "/v1/runs/{id}/steps/replayed", "run")
async def report_replayed(call: Call, id: str, body: ReplayedSteps) -> StepVerdict:
    """Say which of the finished steps have been replayed. Do so before the next ask or step."""
    replayed = {step.name: step.shells for step in body.steps}
    lease = own_lease(call, id)
    for name in (await call.app.store.write_with_retry(read_ahead.note_replayed, lease, replayed))[-1:]:
        await replay_time.note_replay(call.app, lease, name)
    return StepVerdict(action="done")


@routes("POST", "/v1/runs/{id}/steps/finish", "run")
async def finish_step(call: Call, id: str, body: StepEnd) -> StepVerdict:
    """After a side effect: record its result."""
    app, result = call.app, StepResult(body.exit_status, body.output, body.truncated, body.output_sha256)
    lease = own_lease(call, id)
    then = await app.store.write_with_retry(app.steps.finish, lease, body.name, result, parked=body.parked)
    replay_time.note_news(app, lease)
    if recorder := app.recorders.get(lease.tag):
        if body.exit_status and then == "done":
            secrets = app.config.secrets
            recorder.remark(
                await app.store.read(captured_output.for_the_log, lease, body.name, result, secrets)
            )
        recorder.step_ended(body.name)
    return StepVerdict(action=then)


@routes("POST", "/v1/runs/{id}/steps/unasked", "run")
async def report_unasked(call: Call, id: str, body: Unasked) -> StepVerdict:
    """An approval could not be asked for. For the steps that follow, that counts as a no."""
    await call.app.store.write_with_retry(call.app.steps.count_as_a_no, own_lease(call, id), body)
    return StepVerdict(action="done")


@routes("GET", "/v1/runs/{id}/outputs/{sha256}", "run", media_type=BYTES)
async def get_step_output(call: Call, id: str, sha256: str) -> web.StreamResponse:
    """A step's large output, for its replay."""
    blob = await call.app.store.read(blobs.held_by, own_lease(call, id).run_id, sha256)
    return download(call.app.store, blob, "output")
