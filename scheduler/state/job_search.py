"""Finding jobs by their words and by how they stand."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, case, func, select, true

from gateway.store import Row, Tx
from gateway.store.searching import has_words
from gateway.util.fields import ANY_CASE, Page, PageQuery, Search
from scheduler.state import queries
from scheduler.state.models import Job
from scheduler.state.queries import Reader
from scheduler.state.tables import jobs, runs
from scheduler.timing.schedule import Schedule

Standing = Literal["failing", "waiting", "paused"]


class JobQuery(PageQuery):
    search: Search = Field(None, description="Words that are each in its name, command or prompt.")
    status: Annotated[Standing, ANY_CASE] | None = None


@dataclass(frozen=True)
class Summary:
    """What a list shows of a job."""

    name: str
    schedule: Schedule
    approved: bool
    enabled: bool
    standings: list[Standing]
    next_run_at: datetime | None
    last_run_at: datetime | None
    run: Row | None
    """The one whose turn it is, or else the latest."""


def _has_a_run(*statuses: str) -> ColumnElement[bool]:
    return jobs.c.seq.in_(select(runs.c.job_seq).where(runs.c.status.in_(statuses)))


# A one-time job switches itself off after its run. Nobody has paused it.
_IS_OVER = jobs.c.next_run_at.is_(None) & jobs.c.schedule["at"].as_string().is_not(None)
_STANDINGS: dict[Standing, ColumnElement[bool]] = {
    "failing": (jobs.c.last_result == "failed") | _has_a_run("backoff"),
    "waiting": _has_a_run("waiting_approval", "waiting_answer")
    | jobs.c.proposal_ask.is_not(None)
    | (jobs.c.enabled & ~jobs.c.approved),
    "paused": ~jobs.c.enabled & jobs.c.proposal_ask.is_(None) & ~_IS_OVER,
}
_URGENCY = case((_STANDINGS["failing"], 0), (_STANDINGS["waiting"], 1), (jobs.c.enabled, 2), else_=3)
_SEARCHED = (jobs.c.name, jobs.c.definition["command"].as_string(), jobs.c.definition["prompt"].as_string())


def page(tx: Tx, query: JobQuery, reader: Reader) -> Page[Job]:
    """Newest first."""
    return queries.job_page(tx, query, reader, _matching(query))


def counts(tx: Tx, search: str | None, reader: Reader) -> dict[Standing | None, int]:
    """None stands for all. A job can have several standings."""
    tallies = (func.count().filter(each) for each in _STANDINGS.values())
    query = select(func.count(), *tallies).where(reader.jobs, has_words(search, *_SEARCHED))
    (numbers,) = tx.rows(query)
    return dict(zip((None, *_STANDINGS), numbers, strict=True))


def trouble_first(tx: Tx, query: JobQuery, reader: Reader, skip: int) -> list[Summary]:
    """Failing, waiting, the others that are switched on, and the rest. Each of these by name."""
    in_order = select(jobs.c.seq).where(reader.jobs, _matching(query))
    in_order = in_order.order_by(_URGENCY, jobs.c.canonical_name).offset(skip).limit(query.limit)
    numbers = [row.seq for row in tx.rows(in_order)]
    columns = jobs.c["seq", "name", "schedule", "approved", "enabled", "next_run_at", "last_run_at"]
    standings = (each.label(name) for name, each in _STANDINGS.items())
    found = {job.seq: job for job in tx.rows(select(*columns, *standings).where(jobs.c.seq.in_(numbers)))}
    current = _current_runs(tx, jobs.c.seq.in_(numbers))
    return [_summary(tx, found[seq], current.get(seq)) for seq in numbers if seq in found]


def current_run(tx: Tx, job: Row) -> Row | None:
    """The one whose turn it is, or else the latest."""
    return _current_runs(tx, jobs.c.seq == job.seq).get(job.seq)


def _matching(query: JobQuery) -> ColumnElement[bool]:
    return (_STANDINGS[query.status] if query.status else true()) & has_words(query.search, *_SEARCHED)


def _current_runs(tx: Tx, of_jobs: ColumnElement[bool]) -> dict[int, Row]:
    its_own = select(runs.c.seq).where(runs.c.job_seq == jobs.c.seq).correlate(jobs)
    latest = its_own.where(runs.c.canonical_job == jobs.c.canonical_name).order_by(runs.c.seq.desc()).limit(1)
    chosen = func.coalesce(its_own.where(queries.HAS_ITS_TURN).scalar_subquery(), latest.scalar_subquery())
    query = select(*runs.c["job_seq", "id", "status", "created_at", "finished_at"]).where(
        runs.c.seq.in_(select(chosen).select_from(jobs).where(of_jobs))
    )
    return {run.job_seq: run for run in tx.rows(query)}


def _summary(tx: Tx, job: Row, run: Row | None) -> Summary:
    schedule = queries.schedule_of(job)
    next_run_at = queries.next_run_at(tx, job, schedule, has_open_run=bool(run and not run.finished_at))
    standings = [name for name in _STANDINGS if getattr(job, name)]
    return Summary(
        job.name, schedule, job.approved, job.enabled, standings, next_run_at, job.last_run_at, run
    )
