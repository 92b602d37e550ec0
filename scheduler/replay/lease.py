"""A lease is a worker's hold on a run: from taking it until it parks, backs off or ends."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from sqlalchemy import bindparam, select

from gateway.model.asks import Requester
from gateway.store import Row, Tx
from gateway.util.errors import Conflict
from gateway.util.secrets import hash_token
from scheduler.plans.plan import Plan
from scheduler.state.tables import runs

AT_WORK = ("running", "waiting_answer")
"""The statuses of a run whose lease is current. With the second, its script waits in place."""

_HELD = select(*runs.c["id", "status", "attempts", "token_hash"]).where(
    runs.c.id == bindparam("run_id"), runs.c.epoch == bindparam("epoch"), runs.c.token_hash.is_not(None)
)


def requester_for(run: Row, quota: Literal["run"] | None = None) -> Requester:
    return Requester(
        id=run.id,
        label=f"job {run.job}",
        run_id=run.id,
        person=run.requested_by,
        quota=quota,
        owner=run.owner,
        retried_by=retried_by(run),
    )


def retried_by(run: Row) -> str | None:
    """Who retried this run, or the run that led to it."""
    who: str | None = run.started_by if run.retry_of else (run.after or {}).get("retried_by")
    return who


@dataclass(frozen=True)
class Lease:
    run_id: str
    epoch: int
    """Counts the run's leases, so that a worker that has lost the run can change nothing."""
    attempt: int
    job: str
    session: str
    plan: Plan
    requester: Requester
    verbose: bool
    is_retry: bool = False
    waiter: str | None = None
    """Who will wait in place for an ask that this request finds open."""

    @classmethod
    def of(cls, run: Row) -> Self:
        plan = Plan.model_validate(run.plan)
        requester = requester_for(run, quota="run")
        return cls(
            run.id,
            run.epoch,
            run.attempts,
            run.job,
            run.session,
            plan,
            requester,
            run.verbose,
            bool(run.retry_of),
        )

    @classmethod
    def with_token(cls, tx: Tx, token: str) -> Self | None:
        for column in ("token_hash", "held_token_hash"):
            if (run := tx.find(runs, **{column: hash_token(token)})) and run.status in AT_WORK:
                return cls.of(run)
        return None

    def without_quota(self) -> Self:
        """For what Sayso itself must ask about the run."""
        return replace(self, requester=replace(self.requester, quota=None))

    def with_waiter(self, waiter: str | None) -> Self:
        """Only a script waits in place. An agent goes on where it stopped anyway."""
        return replace(self, waiter=waiter if self.plan.definition.command else None)

    @property
    def may_replay(self) -> bool:
        """Whether it starts a script that has run before."""
        return bool(self.plan.definition.command) and (self.epoch > 1 or self.is_retry)

    @property
    def tag(self) -> str:
        """Put in the environment of the lease's processes, so that they can be found again."""
        return f"{self.run_id}.{self.epoch}"

    def is_current(self, tx: Tx) -> bool:
        run = self.held_run(tx)
        return run is not None and run.status in AT_WORK

    def held_run(self, tx: Tx) -> Row | None:
        """In brief. It is still held while a cancelled run's last words are being stored."""
        return tx.row(_HELD, run_id=self.run_id, epoch=self.epoch)

    def is_held(self, tx: Tx) -> bool:
        return self.held_run(tx) is not None

    def require_current(self, tx: Tx) -> None:
        if not self.is_current(tx):
            raise Conflict(f"run {self.run_id} has been stopped, so it can do nothing more")


@dataclass(frozen=True)
class Finished:
    output: str
    caveat: str | None = None


@dataclass(frozen=True)
class Failed:
    reason: str
    output: str = ""
    retryable: bool = True
    retry_after: float = 0
    """Seconds that the model's provider has asked us to wait."""
    is_busy: bool = False
    """The provider has only put the request off."""


@dataclass(frozen=True)
class Parked:
    output: str = ""


@dataclass(frozen=True)
class Interrupted:
    """Stopped from outside: by a cancel, a shutdown or a crash."""

    output: str = ""


Outcome = Finished | Failed | Parked | Interrupted
