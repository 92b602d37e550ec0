"""Pausing and resuming a job."""

from gateway.asks.service import Asks
from gateway.model.people import Actor
from gateway.store import Row, Tx
from scheduler.jobs import consequences
from scheduler.jobs.access import JobAccess
from scheduler.jobs.consequences import WindDown
from scheduler.jobs.effects import Effect, SwitchedJob
from scheduler.jobs.proposals import Proposals
from scheduler.jobs.run_approvals import DISARMED
from scheduler.jobs.runs import Runs
from scheduler.state import records
from scheduler.state.tables import runs
from scheduler.state.transitions import change_job, due_if_switched_on


class Pausing:
    def __init__(self, asks: Asks, runs: Runs, proposals: Proposals, access: JobAccess) -> None:
        self._asks = asks
        self._runs = runs
        self._proposals = proposals
        self._access = access

    def enable(self, tx: Tx, name: str, actor: Actor) -> SwitchedJob:
        job = self._access.job(tx, actor, "resume", name)
        effects = list(consequences.of_resuming(tx, job))
        if not job.enabled:
            records.of_job(tx, actor, "resumed", job)
        view = change_job(tx, job, actor, enabled=True, next_run_at=due_if_switched_on(tx, job))
        return SwitchedJob(**dict(view), effects=effects)

    def disable(self, tx: Tx, name: str, actor: Actor) -> SwitchedJob:
        job = self._access.job(tx, actor, "pause", name)
        effects, reason = self.foresee_pause(tx, job, actor), f"the job was disabled by {actor.person}"
        if job.enabled:
            records.of_job(tx, actor, "paused", job)
        if run := self._cancel_the_waiting(tx, job, reason, actor):
            tx.update(runs, runs.c.id == run.id, retries_paused=True)
        self._proposals.withdraw(tx, job, reason)
        view = change_job(tx, job, actor, enabled=False, **DISARMED)
        return SwitchedJob(**dict(view), effects=effects)

    def foresee_pause(self, tx: Tx, job: Row, actor: Actor) -> list[Effect]:
        return list(consequences.of_pausing(tx, job, self._asks.grants, self._access.reader(tx, actor)))

    def wind_down(self, tx: Tx, job: Row, reason: str, actor: Actor) -> None:
        """For a job that loses its approval. Unlike after a pause, the run under way is never retried."""
        if run := self._cancel_the_waiting(tx, job, reason, actor):
            tx.update(runs, runs.c.id == run.id, retries=0)

    def _cancel_the_waiting(self, tx: Tx, job: Row, reason: str, actor: Actor) -> Row | None:
        """Gives the run whose attempt is under way, and may finish."""
        fates = WindDown.of(tx, job)
        # The open run is last, or the next would get its turn.
        for run in filter(None, (*fates.waiting_turn, fates.cancelled)):
            self._runs.end(tx, run, "cancelled", reason, actor)
        return fates.goes_on
