"""Reading jobs and runs."""

from sqlalchemy import ColumnElement, select, true

from gateway.errors import NotFound
from gateway.fields import Page, PageQuery
from gateway.ids import canonical
from gateway.store import Row, Tx
from gateway.text import clip, one_line
from scheduler import sessions
from scheduler.models import Attempt, Continuity, Definition, Job, Run, RunQuery, Step, Usage
from scheduler.tables import attempts, jobs, runs, steps
from scheduler.timing.schedule import Schedule

_SHOWN_NOTES = 20


def job_row(tx: Tx, name: str, author: str | None = None) -> Row:
    """With `author`, here and below, other jobs and their runs do not exist."""
    if row := tx.row(jobs.select().where(jobs.c.canonical_name == canonical(name), _jobs_of(author))):
        return row
    raise NotFound(f"no job {clip(name, 70)!r}; `sayso jobs list` shows them")


def job_of(tx: Tx, run: Row) -> Row:
    """Only for an open run: removing a job ends its run first."""
    (job,) = tx.rows(jobs.select().where(jobs.c.seq == run.job_seq))
    return job


def run_row(tx: Tx, run_id: str, author: str | None = None) -> Row:
    if row := tx.row(runs.select().where(runs.c.id == canonical(run_id), _runs_of(author))):
        return row
    raise NotFound(f"no run {clip(run_id, 40)!r}; `sayso runs list` shows their ids")


def open_run(tx: Tx, job: Row) -> Row | None:
    return tx.row(runs.select().where(runs.c.job_seq == job.seq, runs.c.finished_at.is_(None)))


def definition_of(job: Row) -> Definition:
    return Definition.model_validate(job.definition)


def schedule_of(job: Row) -> Schedule:
    return Schedule.model_validate(job.schedule)


def continuity_of(job: Row, definition: Definition) -> Continuity | None:
    if not definition.backend:
        return None
    return definition.continuity or ("fresh" if schedule_of(job).at else "resume")


def job_view(tx: Tx, job: Row) -> Job:
    run = open_run(tx, job)
    schedule = schedule_of(job)
    upcoming = schedule.next_after(tx.now) if schedule.cron and (run or not job.approved) else job.next_run_at
    shown = {name: value for name, value in job._asdict().items() if name in Job.model_fields}
    derived: dict[str, object] = {
        "next_run_at": upcoming if job.enabled else None,
        "open_run": run and run.id,
    }
    derived["continuity"] = continuity_of(job, definition_of(job))
    return Job.model_validate(job.definition | shown | derived)


def run_view(tx: Tx, run: Row) -> Run:
    history = attempts.select().where(attempts.c.run_id == run.id).order_by(attempts.c.number)
    ledger = select(*steps.c[*Step.model_fields]).where(steps.c.run_id == run.id).order_by(steps.c.seq)
    # A command's last words are its result, and an agent's first.
    lines = run.output.strip().splitlines()[:: -1 if run.plan and run.plan["definition"]["command"] else 1]
    return Run(
        **run._asdict()
        | {"summary": run.summary or (one_line(lines[0], 200) if lines and run.finished_at else None)},
        notes=sessions.notes_of_run(tx, run.id)[-_SHOWN_NOTES:],
        usage=Usage(**run._asdict()),
        history=[Attempt(**row._asdict()) for row in tx.rows(history)],
        steps=[Step(**row._asdict()) for row in tx.rows(ledger)],
    )


def get_job(tx: Tx, name: str, author: str | None = None) -> Job:
    return job_view(tx, job_row(tx, name, author))


def get_run(tx: Tx, run_id: str, author: str | None = None) -> Run:
    return run_view(tx, run_row(tx, run_id, author))


def job_page(tx: Tx, query: PageQuery, author: str | None = None) -> Page[Job]:
    return tx.page(jobs, query, lambda job: job_view(tx, job), _jobs_of(author))


def run_page(tx: Tx, query: RunQuery, author: str | None = None) -> Page[Run]:
    filters = [(runs.c.canonical_job, query.job and canonical(query.job)), (runs.c.status, query.status)]
    where = [column == value for column, value in filters if value]
    if query.before:
        where.append(runs.c.seq < run_row(tx, query.before, author).seq)
    return tx.page(runs, query, lambda run: run_view(tx, run), _runs_of(author), *where)


def _jobs_of(author: str | None) -> ColumnElement[bool]:
    return jobs.c.author == author if author else true()


def _runs_of(author: str | None) -> ColumnElement[bool]:
    return runs.c.job_seq.in_(select(jobs.c.seq).where(_jobs_of(author))) if author else true()
