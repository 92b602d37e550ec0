"""What an operator can do with a job, and firing the ones that are due."""

from datetime import datetime
from typing import Any

from sqlalchemy import func, select

from gateway.access.actors import publish
from gateway.access.roles import Action, Resource, authorize
from gateway.asks.service import Asks
from gateway.config import Config
from gateway.model.people import Actor
from gateway.model.responses import Response
from gateway.store import Row, Tx
from gateway.util.errors import Conflict
from gateway.util.ids import canonical
from gateway.util.secrets import Secrets
from scheduler.jobs import chains, consequences, run_approvals
from scheduler.jobs.access import JobAccess, spelled
from scheduler.jobs.direct_approvals import DirectApprovals
from scheduler.jobs.effects import SwitchedJob
from scheduler.jobs.launcher import Launcher
from scheduler.jobs.pausing import Pausing
from scheduler.jobs.proposals import Proposals
from scheduler.jobs.retries import Retries
from scheduler.jobs.run_approvals import DISARMED
from scheduler.jobs.runs import Runs
from scheduler.plans import memory, task_files
from scheduler.plans.plan import make_plan
from scheduler.replay.tool_approvals import job_holder
from scheduler.state import job_details, queries, records, retention, visibility
from scheduler.state.definition import Definition
from scheduler.state.models import Job, JobRequest, JobUpdate, Run
from scheduler.state.tables import jobs, runs
from scheduler.state.transitions import (
    change_job,
    insert_job,
    reject_job,
    schedule_columns,
    switch_on,
)
from scheduler.timing.schedule import Schedule

_FIRE_AT_ONCE = 50
_SCHEDULED = jobs.c.enabled & jobs.c.approved
_NEXT_DUE = select(func.min(jobs.c.next_run_at).label("due")).where(_SCHEDULED)
_DEFINING = set(Definition.model_fields)
_APPROVE = Response(decision="approve")


