"""A run that bars the retry of another must not be pruned before it, whatever spares that one.

These bars are a run's retry, and its job's latest success. `scheduler.jobs.retries` enforces them.
"""

from collections.abc import Collection

from sqlalchemy import select

from gateway.store import Row, Tx
from scheduler.state.tables import runs

_OTHER = runs.alias()
# Said the long way, so that the database goes by the job's index and not by that of the status.
_IS_A_SUCCESS = _OTHER.c.status.not_in(("failed", "skipped", "cancelled")) & _OTHER.c.finished_at.is_not(None)


def free_to_go(tx: Tx, unneeded: Collection[int]) -> list[int]:
    """Of these runs, by `seq`, the ones that would leave no run open to a retry by going together."""
    if not unneeded:
        return []
    original = select(_OTHER.c.seq).where(_OTHER.c.id == runs.c.retry_of).scalar_subquery()
    later_success = select(_OTHER.c.seq).where(
        _OTHER.c.canonical_job == runs.c.canonical_job,
        _OTHER.c.job_seq == runs.c.job_seq,
        _OTHER.c.seq > runs.c.seq,
        _IS_A_SUCCESS,
    )
    candidates = select(
        *runs.c["seq", "canonical_job", "job_seq"],
        original.label("original"),
        ((runs.c.status == "verified") & ~later_success.exists()).label("is_latest_success"),
    ).where(runs.c.seq.in_(unneeded))
    going: list[int] = []
    # Oldest first, since a run bars only earlier ones.
    for run in tx.rows(candidates.order_by(runs.c.seq)):
        leaves_its_original = run.original is not None and run.original not in going
        if not (leaves_its_original or (run.is_latest_success and _leaves_a_failure(tx, run, going))):
            going.append(run.seq)
    return going


def _leaves_a_failure(tx: Tx, success: Row, going: list[int]) -> bool:
    earlier = select(_OTHER.c.seq).where(
        _OTHER.c.canonical_job == success.canonical_job,
        _OTHER.c.job_seq == success.job_seq,
        _OTHER.c.seq < success.seq,
        _OTHER.c.seq.not_in(going),
    )
    # A retry that never started stands for the run that failed.
    has_failed = (_OTHER.c.status == "failed") | (_OTHER.c.retry_of.is_not(None) & (_OTHER.c.attempts == 0))
    return tx.value(earlier.where(has_failed).limit(1)) is not None
