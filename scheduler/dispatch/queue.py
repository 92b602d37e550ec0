"""Handing runs to workers, and taking them back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import bindparam, func, select

from gateway.asks.service import Asks
from gateway.config import Config
from gateway.store import ReadFirst, Row, Tx
from gateway.util.backoff import exponential_backoff
from gateway.util.secrets import hash_token, new_token
from scheduler.jobs.runs import Runs
from scheduler.process.processes import Leader, ProcessTag
from scheduler.replay import interruptions
from scheduler.replay.lease import AT_WORK, Failed, Finished, Interrupted, Lease, Outcome, Parked
from scheduler.replay.ledger import Ledger
from scheduler.state import notices, queries, sessions, transitions, work_time
from scheduler.state.tables import attempts, runs

_BRIEFLY = select(runs.c.id, runs.c.job, runs.c.task_id)
_HELD = _BRIEFLY.add_columns(runs.c.status).where(runs.c.token_hash.is_not(None))
_DUE = (
    _BRIEFLY.where(runs.c.due_at <= bindparam("now"))
    .order_by(runs.c.due_at, runs.c.seq)
    .limit(bindparam("most"))
)


@dataclass(frozen=True)
class Claim:
    lease: Lease
    token: str
    worked: float
    """Seconds that this attempt has used of its timeout."""
    last_failure: str | None
    needs_review: bool
    """Whether an earlier lease was cut off in a side effect."""


@dataclass(frozen=True)
class RunFilter:
    """The runs that one dispatcher may take."""

    only_run: str | None = None
    not_runs: Collection[str] = ()
    task_id: int | None = None

    def has(self, run: Row) -> bool:
        is_named = self.only_run in (None, run.id) and self.task_id in (None, run.task_id)
        return is_named and run.id not in self.not_runs


class RunQueue:
    def __init__(self, config: Config, asks: Asks, runs: Runs, ledger: Ledger) -> None:
        self._config = config
        self._asks = asks
        self._runs = runs
        self._ledger = ledger

    def outlook(self, tx: Tx) -> tuple[bool, datetime | None]:
        """Whether a run is ready, and when the next one will become so."""
        return bool(_due(tx, 1)), tx.value(select(func.min(runs.c.due_at)).where(runs.c.due_at > tx.now))

    def claim(self, tx: Tx, run_filter: RunFilter, concurrency: int) -> list[Claim]:
        """For whoever can wait for the files of all the runs that are ready."""
        claims, unread = self.claim_at_hand(tx, run_filter, concurrency)
        if unread:
            raise ReadFirst
        return claims

    def claim_at_hand(self, tx: Tx, run_filter: RunFilter, concurrency: int) -> tuple[list[Claim], list[str]]:
        """Also gives the runs whose files must be read first. They keep their place, so none starves."""
        claims: list[Claim] = []
        unread: list[str] = []
        held = tx.rows(_HELD)
        # A cancelled run's processes take a moment to end, and its job's next run waits for that.
        busy_jobs = {run.job for run in held}
        while (free := concurrency - _places_taken(held, run_filter) - len(claims) - len(unread)) > 0:
            if run_filter.only_run:
                named = tx.find_all(runs, id=run_filter.only_run)
                due: Sequence[Row] = [run for run in named if run.due_at and run.due_at <= tx.now]
            else:
                due = _due(tx, free + len(held) + len(unread) + len(run_filter.not_runs))
            ready = [
                run
                for run in due
                if run_filter.has(run) and run.job not in busy_jobs and run.id not in unread
            ]
            left_a_place = False
            for run in ready[:free]:
                try:
                    if claim := self.take(tx, queries.run_row(tx, run.id)):
                        claims.append(claim)
                    else:
                        left_a_place = True
                except ReadFirst:
                    unread.append(run.id)
            if not left_a_place:
                break
        return claims, unread

    def claim_one(self, tx: Tx, run_filter: RunFilter, concurrency: int, run_id: str) -> list[Claim]:
        """As `claim`, but it waits for no other run's files."""
        has_room = _places_taken(tx.rows(_HELD), run_filter) < concurrency
        return self.claim(tx, RunFilter(only_run=run_id), 1) if has_room else []

    def held(self, tx: Tx, run_filter: RunFilter) -> list[tuple[Lease, ProcessTag, Leader | None]]:
        """Leases that have not been released. With no worker alive, a crash has left them."""
        rows = [queries.run_row(tx, run.id) for run in tx.rows(_HELD) if run_filter.has(run)]
        return [
            (lease := Lease.of(run), self.tag(tx, lease), run.process and Leader(*run.process))
            for run in rows
        ]

    def tag(self, tx: Tx, lease: Lease) -> ProcessTag:
        return ProcessTag(lease.tag, self._ledger.finished_steps(tx, lease))

    def note_process(self, tx: Tx, lease: Lease, leader: Leader) -> None:
        """The process is let go only after this, so a worker that has lost the run starts nothing."""
        lease.require_current(tx)
        tx.update_by(runs, {"id": lease.run_id}, process=list(leader))

    def note_work(self, tx: Tx, lease: Lease, seconds: float) -> None:
        if run := lease.held_run(tx):
            work_time.report(tx, run, seconds)

    def release(self, tx: Tx, lease: Lease, outcome: Outcome, worked: float | None) -> None:
        """Call once the lease's processes are gone. `worked` is None if its worker is lost."""
        output = self._config.secrets.storable(outcome.output)
        kept = {"output": output} if output or isinstance(outcome, Finished) else {}
        if (held := lease.held_run(tx)) is None:
            return
        (run,) = tx.update_by(runs, {"id": held.id}, token_hash=None, process=None, **kept)
        work_time.settle(tx, run, worked, **kept)
        notices.note_end(tx, run)
        if run.status not in AT_WORK:
            return
        interruptions.forget_parked_steps(tx, lease)
        if run.status == "waiting_answer":  # It was waiting in place.
            if isinstance(outcome, Parked | Interrupted):
                if not self._asks.has_open(tx, run.id):
                    transitions.move(tx, run, "queued")
                return
            run = transitions.move(tx, run, "running")
        self._settle(tx, run, lease, outcome, held.token_hash)

    def is_last(self, tx: Tx, lease: Lease, failure: Failed) -> bool:
        """Whether no retry follows."""
        run = queries.run_row(tx, lease.run_id)
        return not (failure.retryable and queries.has_a_retry_left(run))

    def take(self, tx: Tx, run: Row) -> Claim | None:
        """None if the run turns out to need a yes first, or cannot start. `ReadFirst` leaves it as it was."""
        values = {}
        if run.plan is None or run.files is not None:
            plan = self._runs.cleared_plan(tx, run)
            if plan is None:
                return None
            values = {} if run.plan else {"plan": plan.model_dump(mode="json"), "started_at": tx.now}
        attempt = work_time.latest_attempt(tx, run) if run.attempts else None
        if attempt is None or attempt.finished_at:
            fresh = {"status": "running", "output": "", "worked": 0.0, "started_at": tx.now}
            attempt = tx.insert(attempts, run_id=run.id, number=run.attempts + 1, **fresh)
        token = new_token()
        run = transitions.move(
            tx,
            run,
            "running",
            attempts=attempt.number,
            epoch=run.epoch + 1,
            token_hash=hash_token(token),
            output=attempt.output,
            reason=None,
            digest=None,
            **values,
        )
        work_time.report(tx, run, 0)
        previous = tx.find(attempts, run_id=run.id, number=run.attempts - 1) if run.attempts > 1 else None
        lease = Lease.of(run)
        needs_review = interruptions.has_any(tx, lease)
        return Claim(lease, token, attempt.worked, previous.reason if previous else None, needs_review)

    def _settle(self, tx: Tx, run: Row, lease: Lease, outcome: Outcome, token_hash: str) -> None:
        match outcome:
            case Finished() if interruptions.unfinished_steps(tx, lease):
                transitions.move(tx, run, "queued", reason="it ended with a step cut off")
            case Finished() if run.reported_end:
                self._runs.end_as_reported(tx, run)
            case Finished() if run.held_open:
                self._hold_open(tx, run, lease, token_hash)
            case Finished():
                self._runs.end(tx, run, "verified", outcome.caveat)
            case Parked():
                # The answer may have come while the run was on its way out.
                still_open = self._asks.has_open(tx, run.id)
                transitions.move(tx, run, "waiting_answer" if still_open else "queued")
            case Interrupted():
                interruptions.note_interruption(tx, self._ledger, lease)
                transitions.move(
                    tx, run, "queued", reason="executor_died: Sayso stopped while it was running"
                )
            case Failed():
                self._fail(tx, run, lease, outcome)

    def _hold_open(self, tx: Tx, run: Row, lease: Lease, token_hash: str) -> None:
        limit = lease.plan.definition.timeout
        left = limit - work_time.latest_attempt(tx, run).worked
        tx.update_by(
            runs, {"id": run.id}, held_token_hash=token_hash, held_until=tx.after(left) if limit else None
        )

    def _fail(self, tx: Tx, run: Row, lease: Lease, failure: Failed) -> None:
        reason = self._config.secrets.storable(failure.reason)
        is_last = self.is_last(tx, lease, failure)
        base = lease.plan.definition.backoff
        cap = max(base, self._config.scheduler.max_backoff)
        delay = max(exponential_backoff(run.attempts, base=base, cap=cap), min(failure.retry_after, cap))
        if failure.is_busy and not is_last and _take_a_free_wait(tx, run, reason):
            transitions.move(tx, run, "backoff", due_at=tx.after(delay), reason=reason)
            return
        sessions.append(tx, run.session, run.id, "error", reason, attempt=run.attempts)
        if is_last:
            self._runs.end(tx, run, "failed", reason)
            return
        transitions.end_attempt(tx, run, "failed", reason)
        transitions.move(
            tx, run, "backoff", due_at=tx.after(delay), reason=reason, held_open=False, reported_end=None
        )


def _places_taken(held: Sequence[Row], run_filter: RunFilter) -> int:
    """A run that waits in place takes none."""
    return sum(run_filter.has(run) and run.status != "waiting_answer" for run in held)


def _take_a_free_wait(tx: Tx, run: Row, reason: str) -> bool:
    """After it, the same attempt goes on. There is one for each answered request, so they have an end."""
    key = f"wait-after-request:{run.requests}"
    return bool(run.requests) and sessions.append(
        tx, run.session, run.id, "error", reason, key=key, attempt=run.attempts
    )


def _due(tx: Tx, most: int) -> Sequence[Row]:
    return tx.rows(_DUE, now=tx.now, most=most)
