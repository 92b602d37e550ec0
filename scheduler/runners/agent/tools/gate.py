"""What every tool goes through: permission, and the ledger, by which a repeat gives the first result."""

from collections.abc import Awaitable, Callable

from pydantic_ai import CallDeferred, RunContext, ToolFailed

from gateway.asks.models import Ask, AskRequest
from gateway.config.agents import Category
from gateway.errors import Invalid
from gateway.fields import validated
from gateway.store import Tx
from gateway.text import clip
from scheduler.ledger import StepResult
from scheduler.models import MAX_COMMAND
from scheduler.runners.agent.journal import call_name
from scheduler.runners.agent.turn import Turn

LONGEST_RESULT = 50_000

_REFUSED = 256  # No process has this exit status.


async def closed_ask(run: RunContext[Turn], **fields: object) -> Ask:
    """Parks the run while the ask is open. If its text has changed since, it is asked anew."""
    context = run.deps.context
    try:
        request = validated(AskRequest, fields)
        key = f"{call_name(run)}:{request.digest()}"
        asked = await context.store.write_eventually(context.ledger.ask, context.stretch, key, request)
    except Invalid as error:
        raise ToolFailed(f"Nobody was asked. {error}") from None
    if asked.status == "pending":
        raise CallDeferred
    return asked


async def permit(
    run: RunContext[Turn], category: Category, title: str, body: str, *, always_ask: bool = False
) -> None:
    if run.deps.profile.permissions[category] == "allow" and not always_ask:
        await audit(run, "allowed")
        return
    approval = await closed_ask(run, kind="approval", title=title, body=body)
    await audit(run, approval.summary, ask=approval.id)
    if approval.status != "approved":
        raise ToolFailed(f"Not run: the approval was {approval.summary}")


async def audit(run: RunContext[Turn], decision: str, **detail: str) -> None:
    key = f"{call_name(run)}:permission:{detail.get('ask')}"
    await run.deps.context.recorder.record(
        "permission", decision, agent=run.deps.name, key=key, tool=run.tool_name, **detail
    )


async def recorded(run: RunContext[Turn], work: Callable[[], Awaitable[str]]) -> str:
    """What `work` gave or refused the first time. The world may have changed, but the history must not."""
    context, name = run.deps.context, call_name(run)
    result = await context.store.read(context.ledger.result_of, context.stretch, name)
    if result is None:
        try:
            status, text = 0, await work()
        except ToolFailed as refusal:
            status, text = _REFUSED, refusal.message
        result = StepResult(status, context.config.secrets.storable(_shortened(text)).encode())
        if (
            await context.store.write_eventually(_finish, run.deps, name, run.tool_name or "", result)
            == "wait"
        ):
            raise CallDeferred  # A command has itself called `sayso ask`.
    if result.truncated:
        return "This call was interrupted. A person said to treat it as done; its result is lost."
    if result.exit_status == _REFUSED:
        raise ToolFailed(result.output.decode())
    return result.output.decode()


async def begin_side_effect(run: RunContext[Turn], description: str) -> None:
    """Inside `recorded`. If the call is cut off after this, a person is asked before it runs again."""
    context = run.deps.context
    shown = clip(context.config.secrets.storable(description), MAX_COMMAND)
    if (
        await context.store.write_eventually(
            context.ledger.begin_step, context.stretch, call_name(run), shown
        )
        == "wait"
    ):
        raise CallDeferred


def _finish(tx: Tx, turn: Turn, name: str, tool: str, result: StepResult) -> str:
    ledger, stretch = turn.context.ledger, turn.context.stretch
    if not ledger.is_under_way(tx, stretch, name) and ledger.begin_step(tx, stretch, name, tool) == "wait":
        return "wait"
    return ledger.finish_step(tx, stretch, name, result)


def _shortened(text: str) -> str:
    left_out = len(text) - LONGEST_RESULT
    return f"{text[:LONGEST_RESULT]}\n[{left_out:,} more characters left out]" if left_out > 0 else text
