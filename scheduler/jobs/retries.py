"""Retrying a failed run, as a new run that takes over what the old one finished."""

from sqlalchemy import select

from gateway.asks.service import Asks
from gateway.model.people import Actor
from gateway.store import Row, Tx
from gateway.util.errors import Conflict
from gateway.util.ids import canonical, new_id
from scheduler.jobs.access import JobAccess
from scheduler.jobs.runs import Runs
from scheduler.replay import handover
from scheduler.state import queries, retention, run_folders, transitions
from scheduler.state.models import Run
from scheduler.state.tables import jobs, runs
from scheduler.state.wording import standing


class Retries:
    def __init__(self, asks: Asks, runs: Runs, access: JobAccess) -> None:
        self._access = access
        self._asks = asks
        self._runs = runs

    def start(self, tx: Tx, run_id: str, actor: Actor, *, from_start: bool) -> Run:
        # A run may have been pruned while its retry is still known.
        retry = tx.find(runs, retry_of=canonical(run_id))
        if retry and retry.job_seq not in self._access.reader(tx, actor).hidden:
            raise _already_retried(tx, self._access.run(tx, actor, "retry", retry.id))
        old = self._access.run(tx, actor, "retry", run_id)
        job = _job_to_retry(tx, old)
        goes_on = not from_start and old.kept_until is not None
        if not from_start and (missing := handover.what_is_missing(tx, old)):
            raise Conflict(
                f"{missing}, so {old.id} cannot go on where it failed; "
                f"to run every step again: sayso runs retry {old.id} --from-start"
            )
        retry_id = run_folders.heir(old.id) if goes_on else new_id("run")
        new = self._runs.insert_retry(tx, job, old, retry_id, actor)
        if goes_on:
            handover.give(tx, self._asks, old, new, queries.definition_of(job))
        retention.drop_replay_data(tx, old)
        return queries.run_view(tx, self._runs.announce(tx, job, new, actor))


def later_success(tx: Tx, run: Row) -> str | None:
    """The job's latest verified run, if it came after this one. A retry could undo its work."""
    of_the_job = (runs.c.canonical_job == run.canonical_job, runs.c.job_seq == run.job_seq)
    later = select(runs.c.id).where(*of_the_job, runs.c.seq > run.seq, runs.c.status == "verified")
    found: str | None = tx.value(later.order_by(runs.c.seq.desc()).limit(1))
    return found


def _already_retried(tx: Tx, retry: Row) -> Conflict:
    latest = retry
    while later := tx.find(runs, retry_of=latest.id):
        latest = later
    told = f"{retry.retry_of} has already been retried, by {retry.started_by}, as {retry.id}"
    which = ", which" if latest is retry else f". The latest retry, {latest.id},"
    is_open_to_retry = queries.can_be_retried(latest) and not later_success(tx, latest)
    remedy = f"; to try once more: sayso runs retry {latest.id}" if is_open_to_retry else ""
    return Conflict(f"{told}{which} {standing(latest.status)}{remedy}")


def _job_to_retry(tx: Tx, run: Row) -> Row:
    if not queries.can_be_retried(run):
        remedy = f"to start anew: sayso jobs run {run.job}" if run.finished_at else "let it end first"
        raise Conflict(f"only a failed run can be retried, and {run.id} {standing(run.status)}; {remedy}")
    job = tx.find(jobs, seq=run.job_seq)
    if job is None:
        raise Conflict(
            f"the job {run.job} that {run.id} belonged to was removed, so there is nothing to retry"
        )
    if later := later_success(tx, run):
        raise Conflict(
            f"a later run of {job.name}, {later}, has succeeded, and a retry of {run.id} could undo its "
            f"work; to start anew: sayso jobs run {job.name}"
        )
    if not job.approved:
        raise Conflict(f"{job.name} is only proposed; approve it first: `sayso jobs approve {job.name}`")
    schedule = queries.schedule_of(job)
    # A job that runs once disables itself, which is no pause.
    if not job.enabled and not (schedule.at and transitions.has_had_its_run(job, schedule)):
        raise Conflict(f"{job.name} is paused; resume it first: `sayso jobs enable {job.name}`")
    if other := queries.open_run(tx, job):
        raise Conflict(
            f"{job.name} runs one at a time, and {other.id} {standing(other.status)}; "
            "let it end, or cancel it"
        )
    return job
