"""What an operator can do with a job, and firing the ones that are due."""

from datetime import datetime
from typing import Any

from sqlalchemy import func, select

from gateway import events
from gateway.asks.models import Response
from gateway.asks.service import Asks
from gateway.config import Config
from gateway.errors import Conflict, NotAllowed
from gateway.ids import canonical
from gateway.people import Actor
from gateway.store import Row, Tx
from scheduler import task_files, views
from scheduler.models import Definition, Job, JobRequest, JobUpdate, Run, RunRequest, check_kind_of_work
from scheduler.plans import make_plan
from scheduler.runs import Runs, Yes
from scheduler.tables import jobs, runs
from scheduler.transitions import change_job, has_had_its_run, insert_job

_FIRE_AT_ONCE = 50
_SCHEDULED = jobs.c.enabled & jobs.c.approved
_DEFINING = set(Definition.model_fields)
_DISARMED = {"armed_by": None, "armed_digest": None}


class Jobs:
    def __init__(self, config: Config, asks: Asks, runs: Runs) -> None:
        self._config = config
        self._asks = asks
        self._runs = runs

    def add(self, tx: Tx, request: JobRequest, actor: Actor) -> Job:
        if taken := tx.row(jobs.select().where(jobs.c.canonical_name == canonical(request.name))):
            raise Conflict(f"a job named {taken.name!r} exists; remove it first or choose another name")
        schedule = request.schedule.resolve(self._config.scheduler.timezone, tx.now)
        return insert_job(
            tx,
            request.name,
            schedule,
            **self._checked(tx, request.name, request.model_dump(include=_DEFINING), request.approve_model),
            approved=request.approval == "auto",
            next_run_at=schedule.at or schedule.next_after(tx.now),
            created_by=self._config.directory.person_behind(actor),
        )

    def update(self, tx: Tx, name: str, update: JobUpdate) -> Job:
        """A run that has started keeps its plan. Any yes for one that has not is void."""
        job = views.job_row(tx, name)
        fields = job.definition | update.model_dump(include=_DEFINING, exclude_unset=True)
        values = self._checked(tx, job.name, fields, update.approve_model)
        run = views.open_run(tx, job)
        if run and run.status == "waiting_approval" and not fields["require_approval"]:
            self._runs.end(
                tx, run, "cancelled", "the job was changed"
            )  # It must not start for want of a gate.
            run = None
        if update.schedule:
            schedule = update.schedule.resolve(views.schedule_of(job).timezone, tx.now)
            values["schedule"] = schedule.model_dump(mode="json")
            values["next_run_at"] = None if run else schedule.at or schedule.next_after(tx.now)
        events.record(tx, "job.updated", change_job(tx, job, **values, **_DISARMED))
        if run and run.attempts == 0:
            self._runs.ask_again(tx, run)
        return views.get_job(tx, name)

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

    def run_now(self, tx: Tx, name: str, actor: Actor, request: RunRequest) -> Run:
        """An approver who starts a run by hand has thereby approved it. Anyone else's run asks first."""
        job = views.job_row(tx, name)
        run = views.open_run(tx, job)
        if run is None:
            run = self._runs.open(tx, job, scheduled_for=None, yes=self._yes(job, actor), request=request)
        elif run.status == "waiting_approval":
            self._asks.respond(tx, run.approval_ask, actor, Response(decision="approve"))
            tx.update(
                runs,
                runs.c.id == run.id,
                retries=run.retries if request.retry else 0,
                verbose=request.verbose,
            )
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
            return Yes(actor.person, make_plan(job.name, definition, self._config).digest())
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
            return None if has_had_its_run(job, schedule) else schedule.at
        if schedule.cron and not (job.enabled and job.approved):
            return schedule.next_after(tx.now)  # A 02:00 deploy must not fire at noon on being switched on.
        due: datetime | None = job.next_run_at
        return due

    def _checked(self, tx: Tx, name: str, fields: dict[str, Any], approve_model: bool) -> dict[str, Any]:
        """The columns for a definition. Better to hear now, than at night, that it cannot run."""
        config = self._config
        file, owner = fields.get("file"), fields.get("owner")
        tidied = {
            "file": file and task_files.portable(file, config),
            "owner": owner and config.directory.person(owner),
        }
        definition = Definition(**fields | tidied)
        check_kind_of_work(definition)
        if definition.session:
            others = (
                jobs.c.canonical_name != canonical(name),
                jobs.c.definition["session"].as_string() == definition.session,
            )
            if other := tx.value(select(jobs.c.name).where(*others)):
                raise Conflict(
                    f"the job {other} uses the session {definition.session!r}; choose another name"
                )
        plan = make_plan(name, definition.model_copy(update={"file": None}), config)
        if definition.file:
            task_files.create_if_missing(definition.file, name, config)
            make_plan(name, definition, config)
        approval = {"approved_model": plan.agent.model_name} if approve_model and plan.agent else {}
        return {"definition": definition.model_dump(mode="json"), **approval}
