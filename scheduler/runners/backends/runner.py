"""Runs a job that has a backend, until it parks or ends."""

from gateway.store import Tx
from scheduler.plans.backend_permissions import PROGRAMS
from scheduler.replay.lease import Failed, Finished, Lease, Outcome, Parked
from scheduler.runners import giving_up
from scheduler.runners.backends import codex, threads
from scheduler.runners.backends.claude_code import gate
from scheduler.runners.backends.claude_code import program as claude_code
from scheduler.runners.backends.turn import Turn
from scheduler.runners.context import Context
from scheduler.state import queries

_TAKE_TURN = {"claude-code": claude_code.take_turn, "codex": codex.take_turn}


async def run(context: Context) -> Outcome:
    lease, store, ledger = context.lease, context.store, context.ledger
    backend, access = lease.plan.definition.backend, lease.plan.backend_remit
    assert backend and access
    if failure := await store.read_with_retry(_given_up, lease):
        return failure
    thread = await store.read_with_retry(threads.of_run, lease, str(context.folder.resolve()))
    if thread.result is not None:  # Only the record of the run's end was lost.
        return Finished(thread.result)
    asked = await store.read_with_retry(ledger.asked, lease)
    if any(ask.status == "pending" for ask in asked.values()):
        return Parked()
    program = PROGRAMS[backend]
    if (executable := context.shell.find(program.command)) is None:
        return Failed(program.missing)
    # The outcome of an ask about a call reaches the model as that call's result.
    news = [ask for key, ask in asked.items() if not gate.is_a_call(key) and ask.id not in thread.told]
    await context.recorder.note_attempt()
    turn = Turn(context, program, executable, access, thread, news)
    if thread.why_new:
        note = f"{program.name} starts a new session, because {thread.why_new}."
        await context.recorder.record("note", note, key="new-session")
    outcome = await _TAKE_TURN[backend](turn)
    if failure := await store.read_with_retry(_given_up, lease, outcome.output):
        return failure  # Whatever came after it: an ask, or an error that would be retried.
    if await store.read_with_retry(ledger.is_waiting, lease):
        return Parked(outcome.output)
    if isinstance(outcome, Finished):
        await turn.save(result=context.config.secrets.storable(outcome.output))
    return outcome


async def conclude(context: Context, outcome: Finished | Failed) -> None:
    """The backend's session is the job's memory."""


def _given_up(tx: Tx, lease: Lease, output: str = "") -> Failed | None:
    """A call of `fail_run` comes through the API, while the program goes on."""
    run = queries.run_row(tx, lease.run_id)
    if run.reported_end != "failed":
        return None
    return Failed(run.summary or giving_up.cause(""), output, retryable=False)
