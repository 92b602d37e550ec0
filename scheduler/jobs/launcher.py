"""Starting a run by hand or by a trigger."""

from gateway.access.actors import Bearer
from gateway.asks.service import Asks
from gateway.config import Config
from gateway.model.people import Actor
from gateway.model.responses import Response
from gateway.store import Row, Tx
from gateway.util.errors import Conflict, NotAllowed
from scheduler.jobs import consequences, run_approvals
from scheduler.jobs.access import JobAccess
from scheduler.jobs.direct_approvals import DirectApprovals
from scheduler.jobs.effects import Effect, StartedRun
from scheduler.jobs.run_approvals import DISARMED
from scheduler.jobs.runs import Runs
from scheduler.jobs.starts import Start
from scheduler.state import queries
from scheduler.state.models import RunRequest
from scheduler.state.tables import jobs, runs

_AS_USUAL = RunRequest()
_APPROVE = Response(decision="approve")


class Launcher:
    def __init__(self, config: Config, asks: Asks, runs: Runs) -> None:
        self._config = config
        self._asks = asks
        self._runs = runs
        self._access = JobAccess(config)
        self._approvals = DirectApprovals(config)

    def run_now(
        self, tx: Tx, name: str, actor: Actor, request: RunRequest, key: str | None = None
    ) -> StartedRun:
        """An approver who starts a run by hand has thereby said yes. If that is not enough, it asks."""
        job = self._access.job(tx, actor, "run", name)
        start = Start.by(actor, job, request, self._config, key)
        if run := start.earlier(tx):
            return _started(tx, run, [])
        if not job.approved:  # A success would switch it on.
            self._access.require(tx, actor, "switch_on", job)
        if not job.approved and self._approvals.takes_a_vote(job, actor):
            raise NotAllowed(f"{job.name} is proposed, and its policy takes a vote; see `sayso jobs approve`")
        if (run := queries.open_run(tx, job)) and self._is_the_one_meant(tx, run, start, actor):
            self._asks.respond(tx, run.approval_ask, actor, _APPROVE)
            retries = run.retries if request.retry else 0
            tx.update_by(runs, {"id": run.id}, retries=retries, verbose=request.verbose)
            return _started(tx, run, [Effect.of("approves_waiting")])
        effects = self._effects(tx, start)
        if job.armed_by and _stands_in_for_the_next_due(tx, start) and not queries.schedule_of(job).at:
            effects.append(Effect.of("uses_approval"))
        return _started(tx, self._open_with_a_yes(tx, start, actor), effects)

    def request_run(self, tx: Tx, name: str, actor: Actor, request: RunRequest = _AS_USUAL) -> StartedRun:
        """Start a run without saying yes to anything. If the job needs a yes, it asks."""
        job = self._access.job(tx, actor, "run", name)
        _refuse_if_proposed(job)
        return self._open(tx, Start.by(actor, job, request, self._config))

    def trigger(
        self, tx: Tx, name: str, by: Bearer, request: RunRequest, key: str | None = None
    ) -> StartedRun:
        """As `request_run`, for a program. It heeds a pause, and leaves a one-shot job its own run."""
        job = self._access.job(tx, by, "run", name)
        start = Start(job, request, by, self._config.directory.person_behind(by), key, by_a_trigger=True)
        if run := start.earlier(tx):
            return _started(tx, run, [])
        _refuse_if_proposed(job)
        if not job.enabled:
            raise Conflict(f"{job.name} is paused; resume it first: `sayso jobs enable {job.name}`")
        return self._open(tx, start)

    def foresee_run(self, tx: Tx, job: Row, actor: Actor) -> list[Effect]:
        """What `request_run` would do."""
        return self._effects(tx, Start.by(actor, job, _AS_USUAL, self._config))

    def _effects(self, tx: Tx, start: Start) -> list[Effect]:
        return list(consequences.of_starting(tx, start, self._access.reader(tx, start.actor)))

    def _open(self, tx: Tx, start: Start) -> StartedRun:
        effects = self._effects(tx, start)
        return _started(tx, self._runs.open(tx, start), effects)

    def _is_the_one_meant(self, tx: Tx, run: Row, start: Start, actor: Actor) -> bool:
        """Whether starting a run means a yes to this one, which waits. A key names a run of its own."""
        if run.status != "waiting_approval" or start.key:
            return False
        ask = self._asks.get(tx, run.approval_ask)
        return run.params == start.values(self._config) and (
            actor.is_among(ask.approvers) or not start.may_queue
        )

    def _open_with_a_yes(self, tx: Tx, start: Start, actor: Actor) -> Row:
        job, person = start.job, start.requested_by
        inputs = self._approvals.approvable(tx, job, actor, person, start.values(self._config))
        yes = inputs.approved_by(actor) if inputs else {}
        if _stands_in_for_the_next_due(tx, start):
            tx.update_by(jobs, {"seq": job.seq}, **DISARMED)
            yes = yes or run_approvals.armed_in(job)
        run = self._runs.open(tx, start, **yes)
        if inputs or not job.approved:
            self._approvals.record_run_yes(tx, actor, job, inputs, run)
        if run.status == "queued" and not run.approved_by and self._approvals.can_vote_here(tx, job, person):
            self._runs.cleared_plan(tx, run)  # Its queue's worker would ask later, without this vote.
            run = queries.run_row(tx, run.id)
        if run.status == "waiting_approval":
            ask = self._asks.get(tx, run.approval_ask)
            if ask.quorum > 1 and person in ask.approvers:
                self._asks.respond(tx, ask.id, actor, _APPROVE)
        return run


def _stands_in_for_the_next_due(tx: Tx, start: Start) -> bool:
    return not (start.request.params or queries.open_run(tx, start.job))


def _started(tx: Tx, run: Row, effects: list[Effect]) -> StartedRun:
    view = queries.get_run(tx, run.id)
    if view.finished_at:  # It could not start, so only the yes that it took is gone.
        effects = [effect for effect in effects if effect.kind == "uses_approval"]
    return StartedRun(**dict(view), effects=effects)


def _refuse_if_proposed(job: Row) -> None:
    if not job.approved:
        raise Conflict(f"{job.name} is only proposed; approve it first: `sayso jobs approve {job.name}`")
