"""Freeing the copies of a pruned run's output, in its log and its events.

It follows the run's removal, in transactions of its own: there may be much, and a notice may still need it.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import func, select, true

from gateway.store import Row, Tx
from gateway.store.pruning import drop
from gateway.store.tables import deliveries, events_with_output
from scheduler.state.tables import pruned_runs, session_entries, sessions

_TIME_TO_READ = timedelta(seconds=5)
"""For those who follow the log or the events of a run that is pruned as it ends."""
_WAIT_FOR_A_NOTICE = 600
_RUNS_AT_ONCE, _ROWS_AT_ONCE = 10, 100


def queue(tx: Tx, old_runs: Sequence[Row]) -> None:
    for run in old_runs:
        due_at = run.finished_at + _TIME_TO_READ
        tx.insert(
            pruned_runs, id=run.id, job_seq=run.job_seq, job=run.job, session=run.session, due_at=due_at
        )


def next_due(tx: Tx) -> datetime | None:
    due: datetime | None = tx.value(select(func.min(pruned_runs.c.due_at)))
    return due


def free_due(tx: Tx) -> None:
    due = pruned_runs.select().where(pruned_runs.c.due_at <= tx.now).order_by(pruned_runs.c.due_at)
    room = _ROWS_AT_ONCE
    for run in tx.rows(due.limit(_RUNS_AT_ONCE)):
        room -= _free_log(tx, run, room)
        room -= _free_events(tx, run, room)
        if not room:
            return
        this = pruned_runs.c.id == run.id
        if tx.has(events_with_output, run_id=run.id):
            tx.update(pruned_runs, this, due_at=tx.after(_WAIT_FOR_A_NOTICE))
        else:
            drop(tx, pruned_runs, this)


def _free_log(tx: Tx, run: Row, most: int) -> int:
    """In another job's session, all that it said goes: nothing would tell any more who may read that."""
    entry = session_entries.c
    is_its_own = tx.has(sessions, name=run.session, job=run.job)
    which = entry.kind.in_(("output", "delta")) if is_its_own else true()
    found = tx.rows(select(entry.seq).where(entry.run_id == run.id, which).limit(most))
    drop(tx, session_entries, entry.seq.in_([each.seq for each in found]))
    return len(found)


def _free_events(tx: Tx, run: Row, most: int) -> int:
    event = events_with_output.c
    unsent = select(deliveries.c.id).where(
        deliveries.c.event_id == event.id, deliveries.c.due_at.is_not(None)
    )
    found = tx.rows(select(event.id).where(event.run_id == run.id, ~unsent.exists()).limit(most))
    drop(tx, events_with_output, event.id.in_([each.id for each in found]))
    return len(found)
