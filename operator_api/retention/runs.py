"""Old runs, their logs and their sessions."""

from datetime import datetime

from sqlalchemy import FromClause, select

from gateway.store import Tx
from gateway.store.pruning import KEY_SECONDS, Condition, Rule, drop, numbers
from gateway.store.tables import asks
from scheduler.state import retention, retry_bars
from scheduler.state.tables import checkpoints, jobs, pruned_runs, runs, session_entries, sessions


def is_in_use(tx: Tx, run: FromClause) -> Condition:
    """It is open, its processes may be alive, or a retry could go on where it failed."""
    is_kept = run.c.kept_until.is_not(None) & (run.c.kept_until > tx.now)
    return run.c.finished_at.is_(None) | run.c.token_hash.is_not(None) | is_kept


def _is_needed(tx: Tx, before: datetime) -> Condition:
    has_a_live_key = runs.c.idempotency_key.is_not(None) & (runs.c.finished_at >= tx.after(-KEY_SECONDS))
    return is_in_use(tx, runs) | has_a_live_key | (runs.c.finished_at >= before)


def _old_runs(tx: Tx, among: Condition, before: datetime) -> list[int]:
    open_ask = select(asks.c.seq).where(asks.c.run_id == runs.c.id, asks.c.closed_at.is_(None))
    saved = select(checkpoints.c.run_id).where(checkpoints.c.run_id == runs.c.id).exists()
    old = tx.rows(
        select(*runs.c["seq", "id", "job_seq"], saved.label("has_checkpoint")).where(
            among, ~_is_needed(tx, before), ~open_ask.exists()
        )
    )
    with_agents = {run.job_seq for run in old if run.has_checkpoint}
    holders = {retention.holder_of_the_session(tx, job_seq) for job_seq in with_agents}
    return retry_bars.free_to_go(tx, [run.seq for run in old if run.id not in holders])


def _old_entries(tx: Tx, among: Condition, before: datetime) -> list[int]:
    its_run = select(runs.c.seq).where(runs.c.id == session_entries.c.run_id)
    return numbers(tx, session_entries.c.seq, among, session_entries.c.at < before, ~its_run.exists())


def _old_sessions(tx: Tx, among: Condition, before: datetime) -> list[int]:
    is_empty = (
        ~select(table.c.session).where(table.c.session == sessions.c.name).exists()
        for table in (runs, session_entries, pruned_runs)
    )
    named = jobs.c.definition["session"].as_string()
    is_over = sessions.c.carried.is_(None) | sessions.c.name.not_in(select(named).where(named.is_not(None)))
    return numbers(tx, sessions.c.seq, among, sessions.c.created_at < before, *is_empty, is_over)


RUNS = Rule(
    runs.c.seq,
    runs.c.created_at,
    _old_runs,
    lambda tx, these: retention.remove(tx, runs.c.seq.in_(these)),
    at_once=25,
)
ENTRIES = Rule(
    session_entries.c.seq,
    session_entries.c.at,
    _old_entries,
    lambda tx, these: drop(tx, session_entries, session_entries.c.seq.in_(these)),
)
SESSIONS = Rule(
    sessions.c.seq,
    sessions.c.created_at,
    _old_sessions,
    lambda tx, these: drop(tx, sessions, sessions.c.seq.in_(these)),
)
