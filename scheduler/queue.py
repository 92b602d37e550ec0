"""Handing runs to workers, and taking them back."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, and_, select

from gateway.asks.service import Asks
from gateway.backoff import doubled, should_retry
from gateway.config import Config
from gateway.secrets import hash_token, new_token
from gateway.store import Row, Tx
from scheduler import interruptions, sessions, transitions, views
from scheduler.ledger import Ledger
from scheduler.processes import Leader, Mark
from scheduler.runs import Runs
from scheduler.stretch import Failed, Finished, Interrupted, Outcome, Parked, Stretch
from scheduler.tables import attempts, runs


@dataclass(frozen=True)
class Claim:
    stretch: Stretch
    token: str
    worked: float
    """Seconds that this attempt has used of its timeout."""
    last_failure: str | None


@dataclass(frozen=True)
class Share:
    """The runs that one dispatcher may take."""

    only_run: str | None = None
    not_runs: Collection[str] = ()
    busy_jobs: Collection[str] = ()
    """A cancelled run's processes take a moment to end, and its job's next run waits for that."""

    ticket: int | None = None

    def holds(self) -> ColumnElement[bool]:
        free = runs.c.job.not_in(self.busy_jobs) & runs.c.id.not_in(self.not_runs)
        if self.ticket:
            free &= runs.c.ticket == self.ticket
        return free & (runs.c.id == self.only_run) if self.only_run else free


class RunQueue:
    def __init__(self, config: Config, asks: Asks, runs: Runs, ledger: Ledger) -> None:
        self._config = config
        self._asks = asks
        self._runs = runs
        self._ledger = ledger

    def next_due(self, tx: Tx, share: Share) -> datetime | None:
        waiting = select(runs.c.due_at).where(runs.c.due_at.is_not(None), share.holds())
        due: datetime | None = tx.value(waiting.order_by(runs.c.due_at))
        return due

    def claim(self, tx: Tx, share: Share, limit: int) -> list[Claim]:
        due = runs.select().where(runs.c.due_at <= tx.now, share.holds()).order_by(runs.c.due_at, runs.c.seq)
        return [claim for run in tx.rows(due.limit(limit)) if (claim := self.take(tx, run))]

    def held(self, tx: Tx, share: Share) -> list[tuple[Stretch, Mark, Leader | None]]:
        """Stretches that have not been released. With no worker alive, these are a crash's leavings."""
        rows = tx.rows(runs.select().where(runs.c.token_hash.is_not(None), share.holds()))
        return [
            (stretch := Stretch.of(run), self.mark(tx, stretch), run.process and Leader(*run.process))
            for run in rows
        ]

    def mark(self, tx: Tx, stretch: Stretch) -> Mark:
        return Mark(stretch.mark, self._ledger.finished_steps(tx, stretch))

    def note_process(self, tx: Tx, stretch: Stretch, leader: Leader) -> None:
        """The process is let go only after this, so a worker that has lost the run starts nothing."""
        stretch.require_current(tx)
        tx.update(runs, runs.c.id == stretch.run_id, process=list(leader))

    def release(self, tx: Tx, stretch: Stretch, outcome: Outcome, worked: float) -> None:
        """Call once the stretch's processes are gone."""
        output = self._config.secrets.storable(outcome.output)
        kept = {"output": output} if output else {}
        this = (runs.c.id == stretch.run_id, runs.c.stretch == stretch.number, runs.c.token_hash.is_not(None))
        token_hash = tx.value(select(runs.c.token_hash).where(*this))
        for run in tx.update(runs, *this, token_hash=None, process=None, **kept):
            tx.update(attempts, _latest_attempt(run), worked=attempts.c.worked + worked, **kept)
            if run.status == "running":
                interruptions.forget_parked_steps(tx, self._ledger, stretch)
                self._settle(tx, run, stretch, outcome, token_hash)

    def is_last(self, tx: Tx, stretch: Stretch, outcome: Outcome) -> bool:
        """Whether the run does no more work after this outcome."""
        if isinstance(outcome, Failed):
            run = views.run_row(tx, stretch.run_id)
            return not should_retry(run.attempts, retries=run.retries, retryable=outcome.retryable)
        return isinstance(outcome, Finished)

    def take(self, tx: Tx, run: Row) -> Claim | None:
        """None if the run turns out to need a yes first, or cannot start."""
        values = {}
        if run.plan is None:
            plan = self._runs.cleared_plan(tx, run)
            if plan is None:
                return None
            values = {"plan": plan.model_dump(mode="json"), "started_at": tx.now}
        attempt = tx.row(attempts.select().where(_latest_attempt(run), attempts.c.finished_at.is_(None)))
        if attempt is None:
            fresh = {"status": "running", "output": "", "worked": 0, "started_at": tx.now}
            attempt = tx.insert(attempts, run_id=run.id, number=run.attempts + 1, **fresh)
        token = new_token()
        run = transitions.move(
            tx,
            run,
            "running",
            attempts=attempt.number,
            stretch=run.stretch + 1,
            token_hash=hash_token(token),
            output=attempt.output,
            reason=None,
            **values,
        )
        previous = select(attempts.c.reason).where(
            attempts.c.run_id == run.id, attempts.c.number == run.attempts - 1
        )
        return Claim(Stretch.of(run), token, attempt.worked, tx.value(previous))

    def _settle(self, tx: Tx, run: Row, stretch: Stretch, outcome: Outcome, token_hash: str) -> None:
        match outcome:
            case Finished() if interruptions.unfinished_steps(tx, stretch):
                transitions.move(tx, run, "queued", reason="it ended with a step cut off")
            case Finished() if run.reported_end:
                self._runs.end_as_reported(tx, run)
            case Finished() if run.held_open:
                self._hold_open(tx, run, stretch, token_hash)
            case Finished():
                self._runs.end(tx, run, "verified", outcome.caveat)
            case Parked():
                # The answer may have come while the run was on its way out.
                still_open = self._asks.of_run(tx, run.id, "pending")
                transitions.move(tx, run, "waiting_answer" if still_open else "queued")
            case Interrupted():
                interruptions.note_interruption(tx, self._ledger, stretch)
                transitions.move(
                    tx, run, "queued", reason="executor_died: Sayso stopped while it was running"
                )
            case Failed():
                self._fail(tx, run, stretch, outcome)

    def _hold_open(self, tx: Tx, run: Row, stretch: Stretch, token_hash: str) -> None:
        limit = stretch.plan.definition.timeout
        left = limit - tx.value(select(attempts.c.worked).where(_latest_attempt(run)))
        tx.update(
            runs,
            runs.c.id == run.id,
            held_token_hash=token_hash,
            held_until=tx.after(left) if limit else None,
        )

    def _fail(self, tx: Tx, run: Row, stretch: Stretch, failure: Failed) -> None:
        reason = self._config.secrets.storable(failure.reason)
        sessions.append(tx, run.session, run.id, "error", reason, attempt=run.attempts)
        if self.is_last(tx, stretch, failure):
            self._runs.end(tx, run, "failed", reason)
            return
        base = stretch.plan.definition.backoff
        delay = doubled(run.attempts, base=base, cap=max(base, self._config.scheduler.max_backoff))
        transitions.end_attempt(tx, run, "failed", reason)
        transitions.move(
            tx, run, "backoff", due_at=tx.after(delay), reason=reason, held_open=False, reported_end=None
        )


def _latest_attempt(run: Row) -> ColumnElement[bool]:
    return and_(attempts.c.run_id == run.id, attempts.c.number == run.attempts)
