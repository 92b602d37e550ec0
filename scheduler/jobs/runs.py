"""Opening a run, its approval, waking it when people have answered, and cancelling it."""

from typing import Any

from gateway.access.audit import SAYSO
from gateway.asks.service import Asks
from gateway.config import Config
from gateway.model.asks import Ask
from gateway.model.people import Actor
from gateway.store import Row, Tx
from gateway.util.errors import Conflict, Invalid
from gateway.util.ids import new_id
from gateway.util.text import clip
from scheduler.jobs import chains, run_approvals, starts
from scheduler.jobs.access import JobAccess
from scheduler.jobs.run_approvals import DISARMED, NO_YES, Inputs
from scheduler.jobs.starts import Start
from scheduler.plans import task_files
from scheduler.plans.plan import Plan, make_plan
from scheduler.plans.profiles import is_listed
from scheduler.replay import script_history
from scheduler.replay.lease import requester_for, retried_by
from scheduler.replay.tool_approvals import job_holder
from scheduler.state import notices, parameters, queries, records, retention, sessions, transitions
from scheduler.state.models import Predecessor, Run, RunEnd, RunRequest
from scheduler.state.tables import jobs, runs
from scheduler.state.wording import standing

_AS_USUAL = RunRequest()
_WAITING_TURN: dict[str, Any] = {"status": "waiting_turn", "due_at": None}


