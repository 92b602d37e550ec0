"""An agent job's work under one lease, and what the job remembers of it."""

import asyncio
import logging
from dataclasses import replace

from pydantic_ai.exceptions import (
    AgentRunError,
    ModelQuotaExceededError,
    ModelRateLimitError,
    ModelRequestRejectedError,
    ModelUnavailableError,
    UsageLimitExceeded,
)

from gateway.model.asks import Ask
from gateway.store import Row, Tx
from gateway.util.clock import format_instant
from gateway.util.text import clip, one_line
from scheduler.plans import memory
from scheduler.replay.lease import Failed, Finished, Outcome
from scheduler.runners.agent import loop, transcript
from scheduler.runners.agent.endings import TurnFailed
from scheduler.runners.agent.providers import cause_of
from scheduler.runners.agent.tools import toolsets_for
from scheduler.runners.agent.turn import Turn
from scheduler.runners.context import Context
from scheduler.state import queries, sessions
from scheduler.state.tables import jobs

log = logging.getLogger(__name__)

_WOULD_FAIL_AGAIN = (ModelRequestRejectedError, ModelQuotaExceededError, UsageLimitExceeded)
_SUMMARY_SECONDS = 60
_SHOWN_TO_THE_SUMMARISER = 20_000
_SUMMARISE = (
    "You keep the memory of a recurring job. Merge its previous memory and its latest run into one summary "
    f"of what the next run needs to know, in under {memory.LONGEST_SUMMARY // 2} characters. "
    "Reply with that alone."
)


async def run(context: Context) -> Outcome:
    turn = _turn_of(context)
    if turn is None:
        return Failed("the config has no [agent] table any more; put it back")
    if problems := context.config.lacks("agent"):
        return Failed(problems[0], retryable=False)
    await context.recorder.note_attempt()
    try:
        return await loop.take(turn, await toolsets_for(turn))
    except TurnFailed as error:
        reason = one_line(context.config.secrets.storable(error.failure.reason), 1000)
        return replace(error.failure, reason=reason)
    except AgentRunError as error:
        reason = one_line(context.config.secrets.redact(cause_of(error)), 1000)
        return Failed(
            reason,
            retryable=not isinstance(error, _WOULD_FAIL_AGAIN),
            retry_after=getattr(error, "retry_after", None) or 0,
            is_busy=isinstance(error, ModelRateLimitError | ModelUnavailableError),
        )


async def conclude(context: Context, outcome: Finished | Failed) -> None:
    """Fold the run into the job's memory. If that fails or is cancelled, a plain note of it goes there."""
    turn, config, lease = _turn_of(context), context.config, context.lease
    if turn is None or not turn.settings.memory or config.lacks("agent"):
        return
    row = await context.store.read_with_retry(queries.run_row, lease.run_id)
    ending, words = (
        (_ending(row), outcome.output) if isinstance(outcome, Finished) else ("failed", outcome.reason)
    )
    note = f"Run {format_instant(context.store.clock())}: {ending}\n{clip(words.strip(), 500)}"
    previous = memory.summary_in(await context.store.read_with_retry(memory.read, config, lease.job))
    summary = f"{previous[-(memory.LONGEST_SUMMARY - len(note) - 2) :]}\n\n{note}"
    asks = await context.store.read_with_retry(context.asks.of_run, lease.run_id)
    try:
        await context.store.read_with_retry(transcript.check_limits, turn)
        entries = await context.store.read_with_retry(sessions.entries_of_run, lease.run_id)
        told = [
            f"{each.kind} {each.detail.get('tool') or ''}".strip() + f": {clip(each.text, 1000)}"
            for each in entries
            if each.kind not in ("system", "delta", "output")
        ]
        latest = "\n".join(told)[-_SHOWN_TO_THE_SUMMARISER:]
        async with asyncio.timeout(_SUMMARY_SECONDS):
            prompt = f"## Previous memory\n\n{previous or 'None.'}\n\n## Latest run\n\n{latest}\n\n{note}"
            summary = await loop.consult(turn, _SUMMARISE, prompt) or summary
    except Exception as error:
        log.info(
            "could not summarise %s: %s", lease.run_id, one_line(config.secrets.redact(repr(error)), 200)
        )
    finally:
        await context.store.write_with_retry(_remember, context, summary, asks)


def _remember(tx: Tx, context: Context, summary: str, asks: list[Ask]) -> None:
    lease = context.lease
    # If the job has been removed, its name may be another's by now.
    if lease.is_held(tx) and tx.find(jobs, seq=queries.run_row(tx, lease.run_id).job_seq):
        memory.write(tx, context.config, lease.job, summary, asks)


def _ending(run: Row) -> str:
    """Of a run whose work has succeeded."""
    return str(run.reported_end or (f"held open in phase {run.phase!r}" if run.held_open else "verified"))


def _turn_of(context: Context) -> Turn | None:
    plan, settings = context.lease.plan, context.config.agent
    if settings and plan.agent:
        redact = context.config.secrets.redact
        return Turn(context, settings, plan.agent, redact(plan.instructions), redact(plan.prompt))
    return None
