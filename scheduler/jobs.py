"""What an operator can do with a job, and firing the ones that are due."""

from datetime import datetime
from pathlib import Path

from sqlalchemy import func, select

from gateway import events
from gateway.asks.models import Response
from gateway.asks.service import Asks
from gateway.config import Config
from gateway.errors import Conflict, NotAllowed
from gateway.ids import canonical
from gateway.people import Actor
from gateway.store import Row, Tx
from scheduler import views
from scheduler.models import Definition, Job, JobRequest, Run
from scheduler.plans import make_plan
from scheduler.runs import Runs, Yes
from scheduler.tables import jobs, runs
from scheduler.transitions import change_job

_FIRE_AT_ONCE = 50
_SCHEDULED = jobs.c.enabled & jobs.c.approved
_DISARMED = {"armed_by": None, "armed_digest": None}


class Jobs:
    def __init__(self, config: Config, asks: Asks, runs: Runs) -> None:
        self._config = config
        self._asks = asks
        self._runs = runs

    def add(self, tx: Tx, request: JobRequest) -> Job:
        if taken := tx.row(jobs.select().where(jobs.c.canonical_name == canonical(request.name))):
            raise Conflict(f"a job named {taken.name!r} exists; remove it first or choose another name")
        schedule = request.schedule.resolve(self._config.scheduler.timezone, tx.now)
        fields = request.model_dump(include=set(Definition.model_fields))
        definition = Definition(**fields | {"file": request.file and self._portable(request.file)})
        make_plan(definition, self._config)  # Better to hear now, than at night, that it cannot run.
        approved = request.approval == "auto"
        row = tx.insert(
            jobs,
            name=request.name,
            canonical_name=canonical(request.name),
            schedule=schedule.model_dump(mode="json"),
            definition=definition.model_dump(mode="json"),
            approved=approved,
            enabled=True,
            status="approved" if approved else "proposed",
            next_run_at=schedule.at or schedule.next_after(tx.now),
            verified_runs=0,
            failed_runs=0,
            created_at=tx.now,
        )
        job = views.job_view(tx, row)
        events.record(tx, f"job.{job.status}", job)
        return job

    def approve(self, tx: Tx, name: str, actor: Actor) -> Job:
        """Switch the job on. If each run needs a yes, this is it for the waiting run or else the next."""
        job = views.job_row(tx, name)
        run = views.open_run(tx, job)
        armed = {}
        if run and run.status == "waiting_approval":
            self._asks.respond(tx, run.approval_ask, actor, Response(decision="approve"))
        elif yes := self._yes(job, actor):
            armed = {"armed_by": yes.person, "armed_digest": yes.digest}
        elif views.definition_of(job).require_approval and job.approved:
            raise NotAllowed(f"nothing was decided: {actor.person} is not an approver of this job's runs")
        job = views.job_row(tx, name)
        next_run_at = self._resumed(tx, job)
        view = change_job(
            tx, job, approved=True, enabled=True, last_result=None, next_run_at=next_run_at, **armed
        )
        if armed:
            events.record(tx, "job.armed", view)
        return view

    def reject(self, tx: Tx, name: str, actor: Actor) -> Job:
        job = views.job_row(tx, name)
        run = views.open_run(tx, job)
        if run and run.status == "waiting_approval" and self._may_decide(job, actor):
            self._asks.respond(tx, run.approval_ask, actor, Response(decision="reject"))
        self._wind_down(tx, job, f"the job was rejected by {actor.person}")
        return change_job(tx, job, approved=False, enabled=False, **_DISARMED)

    def enable(self, tx: Tx, name: str, actor: Actor) -> Job:
        job = views.job_row(tx, name)
        return change_job(tx, job, enabled=True, next_run_at=self._resumed(tx, job))

    def disable(self, tx: Tx, name: str, actor: Actor) -> Job:
        job = views.job_row(tx, name)
        self._wind_down(tx, job, f"the job was disabled by {actor.person}")
        return change_job(tx, job, enabled=False, **_DISARMED)

    def remove(self, tx: Tx, name: str, actor: Actor) -> Job:
        """The job's runs and sessions stay."""
        job = views.job_row(tx, name)
        if run := views.open_run(tx, job):
            self._runs.end(tx, run, "cancelled", f"the job was removed by {actor.person}")
        view = views.get_job(tx, name).model_copy(update={"enabled": False, "next_run_at": None})
        tx.delete(jobs, jobs.c.seq == job.seq)
        events.record(tx, "job.removed", view)
        return view

    def run_now(self, tx: Tx, name: str, actor: Actor, *, retry: bool = True) -> Run:
        """An approver who starts a run by hand has thereby approved it. Anyone else's run asks first."""
        job = views.job_row(tx, name)
        run = views.open_run(tx, job)
        if run is None:
            run = self._runs.open(tx, job, scheduled_for=None, yes=self._yes(job, actor), retry=retry)
        elif run.status == "waiting_approval":
            self._asks.respond(tx, run.approval_ask, actor, Response(decision="approve"))
            tx.update(runs, runs.c.id == run.id, retries=run.retries if retry else 0)
        else:
            raise Conflict(
                f"{job.name} runs one at a time, and {run.id} is {run.status}; "
                f"let it end, or stop it with `sayso runs cancel {run.id}`"
            )
        return views.get_run(tx, run.id)

    def fire_due(self, tx: Tx) -> None:
        due = jobs.select().where(_SCHEDULED, jobs.c.next_run_at <= tx.now).order_by(jobs.c.next_run_at)
        for job in tx.rows(due.limit(_FIRE_AT_ONCE)):
            self._runs.open(tx, job, scheduled_for=job.next_run_at)

    def next_due(self, tx: Tx) -> datetime | None:
        due: datetime | None = tx.value(select(func.min(jobs.c.next_run_at)).where(_SCHEDULED))
        return due

    def _may_decide(self, job: Row, actor: Actor) -> bool:
        return self._config.directory.may_decide(actor, views.definition_of(job).policy)

    def _yes(self, job: Row, actor: Actor) -> Yes | None:
        definition = views.definition_of(job)
        if definition.require_approval and self._may_decide(job, actor):
            return Yes(actor.person, make_plan(definition, self._config).digest())
        return None

    def _wind_down(self, tx: Tx, job: Row, reason: str) -> None:
        """Nothing new may start: an attempt that is under way can finish, but is not retried."""
        run = views.open_run(tx, job)
        if run and (run.attempts == 0 or run.status == "backoff"):
            self._runs.end(tx, run, "cancelled", reason)
        elif run:
            tx.update(runs, runs.c.id == run.id, retries=0)

    def _resumed(self, tx: Tx, job: Row) -> datetime | None:
        """When the job is next due if it is switched on now."""
        schedule = views.schedule_of(job)
        if views.open_run(tx, job):
            return None
        if schedule.at:
            return None if job.last_run_at else schedule.at
        if schedule.cron and not (job.enabled and job.approved):
            return schedule.next_after(tx.now)  # A 02:00 deploy must not fire at noon on being switched on.
        due: datetime | None = job.next_run_at
        return due

    def _portable(self, file: str) -> str:
        path = self._config.worktree / Path(file).expanduser()
        return str(
            path.relative_to(self._config.worktree) if path.is_relative_to(self._config.worktree) else path
        )
