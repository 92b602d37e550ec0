"""Reading jobs and runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, bindparam, literal_column, select, true

from gateway.access.actors import Bearer
from gateway.store import Row, Tx
from gateway.util.errors import UNLESS_PRUNED, NotFound
from gateway.util.fields import Page, PageQuery
from gateway.util.ids import canonical
from gateway.util.text import clip, one_line, program_output
from scheduler.state import sessions, step_views, work_time
from scheduler.state.definition import Continuity, Definition
from scheduler.state.models import DEFAULT_QUEUE, Attempt, Job, Run, RunQuery, Usage
from scheduler.state.tables import attempts, jobs, runs
from scheduler.state.visibility import Hidden
from scheduler.timing.schedule import Schedule
from scheduler.timing.since import parse_since

_SHOWN_NOTES = 20
# With no bound value, so that the database sees that its partial index fits.
HAS_ITS_TURN = runs.c.finished_at.is_(None) & (runs.c.status != literal_column("'waiting_turn'"))
_OPEN_RUN = runs.select().where(runs.c.job_seq == bindparam("job_seq"), HAS_ITS_TURN)


@dataclass(frozen=True)
class Reader:
    """Which jobs and runs exist for someone."""

    hidden: Hidden = ()
    author: str | None = None
    """Only the jobs that this agent has proposed."""
    starter: Bearer | None = None
    """Only the runs that this trigger has started."""

    @property
    def jobs(self) -> ColumnElement[bool]:
        shown = jobs.c.seq.not_in(self.hidden) if self.hidden else true()
        return shown & (jobs.c.author == self.author) if self.author else shown

    @property
    def runs(self) -> ColumnElement[bool]:
        shown = runs.c.job_seq.not_in(self.hidden) if self.hidden else true()
        if self.starter:
            return (
                shown
                & runs.c.canonical_job.in_(self.starter.jobs)
                & (runs.c.started_by == self.starter.label)
            )
        if self.author:
            # Runs are indexed by their job's name. Its number leaves out an earlier job of that name.
            names, numbers = (select(column).where(self.jobs) for column in jobs.c["canonical_name", "seq"])
            return runs.c.canonical_job.in_(names) & runs.c.job_seq.in_(numbers)
        return shown


ALL = Reader()


def job_exists(tx: Tx, name: str) -> bool:
    return tx.has(jobs, canonical_name=canonical(name))


def job_row(tx: Tx, name: str, reader: Reader = ALL) -> Row:
    row = tx.find(jobs, canonical_name=canonical(name))
    if row and row.seq not in reader.hidden and reader.author in (None, row.author):
        return row
    raise NotFound(f"no job {clip(name, 70)!r}; `sayso jobs list` shows them")


def job_of(tx: Tx, run: Row) -> Row:
    """Only for an open run: removing a job ends its run first."""
    (job,) = tx.find_all(jobs, seq=run.job_seq)
    return job


def run_row(tx: Tx, run_id: str, reader: Reader = ALL) -> Row:
    row = tx.find(runs, id=canonical(run_id))
    if row and (reader == ALL or tx.value(select(runs.c.id).where(runs.c.id == row.id, reader.runs))):
        return row
    raise NotFound(f"no run {clip(run_id, 40)!r}; `sayso runs list` shows their ids, {UNLESS_PRUNED}")


def open_run(tx: Tx, job: Row) -> Row | None:
    """The one whose turn it is."""
    return tx.row(_OPEN_RUN, job_seq=job.seq)


def waiting_turn(tx: Tx, job_seq: int) -> Sequence[Row]:
    return tx.find_all(runs, status="waiting_turn", job_seq=job_seq)


def runs_named(tx: Tx, job: str) -> ColumnElement[bool]:
    """Those of the job that has this name now. Only if there is none, those of removed ones."""
    named = runs.c.canonical_job == canonical(job)
    current = tx.value(select(jobs.c.seq).where(jobs.c.canonical_name == canonical(job)))
    return named if current is None else named & (runs.c.job_seq == current)


def is_between_attempts(tx: Tx, run: Row) -> bool:
    """Also before the first."""
    return tx.find(attempts, run_id=run.id, status="running") is None


def has_a_retry_left(run: Row) -> bool:
    return bool(run.attempts <= run.retries and not run.retries_paused)


def can_be_retried(run: Row | Run) -> bool:
    """A retry that ended before it started, such as on a no, stands for the run that failed."""
    return run.status == "failed" or bool(run.retry_of and run.finished_at and not run.attempts)


def definition_of(job: Row) -> Definition:
    return Definition.model_validate(job.definition)


def queue_of(tx: Tx, run: Row) -> str:
    """A run that has started stays with the queue that it started in."""
    of_its_job = select(jobs.c.definition).where(jobs.c.seq == run.job_seq)
    definition = run.plan["definition"] if run.plan else tx.value(of_its_job) or {}
    return definition.get("queue") or DEFAULT_QUEUE


def schedule_of(job: Row) -> Schedule:
    return Schedule.model_validate(job.schedule)


def continuity_of(job: Row, definition: Definition) -> Continuity | None:
    if not definition.backend:
        return None
    schedule = schedule_of(job)
    return definition.continuity or ("resume" if schedule.cron or schedule.interval else "fresh")


def next_run_at(tx: Tx, job: Row, schedule: Schedule, *, has_open_run: bool) -> datetime | None:
    if not job.enabled:
        return None
    is_foreseen = schedule.cron and (has_open_run or not job.approved)
    return schedule.next_after(tx.now) if is_foreseen else job.next_run_at


def job_view(tx: Tx, job: Row) -> Job:
    schedule, definition, run = schedule_of(job), definition_of(job), open_run(tx, job)
    derived = {
        "next_run_at": next_run_at(tx, job, schedule, has_open_run=bool(run)),
        "open_run": run and run.id,
        "continuity": continuity_of(job, definition),
    }
    return Job.model_validate(vars(definition) | job._asdict() | derived, extra="ignore")


def run_view(tx: Tx, run: Row) -> Run:
    derived = {
        "summary": run.summary or (_line_of_output(run) if run.finished_at else None),
        "retried_as": tx.value(select(runs.c.id).where(runs.c.retry_of == run.id))
        if can_be_retried(run)
        else None,
        "notes": sessions.latest_notes(tx, run.id, _SHOWN_NOTES),
        "usage": Usage(**run._asdict()),
        "history": [
            Attempt(**attempt._asdict() | {"worked": work_time.so_far(tx, attempt)})
            for attempt in (tx.find_all(attempts, run_id=run.id) if run.attempts else ())
        ],
        "steps": step_views.of_run(tx, run) if run.attempts or run.retry_of else [],
    }
    return Run.model_validate(run._asdict() | derived)


def _line_of_output(run: Row) -> str | None:
    """A command's last words are its result, and an agent's first."""
    lines = program_output(run.output).strip().splitlines()
    is_command = run.plan and run.plan["definition"]["command"]
    return one_line(lines[-1 if is_command else 0], 200) if lines else None


def get_job(tx: Tx, name: str, reader: Reader = ALL) -> Job:
    return job_view(tx, job_row(tx, name, reader))


def get_run(tx: Tx, run_id: str, reader: Reader = ALL) -> Run:
    return run_view(tx, run_row(tx, run_id, reader))


def job_page(tx: Tx, query: PageQuery, reader: Reader = ALL, *where: ColumnElement[bool]) -> Page[Job]:
    return tx.page(jobs, query, lambda job: job_view(tx, job), reader.jobs, *where)


def run_page(tx: Tx, query: RunQuery, reader: Reader = ALL) -> Page[Run]:
    where = [runs_named(tx, query.job)] if query.job else []
    if query.status:
        where.append(runs.c.status == query.status)
    if query.before:
        where.append(runs.c.seq < run_row(tx, query.before, reader).seq)
    if query.since:
        since = parse_since(query.since, ZoneInfo("UTC"), tx.now)
        where.append((runs.c.created_at >= since) | (runs.c.finished_at >= since))
    return tx.page(runs, query, lambda run: run_view(tx, run), reader.runs, *where)
