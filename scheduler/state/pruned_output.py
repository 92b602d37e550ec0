"""Freeing the copies of a pruned run's output, in its log and its events.

It follows the run's removal, in transactions of its own: there may be much, and a notice may still need it.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Column, Integer, Text, bindparam, exists, func, select

from gateway.store import Row, Select, Tx
from gateway.store.pruning import drop
from gateway.store.tables import deliveries, events_with_output
from scheduler.state.tables import pruned_runs, session_entries, sessions

_TIME_TO_READ = timedelta(seconds=5)
"""For those who follow the log or the events of a run that is pruned as it ends."""
_WAIT_FOR_A_NOTICE = 600
_RUNS_AT_ONCE, _ROWS_AT_ONCE = 10, 100

_RUN, _MOST = bindparam("run_id", type_=Text), bindparam("most", type_=Integer)
_ENTRIES = select(session_entries.c.seq).where(session_entries.c.run_id == _RUN).limit(_MOST)
_OUTPUT = _ENTRIES.where(session_entries.c.kind.in_(("output", "delta")))
_UNSENT = exists().where(deliveries.c.event_id == events_with_output.c.id, deliveries.c.due_at.is_not(None))
_SENT_EVENTS = (
    select(events_with_output.c.id).where(events_with_output.c.run_id == _RUN, ~_UNSENT).limit(_MOST)
)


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
        room -= _free(tx, events_with_output.c.id, _SENT_EVENTS, run, room)
        if not room:
            return
        if tx.has(events_with_output, run_id=run.id):
            tx.update_by(pruned_runs, {"id": run.id}, due_at=tx.after(_WAIT_FOR_A_NOTICE))
        else:
            tx.delete_by(pruned_runs, id=run.id)


def _free_log(tx: Tx, run: Row, most: int) -> int:
    """In another job's session, all that it said goes: nothing would tell any more who may read that."""
    is_its_own = tx.has(sessions, name=run.session, job=run.job)
    return _free(tx, session_entries.c.seq, _OUTPUT if is_its_own else _ENTRIES, run, most)


def _free(tx: Tx, number: Column[int], query: Select, run: Row, most: int) -> int:
    if found := [each for (each,) in tx.rows(query, run_id=run.id, most=most)]:
        drop(tx, number.table, number.in_(found))
    return len(found)
