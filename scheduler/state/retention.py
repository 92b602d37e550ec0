"""Forgetting what a run kept for replay, and whole runs. `pruned_output` clears up after those."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, bindparam, select

from gateway.store import Row, Tx, blobs
from gateway.store.pruning import KEY_SECONDS, drop
from gateway.util.secrets import Secrets
from scheduler.state import pruned_output, queries, retry_bars
from scheduler.state.tables import (
    attempts,
    checkpoints,
    heard_asks,
    jobs,
    reached_steps,
    run_asks,
    runs,
    steps,
)

_AT_ONCE = 100
_KEPT_SECONDS = 14 * 86400
_KEPT_FOR_EACH_JOB = 5
_KEPT = select(*runs.c["seq", "id", "kept_until"]).where(runs.c.kept_until.is_not(None))
_OVERDUE = _KEPT.where(runs.c.kept_until <= bindparam("now"))


def keep_for_a_retry(tx: Tx, run: Row, secrets: Secrets) -> None:
    """Within bounds, or a job that keeps failing would fill the disk."""
    tx.update_by(runs, {"id": run.id}, kept_until=tx.after(_KEPT_SECONDS))
    _stop_keeping(tx, _kept_of(tx, run.job_seq)[_KEPT_FOR_EACH_JOB:])
    # A secret stays only where a retry needs it: in the output of a step that succeeded, if that is used.
    unneeded = (steps.c.exit_status != 0) | ~steps.c.output_is_used
    for step in tx.rows(select(steps.c.seq, steps.c.output).where(steps.c.run_id == run.id, unneeded)):
        text = (step.output or b"").decode(errors="replace")
        if secrets.redact(text) != text:
            tx.update_by(steps, {"seq": step.seq}, output=None, truncated=True)


def drop_overdue(tx: Tx) -> None:
    _stop_keeping(tx, tx.rows(_OVERDUE, now=tx.now))


def drop_kept_of(tx: Tx, job: Row) -> None:
    _stop_keeping(tx, _kept_of(tx, job.seq))


def drop_replay_data(tx: Tx, run: Row) -> None:
    """Steps' output is exact, so it may be large and may hold secrets."""
    tx.update_by(steps, {"run_id": run.id}, output=None, output_sha256=None)
    if run.kept_until:
        tx.update_by(runs, {"id": run.id}, kept_until=None)
    blobs.release(tx, run.id)
    for table in (heard_asks, reached_steps):
        tx.delete_by(table, run_id=run.id)


def prune(tx: Tx, latest: Row, keep: int) -> None:
    ended = select(runs).where(runs.c.canonical_job == latest.canonical_job, runs.c.finished_at.is_not(None))
    surplus = ended.with_only_columns(runs.c.seq).order_by(runs.c.seq.desc()).offset(keep)
    # A caller that repeats its key must find the run, or it would start another.
    forgettable = runs.c.idempotency_key.is_(None) | (runs.c.finished_at < tx.after(-KEY_SECONDS))
    prunable = select(*runs.c["seq", "id"]).where(
        runs.c.seq.in_(surplus), runs.c.token_hash.is_(None), forgettable
    )
    needed = holder_of_the_session(tx, latest.job_seq)
    old = [run.seq for run in tx.rows(prunable.order_by(runs.c.seq).limit(_AT_ONCE)) if run.id != needed]
    if going := retry_bars.free_to_go(tx, old):
        remove(tx, runs.c.seq.in_(going))


def remove(tx: Tx, which: ColumnElement[bool]) -> None:
    """The runs must have ended."""
    old = tx.rows(select(*runs.c["id", "job_seq", "job", "session", "finished_at"]).where(which))
    ids = [run.id for run in old]
    for table in (attempts, checkpoints, heard_asks, reached_steps, run_asks, steps):
        drop(tx, table, table.c.run_id.in_(ids))
    drop(tx, runs, runs.c.id.in_(ids))
    for run_id in ids:
        blobs.release(tx, run_id)
    pruned_output.queue(tx, old)


def holder_of_the_session(tx: Tx, job_seq: int) -> str | None:
    """The run whose backend's session the next one continues. Later ones may never have reached the model."""
    job = tx.find(jobs, seq=job_seq)
    if job is None or queries.continuity_of(job, queries.definition_of(job)) != "resume":
        return None
    holders = (
        select(runs.c.id)
        .join(checkpoints)
        .where(runs.c.canonical_job == job.canonical_name, runs.c.job_seq == job_seq)
    )
    found: str | None = tx.value(holders.order_by(runs.c.seq.desc()).limit(1))
    return found


def _kept_of(tx: Tx, job_seq: int) -> list[Row]:
    """Newest first. Sorted here, so that the database uses the small index of kept runs."""
    return sorted(tx.rows(_KEPT.where(runs.c.job_seq == job_seq)), reverse=True)


def _stop_keeping(tx: Tx, kept: Sequence[Row]) -> None:
    for run in kept:
        drop_replay_data(tx, run)
