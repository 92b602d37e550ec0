"""The tool with which the agent says that its task has failed."""

from pydantic_ai import RunContext

from scheduler.replay.lease import Failed
from scheduler.runners import giving_up
from scheduler.runners.agent.calls import Result, call_name, responses_in
from scheduler.runners.agent.endings import TurnFailed
from scheduler.runners.agent.tools.gate import recorded
from scheduler.runners.agent.turn import Turn

_RETRIED = (
    "The run failed, and someone has now retried it, so the cause may be gone. Try what failed once more, "
    "and repeat nothing that is done. If it still fails, call fail_run again."
)


async def fail_run(run: RunContext[Turn], reason: str) -> str:
    """End the run as failed. Call it if you cannot do the task: a final message counts as a success.

    Args:
        reason: What went wrong, in a sentence or two, the cause first. People are sent this.
    """
    context = run.deps.context
    if await context.store.read_with_retry(context.ledger.taken_over, context.lease, call_name(run)):
        return _RETRIED

    async def work() -> Result:
        return Result(reason, "failed")

    await recorded(run, work)  # By this a retry knows that the call has had its effect.
    said = responses_in(run.messages)[-1].text or ""
    raise TurnFailed(Failed(giving_up.cause(reason), said, retryable=False))
