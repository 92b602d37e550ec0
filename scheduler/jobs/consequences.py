"""Working out the effects of pausing, resuming, starting and removing a job. It changes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from sqlalchemy import select

from gateway.asks.grants import Grants
from gateway.store import Row, Tx
from gateway.store.tables import grants as grants_table
from scheduler.jobs import chains
from scheduler.jobs.effects import Effect, Kind
from scheduler.jobs.starts import Start
from scheduler.state import queries, transitions
from scheduler.state.queries import Reader
from scheduler.state.tables import jobs


@dataclass(frozen=True)
class WindDown:
    """What becomes of a job's open runs when nothing new may start. `Pausing` carries it out."""

    waiting_turn: Sequence[Row]
    cancelled: Row | None
    goes_on: Row | None

    @classmethod
    def of(cls, tx: Tx, job: Row) -> Self:
        waiting, run = queries.waiting_turn(tx, job.seq), queries.open_run(tx, job)
        if run and (run.status in ("waiting_approval", "backoff") or queries.is_between_attempts(tx, run)):
            return cls(waiting, cancelled=run, goes_on=None)
        return cls(waiting, cancelled=None, goes_on=run)


def of_pausing(tx: Tx, job: Row, grants: Grants, reader: Reader) -> Iterator[Effect]:
    fates, schedule = WindDown.of(tx, job), queries.schedule_of(job)
    followers = _followers(tx, job, reader)
    if run := fates.cancelled:
        yield Effect.of(_cancelling(run), runs=[run.id])
        if run.attempts and transitions.is_the_one_run(run, schedule):
            yield Effect.of("cancels_only_run")
        if grants.active(tx, grants_table.c.holder == run.id):
            yield Effect.of("ends_grants")
    if run := fates.goes_on:
        yield Effect.of("stops_retries" if queries.has_a_retry_left(run) else "lets_finish", runs=[run.id])
        if followers:
            yield Effect.of("starts_followers", jobs=followers)
    if fates.waiting_turn:
        yield Effect.of("cancels_waiting_turn", runs=[run.id for run in fates.waiting_turn])
    if job.armed_by:
        yield Effect.of("withdraws_approval")
    if job.proposal_ask:
        yield Effect.of("withdraws_proposal")
    would_run = fates.cancelled or (job.enabled and job.approved and not schedule.manual)
    if would_run and followers:
        yield Effect.of("stops_followers", jobs=followers)


def of_resuming(tx: Tx, job: Row) -> Iterator[Effect]:
    run, due = queries.open_run(tx, job), transitions.due_if_switched_on(tx, job)
    if run and run.retries_paused and run.attempts <= run.retries:
        yield Effect.of("restores_retries", runs=[run.id])
    if not job.approved:
        yield Effect.of("still_proposed")
    elif is_spent(job) and not run:
        yield Effect.of("nothing_to_run")
    elif not job.enabled and due and due <= tx.now:
        yield Effect.of("starts_at_once", at=due)


def of_starting(tx: Tx, start: Start, reader: Reader) -> Iterator[Effect]:
    job, schedule = start.job, queries.schedule_of(start.job)
    run = queries.open_run(tx, job)
    if run and not start.may_queue:  # It will be refused.
        return
    if run:
        yield Effect.of("waits_its_turn" if queries.definition_of(job).params else "repeats_open_run")
    is_taken = is_spent(job) or (run and transitions.is_the_one_run(run, schedule))
    if schedule.at and not (is_taken or start.by_a_trigger):
        if schedule.at > tx.now or not job.enabled:  # Otherwise it was about to run anyway.
            yield Effect.of("uses_only_run", at=schedule.at)
    elif not (job.enabled or schedule.at):
        yield Effect.of("stays_paused")
    if followers := _followers(tx, job, reader):
        yield Effect.of("starts_followers", jobs=followers)


def of_removing(tx: Tx, job: Row) -> Iterator[Effect]:
    fates = WindDown.of(tx, job)
    if run := fates.cancelled:
        yield Effect.of(_cancelling(run), runs=[run.id])
    if run := fates.goes_on:
        yield Effect.of("cancels_under_way", runs=[run.id])
    if fates.waiting_turn:
        yield Effect.of("cancels_waiting_turn", runs=[run.id for run in fates.waiting_turn])
    if job.proposal_ask:
        yield Effect.of("withdraws_proposal")


def is_spent(job: Row) -> bool:
    """It was to run once, and has."""
    schedule = queries.schedule_of(job)
    return bool(schedule.at) and transitions.has_had_its_run(job, schedule)


def switching_matters(tx: Tx, name: str) -> bool:
    """Whether pausing or resuming this job would change what runs."""
    job = queries.job_row(tx, name)
    if job.approved and not is_spent(job):
        return True
    run = queries.open_run(tx, job)
    if run is None:
        return False
    if job.enabled:
        return WindDown.of(tx, job).goes_on is None or queries.has_a_retry_left(run)
    return any(effect.kind == "restores_retries" for effect in of_resuming(tx, job))


def _cancelling(run: Row) -> Kind:
    if run.status == "waiting_approval":
        return "cancels_asking"
    return "cancels_retrying" if run.attempts else "cancels_queued"


def _followers(tx: Tx, job: Row, reader: Reader) -> list[str]:
    """Those that the reader may see. A trigger's token sees no job."""
    numbers = [each.seq for each in chains.followers(tx, job.canonical_name)]
    if reader.starter or not numbers:
        return []
    seen = select(jobs.c.name).where(jobs.c.seq.in_(numbers), reader.jobs).order_by(jobs.c.seq)
    return [each.name for each in tx.rows(seen)]