class Jobs:
    def __init__(self, config: Config, asks: Asks, runs: Runs) -> None:
        self._config = config
        self._asks = asks
        self._runs = runs
        self.access = JobAccess(config)
        self._proposals = Proposals(config, asks)
        self._approvals = DirectApprovals(config)
        launcher = Launcher(config, asks, runs)
        self.run_now, self.request_run, self.trigger = (
            launcher.run_now,
            launcher.request_run,
            launcher.trigger,
        )
        self.foresee_run = launcher.foresee_run
        self._pausing = Pausing(asks, runs, self._proposals, self.access)
        self.enable, self.disable = self._pausing.enable, self._pausing.disable
        self.foresee_pause = self._pausing.foresee_pause
        self._retries = Retries(asks, runs, self.access)

    def add(self, tx: Tx, request: JobRequest, actor: Actor, author: str | None = None) -> Job:
        authorize(tx, self._config.directory, actor, "define", Resource("job", request.name))
        self.access.require_for_sandbox(tx, actor, request.name, dict(request))
        if taken := tx.row(jobs.select().where(jobs.c.canonical_name == canonical(request.name))):
            raise Conflict(f"a job named {taken.name!r} exists; remove it first or choose another name")
        schedule = request.schedule.resolve(self._config.scheduler.timezone, tx.now)
        person = self._config.directory.person_behind(actor)
        insert_job(
            tx,
            request.name,
            schedule,
            actor,
            self._config.secrets,
            **self._checked(
                tx,
                actor,
                request.name,
                request.model_dump(include=_DEFINING),
                schedule,
                request.approve_model,
            ),
            approved=request.approval == "auto",
            next_run_at=schedule.at or schedule.next_after(tx.now),
            created_by=person,
            author=author,
            defined_by=person,
        )
        job = queries.job_row(tx, request.name)
        self._approvals.record_model_yes(tx, actor, job)
        if job.approved:
            self._approvals.record_job_yes(tx, actor, job, f"Switch on the job {job.name}")
        if request.propose:
            self._proposals.open(tx, job)
        return queries.get_job(tx, request.name)

    def update(self, tx: Tx, name: str, update: JobUpdate, actor: Actor) -> Job:
        """A run that has started keeps its plan. Any yes for one that has not is void."""
        job = self.access.job(tx, actor, "define", name)
        fields = job.definition | update.model_dump(include=_DEFINING, exclude_unset=True)
        before = queries.schedule_of(job)
        schedule = update.schedule.resolve(before.timezone, tx.now) if update.schedule else before
        values = self._checked(tx, actor, job.name, fields, schedule, update.approve_model)
        changes = _changes(job, values, schedule, update, self._config.secrets)
        if not changes:
            return queries.job_view(tx, job)
        self.access.require_for_sandbox(tx, actor, job.name, fields)
        records.of_job(tx, actor, "changed", job, "; ".join(changes))
        if not fields["require_approval"]:
            self._cancel_the_gated(tx, job, actor)
        run = queries.open_run(tx, job)
        unfinished = (runs.c.job_seq == job.seq, runs.c.finished_at.is_(None))
        tx.update(runs, *unfinished, approves_job=False)
        if schedule != before:
            values |= schedule_columns(schedule)
            values["next_run_at"] = None if run else schedule.at or schedule.next_after(tx.now)
            tx.update(runs, *unfinished, leaves_schedule=True)
        values["defined_by"] = self._config.directory.person_behind(actor)
        if update.propose:
            values["approved"] = False
        publish(tx, actor, "job.updated", change_job(tx, job, actor, **values, **DISARMED))
        if update.approve_model:
            self._approvals.record_model_yes(tx, actor, queries.job_row(tx, name))
        self._asks.grants.end_for(tx, job_holder(job.name), "the job changed")
        if update.propose or job.proposal_ask:
            self._proposals.open(tx, queries.job_row(tx, name))
        if run and update.propose:
            self._pausing.wind_down(tx, job, "the job was changed", actor)
        elif run and run.attempts == 0:
            self._runs.ask_again(tx, run)
        return queries.get_job(tx, name)

    def approve(self, tx: Tx, name: str, actor: Actor) -> Job:
        """Switch the job on. If each run needs a yes, this is it for the waiting run or else the next."""
        job = self.access.seen(tx, actor, name)
        self.access.require(tx, actor, self._what_approving_is(job, actor), job)
        if job.proposal_ask or (not job.approved and self._approvals.takes_a_vote(job, actor)):
            if not (job.proposal_ask and actor.is_among(self._asks.get(tx, job.proposal_ask).approvers)):
                self._approvals.require_approver(job, actor)  # A deputy has a say only on an open ask.
            self._asks.respond(tx, job.proposal_ask or self._proposals.open(tx, job).id, actor, _APPROVE)
            return queries.get_job(tx, name)
        run = queries.open_run(tx, job)
        armed = {}
        if run and run.status == "waiting_approval":
            self._asks.respond(tx, run.approval_ask, actor, _APPROVE)
        elif not queries.schedule_of(job).is_timed:
            if queries.definition_of(job).require_approval and job.approved and job.enabled:
                raise Conflict(f"no run of {job.name} is waiting for a yes; each one asks when it starts")
        elif inputs := self._approvals.approvable(tx, job, actor, job.defined_by):
            armed = run_approvals.as_armed(inputs.approved_by(actor))
            self._approvals.record_run_yes(tx, actor, job, inputs, None)
        elif queries.definition_of(job).require_approval and job.approved:
            self._approvals.require_approver(job, actor)
            raise Conflict(f"each run of {job.name} takes a vote, so wait for the next one to ask")
        if not job.approved:
            self._approvals.record_job_yes(tx, actor, job, f"Switch on the job {job.name}")
        view = switch_on(tx, queries.job_row(tx, name), actor, **armed)
        if armed:
            publish(tx, actor, "job.armed", view)
        return view

    def reject(self, tx: Tx, name: str, actor: Actor) -> Job:
        job = self.access.seen(tx, actor, name)
        self.access.require(tx, actor, self._what_rejecting_is(tx, job, actor), job)
        run = queries.open_run(tx, job)
        self._runs.cancel_waiting(tx, job, f"the job was rejected by {actor.person}", actor)
        for ask_id in (job.proposal_ask, run and run.status == "waiting_approval" and run.approval_ask):
            if ask_id and actor.is_among(self._asks.get(tx, ask_id).approvers):
                self._asks.respond(tx, ask_id, actor, Response(decision="reject"))
        self._pausing.wind_down(tx, job, f"the job was rejected by {actor.person}", actor)
        self._proposals.withdraw(tx, job, f"the job was rejected by {actor.person}")
        self._asks.grants.end_for(tx, job_holder(job.name), "the job was rejected")
        job = queries.job_row(tx, name)
        return reject_job(tx, job, actor, **DISARMED)

    def remove(self, tx: Tx, name: str, actor: Actor) -> SwitchedJob:
        """The job's runs and sessions stay."""
        job = self.access.job(tx, actor, "remove", name)
        chains.refuse_removal(tx, job, self.access.reader(tx, actor).hidden)
        effects = list(consequences.of_removing(tx, job))
        self._runs.cancel_waiting(tx, job, f"the job was removed by {actor.person}", actor)
        if run := queries.open_run(tx, job):
            self._runs.end(tx, run, "cancelled", f"the job was removed by {actor.person}", actor)
        self._proposals.withdraw(tx, job, f"the job was removed by {actor.person}")
        self._asks.grants.end_for(tx, job_holder(job.name), "the job was removed")
        view = queries.get_job(tx, name).model_copy(update={"enabled": False, "next_run_at": None})
        retention.drop_kept_of(tx, job)
        tx.delete(jobs, jobs.c.seq == job.seq)
        visibility.note_removal(tx, job)
        records.of_job(tx, actor, "removed", job)
        publish(tx, actor, "job.removed", view)
        memory.set_aside(tx, self._config, job)  # Last, since no rollback moves a file back.
        return SwitchedJob(**dict(view), effects=effects)

    def retry(self, tx: Tx, run_id: str, actor: Actor, from_start: bool = False) -> Run:
        """A new run that goes on where this one failed. It approves nothing, and a run gets only one."""
        return self._retries.start(tx, run_id, actor, from_start=from_start)

    def fire_due(self, tx: Tx) -> None:
        due = jobs.select().where(_SCHEDULED, jobs.c.next_run_at <= tx.now).order_by(jobs.c.next_run_at)
        batch = tx.rows(due.limit(_FIRE_AT_ONCE))
        tx.each(batch, lambda job: self._runs.open_scheduled(tx, job))

    def next_due(self, tx: Tx) -> datetime | None:
        due: datetime | None = tx.rows(_NEXT_DUE)[0].due
        return due

    def tidied(self, tx: Tx, fields: dict[str, Any]) -> Definition:
        """With its paths and its people as they are stored."""
        config = self._config
        file, path, owner = fields.get("file"), fields.get("path"), fields.get("owner")

        def portable(typed: str) -> str:
            return tx.outside(f"the path {typed}", lambda: task_files.portable(typed, config), "portable")

        tidied = {
            "file": file and portable(file),
            "path": path and portable(path),
            "owner": owner and config.directory.person(owner),
            **{key: spelled(config.directory, key, fields.get(key, [])) for key in ("viewers", "operators")},
        }
        return Definition(**fields | tidied)

    def _what_approving_is(self, job: Row, actor: Actor) -> Action:
        if job.proposal_ask or (not job.approved and self._approvals.takes_a_vote(job, actor)):
            return "decide"
        if not job.approved:
            return "switch_on"
        is_for_a_run = job.status == "waiting_approval" or queries.definition_of(job).require_approval
        return "decide" if job.enabled and is_for_a_run else "resume"

    def _what_rejecting_is(self, tx: Tx, job: Row, actor: Actor) -> Action:
        is_asked = job.proposal_ask and actor.is_among(self._asks.get(tx, job.proposal_ask).approvers)
        return "decide" if is_asked else "reject"

    def _cancel_the_gated(self, tx: Tx, job: Row, actor: Actor) -> None:
        """Runs that were opened behind a gate must not start for want of one."""
        if queries.definition_of(job).require_approval:
            self._runs.cancel_waiting(tx, job, "the job was changed", actor)
        run = queries.open_run(tx, job)
        is_yet_to_ask = run and not run.approved_by and queries.definition_of(job).require_approval
        if run and not run.attempts and (run.status == "waiting_approval" or is_yet_to_ask):
            self._runs.end(tx, run, "cancelled", "the job was changed", actor)

    def _checked(
        self, tx: Tx, actor: Actor, name: str, fields: dict[str, Any], schedule: Schedule, approve_model: bool
    ) -> dict[str, Any]:
        """The columns for a definition. Better to hear now, than at night, that it cannot run."""
        config, definition = self._config, self.tidied(tx, fields)
        definition.check_kind_of_work()
        hidden = self.access.reader(tx, actor).hidden
        chains.check(tx, name, schedule, definition, hidden)
        if definition.session:
            others = (
                jobs.c.canonical_name != canonical(name),
                jobs.c.definition["session"].as_string() == definition.session,
            )
            if other := tx.row(select(jobs.c.seq, jobs.c.name).where(*others)):
                user = "another job" if other.seq in hidden else f"the job {other.name}"
                raise Conflict(f"{user} uses the session {definition.session!r}; choose another name")
        plan = make_plan(tx, definition.model_copy(update={"file": None}), config)
        if task := definition.file:
            tx.outside(
                f"task file {task}", lambda: task_files.create_if_missing(task, name, config), "create"
            )
            make_plan(tx, definition, config)
        approval = {"approved_model": plan.agent.model_name} if approve_model and plan.agent else {}
        return {"definition": definition.model_dump(mode="json"), **approval}


def _changes(
    job: Row, values: dict[str, Any], schedule: Schedule, update: JobUpdate, secrets: Secrets
) -> list[str]:
    """What an update would change, in words."""
    changes = list(job_details.changes(job, schedule, Definition(**values["definition"]), secrets))
    if (model := values.get("approved_model", job.approved_model)) != job.approved_model:
        changes.append(job_details.change("approve_model", job.approved_model, model, secrets))
    if update.propose and not job.proposal_ask:
        changes.append("proposed it")
    return changes