class Runs:
    def __init__(self, config: Config, asks: Asks) -> None:
        self._config = config
        self._asks = asks
        self._access = JobAccess(config)
        asks.on_close(self._ask_closed)

    def open_scheduled(self, tx: Tx, job: Row) -> Row:
        """Only this uses a yes that was given ahead, which is for the run that is next due."""
        tx.update_by(jobs, {"seq": job.seq}, next_run_at=None, **DISARMED)
        origin: dict[str, Any] = {
            "trigger": "schedule",
            "started_by": "schedule",
            "requested_by": job.defined_by,
        }
        defaults = parameters.filled(queries.definition_of(job).params, {})
        run = self._insert(
            tx,
            job,
            SAYSO,
            **origin,
            scheduled_for=job.next_run_at,
            params=defaults,
            **run_approvals.armed_in(job),
        )
        return self.announce(tx, job, run, SAYSO)

    def open(self, tx: Tx, start: Start, **values: Any) -> Row:
        """If its job has an open run, it waits for its turn, and asks for a yes only then."""
        job, actor, values = start.job, start.actor, start.columns(self._config) | values
        if (under_way := queries.open_run(tx, job)) is None:
            tx.update_by(jobs, {"seq": job.seq}, next_run_at=None)
            return self.announce(tx, job, self._insert(tx, job, actor, start.request, **values), actor)
        if not start.may_queue:
            raise Conflict(
                f"{job.name} runs one at a time, and {under_way.id} {standing(under_way.status)}; "
                f"let it end, or stop it with `sayso runs cancel {under_way.id}`"
            )
        if not starts.has_room(tx, job):
            raise starts.queue_is_full(job)
        run = self._insert(tx, job, actor, start.request, **_WAITING_TURN, **values)
        transitions.publish_run(tx, run, actor)
        return run

    def insert_retry(self, tx: Tx, job: Row, old: Row, run_id: str, actor: Actor) -> Row:
        """Follow it with `announce`. It has no yes: one given ahead stays for the run that it is for."""
        tx.update_by(jobs, {"seq": job.seq}, next_run_at=None)
        # Whoever chose the values stays its requester, and `retried_by` gives the second one.
        requested_by = old.requested_by or self._config.directory.person_behind(actor)
        origin: dict[str, Any] = {
            "trigger": "manual",
            "started_by": actor.person,
            "requested_by": requested_by,
        }
        return self._insert(
            tx, job, actor, id=run_id, retry_of=old.id, params=old.params, after=old.after, **origin
        )

    def announce(self, tx: Tx, job: Row, run: Row, actor: Actor) -> Row:
        """For a new run. If it needs a yes, this asks for it."""
        definition = queries.definition_of(job)
        # Only the workers of its queue may have the task file, so then they do the asking.
        if not definition.require_approval or definition.queue or self.cleared_plan(tx, run, actor=actor):
            transitions.publish_run(tx, run, actor)
        return queries.run_row(tx, run.id)

    def cleared_plan(self, tx: Tx, run: Row, void: str | None = None, actor: Actor = SAYSO) -> Plan | None:
        """The plan that a due run may start or go on with. If None, it now waits for a yes or has failed.

        `void` says why it has lost a yes. If this raises `ReadFirst`, the run is as it was.
        """
        job = queries.job_of(tx, run)
        try:
            plan = Plan.model_validate(run.plan) if run.plan else self._plan(tx, job, run)
            inputs = Inputs.read(tx, plan, self._config)
            void = run_approvals.why_void(tx, run, inputs, self._config) if run.approved_by else void
            has_yes = run.approved_by and not void
            new_model = None if run.plan else self._unapproved_model(job, plan)
            if new_model and has_yes and run.approval_ask:
                # They were shown the model, so it holds for the job.
                tx.update_by(jobs, {"seq": job.seq}, approved_model=new_model)
                new_model = None
            if not new_model and (has_yes or not plan.definition.require_approval):
                if has_yes and run.files is None:  # The yes is from 0.1.0. From here on, changes count.
                    tx.update_by(runs, {"id": run.id}, files=inputs.files)
                return plan
            self._ask_for_approval(tx, run, inputs, new_model, void, actor)
        except Invalid as error:
            self.end(tx, run, "failed", str(error))
        return None

    def cancel(self, tx: Tx, run_id: str, actor: Actor) -> Run:
        run, reason = (
            self._access.run(tx, actor, "cancel", run_id),
            f"the run was cancelled by {actor.person}",
        )
        return queries.run_view(tx, self.end(tx, run, "cancelled", reason, actor))

    def end(self, tx: Tx, run: Row, status: RunEnd, reason: str | None, actor: Actor = SAYSO) -> Row:
        if run.attempts:
            caveats = script_history.caveats(tx, run.id, succeeded=status == "verified")
            reason = "; ".join(filter(None, (reason, clip("; ".join(caveats), 1000)))) or None
        ended = transitions.end(
            tx, run, status, reason, actor, held_token_hash=None, held_until=None, held_open=False
        )
        notices.note_end(tx, ended)
        if queries.can_be_retried(ended):
            retention.keep_for_a_retry(tx, ended, self._config.secrets)
        elif run.attempts:
            retention.drop_replay_data(tx, ended)
        retention.drop_overdue(tx)
        self._asks.withdraw(tx, run.id, reason if status == "cancelled" and reason else f"the run {status}")
        self._asks.grants.end_for(tx, run.id, "its run ended")
        if run.status != "waiting_turn":
            self._give_the_next_its_turn(tx, run.job_seq)
        for follower in chains.due_after(tx, ended):
            self._follow(tx, follower, ended)
        if keep := self._config.scheduler.keep_runs:
            retention.prune(tx, ended, keep)
        return ended

    def cancel_waiting(self, tx: Tx, job: Row, reason: str, actor: Actor) -> None:
        """Call it before ending the job's open run, or the first of them would get its turn."""
        for run in queries.waiting_turn(tx, job.seq):
            self.end(tx, run, "cancelled", reason, actor)

    def end_as_reported(self, tx: Tx, run: Row, actor: Actor = SAYSO) -> None:
        failure = run.summary or f"reported as failed in phase {run.phase!r}"
        self.end(tx, run, run.reported_end, failure if run.reported_end == "failed" else None, actor)

    def ask_again(self, tx: Tx, run: Row) -> None:
        """The job has changed under a run that has not started, so what people were shown no longer holds."""
        if run.status == "waiting_approval":
            run = transitions.move(tx, run, "queued")
            self._asks.withdraw(tx, run.id, "the job was changed")
        void = "its job was changed after it was approved" if run.approved_by else None
        retries = min(run.retries, queries.definition_of(queries.job_of(tx, run)).retries)
        (run,) = tx.update_by(runs, {"id": run.id}, **NO_YES, approval_ask=None, retries=retries)
        self.cleared_plan(tx, run, void)

    def _insert(self, tx: Tx, job: Row, actor: Actor, request: RunRequest = _AS_USUAL, **values: Any) -> Row:
        definition = queries.definition_of(job)
        run = tx.insert(
            runs,
            job_seq=job.seq,
            job=job.name,
            canonical_job=job.canonical_name,
            session=sessions.create(tx, job.name, definition.session),
            retries=definition.retries if request.retry else 0,
            verbose=request.verbose,
            owner=definition.owner or job.created_by or self._config.scheduler.owner,
            approves_job=not job.approved,
            attempts=0,
            epoch=0,
            output="",
            created_at=tx.now,
            **{"id": new_id("run"), "status": "queued", "due_at": tx.now} | values,
        )
        if run.retry_of:
            records.of_run(tx, actor, "retried", run, f"as a retry of {run.retry_of}")
        else:
            records.of_run(
                tx, actor, "started", run, None if run.started_by == actor.person else f"by {run.started_by}"
            )
        return run

    # These two read no file, so that ending a run never waits for one. The dispatcher asks for any yes.

    def _give_the_next_its_turn(self, tx: Tx, job_seq: int) -> None:
        for run in queries.waiting_turn(tx, job_seq)[:1]:
            tx.update_by(jobs, {"seq": job_seq}, next_run_at=None)
            transitions.move(tx, run, "queued")

    def _follow(self, tx: Tx, job: Row, ended: Row) -> None:
        has_room, is_busy = starts.has_room(tx, job), queries.open_run(tx, job) is not None
        origin = {"trigger": "after", "started_by": f"job {ended.job}", "requested_by": ended.requested_by}
        after = chains.as_predecessor(tx, ended).model_dump() | {"retried_by": retried_by(ended)}
        inputs = {"params": ended.params, "after": after}
        run = self._insert(tx, job, SAYSO, **origin, **inputs, **(_WAITING_TURN if is_busy else {}))
        if has_room:
            transitions.publish_run(tx, run)
        else:
            self.end(tx, run, "skipped", str(starts.queue_is_full(job)))

    def _plan(self, tx: Tx, job: Row, run: Row) -> Plan:
        definition, after = queries.definition_of(job), run.after and Predecessor(**run.after)
        # Checked again, since the job may have changed while the run waited.
        values = (parameters.inherited if after else parameters.filled)(definition.params, run.params)
        plan = make_plan(tx, definition, self._config, memory_of=job.name).with_inputs(values, after)
        if values != run.params:
            tx.update_by(runs, {"id": run.id}, params=values)
        self._asks.grants.end_for(tx, job_holder(job.name), "the job changed", but_version=plan.digest())
        if plan.task and not plan.definition.prompt and task_files.is_unfilled(plan.task, job.name):
            raise Invalid(f"the task file is still the template; fill it in: sayso jobs edit {job.name}")
        return plan

    def _unapproved_model(self, job: Row, plan: Plan) -> str | None:
        if plan.agent is None or self._config.agent is None:
            return None
        name = plan.agent.model_name
        return None if name == job.approved_model or is_listed(name, self._config.agent) else name

    def _ask_for_approval(
        self, tx: Tx, run: Row, inputs: Inputs, new_model: str | None, void: str | None, actor: Actor
    ) -> None:
        request = run_approvals.request_for(tx, run, inputs, new_model, void)
        ask = self._asks.open(tx, request, requester_for(run))
        shown = {"approval_ask": ask.id, "digest": inputs.plan.digest(), "files": inputs.files}
        # What it has done so far was done on their yes.
        approved_by = run.approved_by if run.attempts else None
        transitions.move(tx, run, "waiting_approval", actor, approved_by=approved_by, **shown)

    def _ask_closed(self, tx: Tx, ask: Ask) -> None:
        if ask.run_id is None:
            return
        run = queries.run_row(tx, ask.run_id)
        if run.status == "waiting_approval" and run.approval_ask == ask.id:
            if ask.replaced_by:
                edited = self._asks.get(tx, ask.replaced_by)
                tx.update_by(runs, {"id": run.id}, approval_ask=edited.id, params=edited.arguments)
            elif ask.status == "approved":
                values = ask.arguments if ask.edited_by else run.params
                transitions.move(tx, run, "queued", approved_by=", ".join(map(str, ask.votes)), params=values)
            else:
                self.end(tx, run, "failed" if run.attempts else "skipped", f"approval {ask.summary}")
        elif run.token_hash:
            tx.topics.add(run.id)  # Its script may be waiting in place.
        elif run.status == "waiting_answer" and not self._asks.has_open(tx, run.id):
            transitions.move(tx, run, "queued")
