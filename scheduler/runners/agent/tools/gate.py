"""What every tool goes through: permission, and the ledger, by which a repeat gives the first result."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic_ai import CallDeferred, RunContext, ToolFailed

from gateway.asks.grants import Grant
from gateway.config.agents import Category
from gateway.model.ask_requests import AskRequest
from gateway.model.asks import Ask
from gateway.store import Tx
from gateway.util.errors import Invalid
from gateway.util.fields import validated
from gateway.util.text import clip, listed
from scheduler.replay import tool_approvals
from scheduler.replay.calls import Ending
from scheduler.replay.ledger import StepResult
from scheduler.replay.purpose import Purpose
from scheduler.replay.tool_approvals import ToolCall
from scheduler.runners.agent import transcript
from scheduler.runners.agent.calls import (
    Call,
    NotRun,
    Result,
    call_name,
    current_call,
    responses_in,
    result_of,
)
from scheduler.runners.agent.turn import Turn
from scheduler.state.definition import MAX_COMMAND

LONGEST_RESULT = 50_000

Reason = Annotated[
    str | None,
    Field(
        description="Always give it: one sentence on why the task needs this, for whoever has to approve it."
    ),
]
"""A tool only declares this argument. `permit` takes it from the call."""

_REFUSED = 256  # No process has this exit status.
_LOST = "This call was interrupted. A person said to treat it as done; its result is lost."
_preface = ContextVar("preface", default="")
"""What `permit` has to tell the model, ahead of the call's result or error."""
_approved: ContextVar[ToolCall | None] = ContextVar("approved", default=None)
"""The call for which `permit` found a yes, to be checked again as it starts."""


async def closed_ask(run: RunContext[Turn], **fields: object) -> Ask:
    """Parks the run while the ask is open. If its text has changed since, it is asked anew."""
    context = run.deps.context
    try:
        request = Purpose.of(context.lease.plan, context.config.secrets).added_to(
            validated(AskRequest, fields)
        )
        key = f"{call_name(run)}:{request.digest()}"
        asked = await context.store.write_with_retry(context.ledger.ask, context.lease, key, request)
    except Invalid as error:
        raise NotRun(f"Nobody was asked. {error}") from None
    if asked.status == "pending":
        raise CallDeferred
    return asked


async def permit(run: RunContext[Turn], category: Category, call: ToolCall) -> dict[str, Any]:
    """The call's editable arguments, as they were approved."""
    context, unedited = run.deps.context, call.arguments or {}
    if run.deps.profile.permissions[category] == "allow" and not call.exceptional:
        await audit(run, "allowed", starts=True)
        return unedited
    call = replace(
        call, purpose=Purpose.of(context.lease.plan, context.config.secrets, _reason(run, category))
    )
    try:
        verdict = await context.store.write_with_retry(
            tool_approvals.seek, context.asks, context.ledger, context.lease, call_name(run), call
        )
    except Invalid as error:
        raise NotRun(f"Nobody was asked. {error}") from None
    if isinstance(verdict, Grant):
        await audit(
            run,
            f"allowed by a grant from {listed(verdict.approved_by)}",
            grant=verdict.id,
            given_in=verdict.ask_id,
            starts=True,
        )
        return unedited
    if verdict.status == "pending":
        raise CallDeferred
    await audit(run, verdict.summary, ask=verdict.id, starts=verdict.status == "approved")
    if verdict.status != "approved":
        raise NotRun(f"Not run: the approval was {verdict.summary}")
    _approved.set(call)
    if not verdict.edited_by:
        return unedited
    _preface.set(f"{tool_approvals.edit_notice(verdict)}\n\nIts result:\n")
    return verdict.arguments or {}


def _reason(run: RunContext[Turn], category: Category) -> str | None:
    """The call's `reason`, or else the text that came with it. An MCP tool may mean anything by that name."""
    response = responses_in(run.messages)[-1]
    call = next(each for each in response.tool_calls if each.tool_call_id == run.tool_call_id)
    given = None if category == "mcp" else call.args_as_dict().get("reason")
    return (given or "").strip() or response.text


def text_schema(name: str, **rules: object) -> dict[str, Any]:
    """For a call with one editable argument."""
    return {"properties": {name: {"type": "string", **rules}}, "additionalProperties": False}


async def audit(run: RunContext[Turn], decision: str, **detail: str | bool) -> None:
    name = call_name(run)
    key = f"{name}:permission:{detail.get('ask')}"
    await run.deps.context.recorder.record(
        "permission", decision, agent=run.deps.name, key=key, tool=run.tool_name, call=name, **detail
    )


async def recorded(run: RunContext[Turn], work: Callable[[], Awaitable[str | Result]]) -> str:
    """What `work` gave or refused the first time. The world may have changed, but the history must not."""
    context, call = run.deps.context, current_call(run)
    step = await context.store.read_with_retry(context.ledger.result_of, context.lease, call.name)
    if step is None:
        step = await _first_time(run.deps, call, work)
    else:  # Unless 0.1.0 or an earlier run made it, or it was cut off, the session has its result already.
        ending: Ending | None = "failed" if step.exit_status else None
        await context.store.write_with_retry(
            transcript.record_result, run.deps, call, Result(_told(step), ending)
        )
    if step.exit_status == _REFUSED:
        raise ToolFailed(_told(step))
    return _told(step)


def _told(step: StepResult) -> str:
    return _LOST if step.truncated else step.output.decode()


async def _first_time(turn: Turn, call: Call, work: Callable[[], Awaitable[str | Result]]) -> StepResult:
    _preface.set("")
    _approved.set(None)
    try:
        given = await work()
        status, result = 0, Result(given) if isinstance(given, str) else given
    except ToolFailed as refusal:
        status, result = _REFUSED, result_of(refusal)
    secrets = turn.context.config.secrets
    text = secrets.storable(_preface.get() + _shortened(secrets.redact(result.text)))  # A cut may split one.
    step = StepResult(status, text.encode())
    if (
        await turn.context.store.write_with_retry(_finish, turn, call, step, replace(result, text=text))
        == "wait"
    ):
        raise CallDeferred  # A command has itself called `sayso ask`.
    return step


async def begin_side_effect(run: RunContext[Turn], description: str) -> None:
    """Inside `recorded`. If the call is cut off after this, a person is asked before it runs again."""
    context, name = run.deps.context, call_name(run)
    shown = clip(context.config.secrets.storable(description), MAX_COMMAND)
    approved = _approved.get()

    def begin(tx: Tx) -> object:
        if approved:  # If its yes has become void, this asks again, and the step waits.
            tool_approvals.seek(tx, context.asks, context.ledger, context.lease, name, approved)
        return context.ledger.begin_step(tx, context.lease, name, shown)

    if await context.store.write_with_retry(begin) == "wait":
        raise CallDeferred


def _finish(tx: Tx, turn: Turn, call: Call, step: StepResult, result: Result) -> Literal["done", "wait"]:
    """In one transaction, so that no crash or cancelling leaves a finished call without its result."""
    ledger, lease, name = turn.context.ledger, turn.context.lease, call.name
    if not ledger.is_under_way(tx, lease, name) and ledger.begin_step(tx, lease, name, call.tool) == "wait":
        return "wait"
    then = ledger.finish_step(tx, lease, name, step)
    if then == "done":
        transcript.record_result(tx, turn, call, result)
    return then


def _shortened(text: str) -> str:
    left_out = len(text) - LONGEST_RESULT
    return f"{text[:LONGEST_RESULT]}\n[{left_out:,} more characters left out]" if left_out > 0 else text
