"""Runs a shell command. It asks and marks its steps through the API, with `sayso ask` and `sayso step`."""

from gateway.model.exits import EXIT_STATUS
from gateway.store import Tx, matching
from gateway.util.text import one_line
from scheduler.replay.lease import Failed, Finished, Lease, Outcome, Parked
from scheduler.runners import causes
from scheduler.runners.context import Context
from scheduler.state import logs
from scheduler.state.tables import attempts, runs


async def run(context: Context) -> Outcome:
    lease, store, ledger = context.lease, context.store, context.ledger
    if lease.epoch > 1:
        await store.write_with_retry(_start_again, lease)
    began = store.clock()
    status = await context.shell.run(lease.plan.definition.command or "")
    output = context.config.secrets.redact(context.shell.output)
    if note := context.shell.note_on_leftovers:  # In the log alone: the output is the run's result.
        context.recorder.output(f"\n{note}" if output[-1:].strip("\n") else note)
    if await store.read_with_retry(ledger.is_waiting, lease):
        return Parked(output)
    if status < 0:
        return Failed(f"executor_died: killed by signal {-status}", output)
    if status == 0:
        return Finished(output)
    ask = await store.read_with_retry(ledger.ended_at_ask, lease)
    # Python exits with 1 whatever the exception.
    raised_expired = status == 1 and any(
        line.startswith("sayso.Expired:") for line in output.split("\n")[-5:]
    )
    if ask and (EXIT_STATUS["expired"] if raised_expired else status) == EXIT_STATUS[ask.status]:
        # A retry would only be given the same no.
        return Failed(f"{one_line(ask.title, 100)!r} was {ask.summary}", output, retryable=False)
    return Failed(await store.read_with_retry(causes.of_exit, context, began, status), output)


async def conclude(context: Context, outcome: Finished | Failed) -> None:
    """A command keeps no memory."""


def _start_again(tx: Tx, lease: Lease) -> None:
    """If this start prints nothing, an earlier one's words must not pass for its own. The log keeps them."""
    lease.require_current(tx)
    logs.note_another_start(tx, lease.session, lease.run_id, lease.attempt)
    tx.update(runs, runs.c.id == lease.run_id, output="")
    tx.update(attempts, matching(attempts, run_id=lease.run_id, number=lease.attempt), output="")
