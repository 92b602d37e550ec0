"""Opening a run, its approval, waking it when people have answered, and cancelling it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from gateway.asks.models import MAX_BODY, Ask, AskRequest
from gateway.asks.service import Asks
from gateway.config import Config
from gateway.errors import Invalid
from gateway.ids import new_id
from gateway.people import Actor
from gateway.store import Row, Tx
from scheduler import sessions, transitions, views
from scheduler.models import Run, RunEnd
from scheduler.plans import Plan, make_plan
from scheduler.stretch import requester_for
from scheduler.tables import jobs, runs


@dataclass(frozen=True)
class Yes:
    """Someone's approval of one run of the plan with this digest."""

    person: str
    digest: str


class Runs:
    def __init__(self, config: Config, asks: Asks) -> None:
        self._config = config
        self._asks = asks
        asks.on_close(self._ask_closed)

    def open(
        self, tx: Tx, job: Row, *, scheduled_for: datetime | None, yes: Yes | None = None, retry: bool = True
    ) -> Row:
        """`scheduled_for` is None for a run started by hand."""
        tx.update(jobs, jobs.c.seq == job.seq, next_run_at=None, armed_by=None, armed_digest=None)
        if yes is None and job.armed_by:
            yes = Yes(job.armed_by, job.armed_digest)
        definition = views.definition_of(job)
        run = tx.insert(
            runs,
            id=new_id("run"),
            job_seq=job.seq,
            job=job.name,
            canonical_job=job.canonical_name,
            status="queued",
            trigger="schedule" if scheduled_for else "manual",
            session=sessions.create(tx, job.name),
            approved_by=yes and yes.person,
            digest=yes and yes.digest,
            retries=definition.retries if retry else 0,
            attempts=0,
            stretch=0,
            output="",
            due_at=tx.now,
            scheduled_for=scheduled_for,
            created_at=tx.now,
        )
        if not definition.require_approval or self.cleared_plan(tx, run):
            transitions.publish_run(tx, run)
        return views.run_row(tx, run.id)

    def cleared_plan(self, tx: Tx, run: Row) -> Plan | None:
        """The plan that a queued run may start with. If None, the run now waits for a yes or has failed."""
        definition = views.definition_of(views.job_of(tx, run))
        try:
            plan = make_plan(definition, self._config)
            if not definition.require_approval or (run.approved_by and run.digest == plan.digest()):
                return plan
            self._ask_for_approval(tx, run, plan)
        except Invalid as error:
            self.end(tx, run, "failed", str(error))
        return None

    def cancel(self, tx: Tx, run_id: str, actor: Actor) -> Run:
        reason = f"the run was cancelled by {actor.person}"
        return views.run_view(tx, self.end(tx, views.run_row(tx, run_id), "cancelled", reason))

    def end(self, tx: Tx, run: Row, status: RunEnd, reason: str | None, **values: Any) -> Row:
        ended = transitions.end(tx, run, status, reason, **values)
        self._asks.withdraw(tx, run.id, reason if status == "cancelled" and reason else f"the run {status}")
        return ended

    def _ask_for_approval(self, tx: Tx, run: Row, plan: Plan) -> None:
        body = plan.describe()
        if len(body) > MAX_BODY:
            raise Invalid(
                f"the task is too long to show to an approver; keep it under {MAX_BODY:,} characters"
            )
        title = f"Run {run.job}?" + (" It has changed since it was approved." if run.approved_by else "")
        request = AskRequest(kind="approval", title=title, body=body, policy=plan.definition.policy)
        ask = self._asks.open(tx, request, requester_for(run))
        transitions.move(
            tx, run, "waiting_approval", approval_ask=ask.id, approved_by=None, digest=plan.digest()
        )

    def _ask_closed(self, tx: Tx, ask: Ask) -> None:
        if ask.run_id is None:
            return
        run = views.run_row(tx, ask.run_id)
        if run.status == "waiting_approval" and run.approval_ask == ask.id:
            if ask.status == "approved":
                transitions.move(tx, run, "queued", approved_by=ask.decisions[-1].person)
            else:
                self.end(tx, run, "skipped", f"approval {ask.summary}")
        elif run.status == "waiting_answer" and not self._asks.of_run(tx, run.id, "pending"):
            transitions.move(tx, run, "queued")
