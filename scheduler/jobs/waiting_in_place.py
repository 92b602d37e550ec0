"""A run whose script waits for a person with its processes alive.

It is `waiting_answer`, as a parked run is, but its worker keeps the lease.
"""

from typing import Literal

from gateway.asks.service import Asks
from gateway.config import Config
from gateway.model.ask_requests import AskRequest
from gateway.model.asks import Ask
from gateway.store import Row, Tx
from gateway.util.errors import Invalid
from scheduler.jobs import run_approvals
from scheduler.jobs.run_approvals import Inputs
from scheduler.replay import interruptions, waiters
from scheduler.replay.lease import Lease
from scheduler.replay.ledger import Ledger
from scheduler.state import queries, transitions, work_time

Standing = Literal["idle", "busy", "unheard", "again", "wait", "stop"]
"""
idle: people are awaited, and no step is at work.
busy: people are awaited, but another branch is in a step.
unheard: an ask has closed, and its own waiter must hear that first.
The others end the waiting, and are actions of a step's verdict.
"""


class WaitingInPlace:
    def __init__(self, config: Config, asks: Asks, ledger: Ledger) -> None:
        self._config = config
        self._asks = asks
        self._ledger = ledger

    def ask(
        self,
        tx: Tx,
        lease: Lease,
        request: AskRequest,
        key: str | None,
        step: str,
        shell: int | None,
        waiter: str | None,
    ) -> Ask:
        """A script's ask, for which `waiter` will wait in place."""
        if waiter:
            waiters.come_back(tx, lease, waiter)
        tx.topics.add(lease.run_id)  # If this one parks the run, nobody else need wait on.
        return self._ledger.ask_from_script(tx, lease.with_waiter(waiter), request, key, step, shell)

    def look(self, tx: Tx, lease: Lease, waiter: str) -> tuple[Standing, bool]:
        """How things stand for the waiter, and whether the store already says so."""
        lease.require_current(tx)
        run = queries.run_row(tx, lease.run_id)
        standing = self._standing(tx, lease, run, waiter)
        return standing, standing != "stop" and run.status == _status_for(standing)

    def settle(self, tx: Tx, lease: Lease, waiter: str, worked: float) -> Standing:
        """A run that wakes goes on at once, even if every place is taken: its process is there anyway."""
        standing, _ = self.look(tx, lease, waiter)
        if standing == "stop":
            waiters.park(tx, lease)
        _move(tx, lease, _status_for(standing), worked)
        return standing

    def leave(self, tx: Tx, lease: Lease, waiter: str, worked: float) -> None:
        """The waiter will not be back. If it has an ask, the script is as one that was told to wait."""
        entries = waiters.unheard(tx, lease)
        if not (lease.is_current(tx) and waiters.all_in_place(entries)):
            return
        if any(entry.waiter == waiter for entry in entries):
            waiters.park(tx, lease)
        waiters.let_go(tx, lease, waiter)
        _move(tx, lease, "running", worked)

    def _standing(self, tx: Tx, lease: Lease, run: Row, waiter: str) -> Standing:
        entries = waiters.unheard(tx, lease)
        if not waiters.all_in_place(entries):
            return "wait"
        closed = [each.waiter for each in entries if self._asks.latest(tx, each.ask_id).status != "pending"]
        if waiter in closed or not entries:
            return "stop" if entries and self._has_lost_its_yes(tx, lease, run) else "again"
        if closed:
            return "unheard"
        under_way = interruptions.unfinished_steps(tx, lease)
        return "busy" if any(waiters.is_at_work(step, entries) for step in under_way) else "idle"

    def _has_lost_its_yes(self, tx: Tx, lease: Lease, run: Row) -> bool:
        """The check that a parked run gets when it is taken again, which is what will ask anew."""
        if run.files is None:
            return False
        try:
            inputs = Inputs.read(tx, lease.plan, self._config)
        except Invalid:
            return True
        return bool(run_approvals.why_void(tx, run, inputs, self._config))


def _status_for(standing: Standing) -> Literal["waiting_answer", "running"]:
    return "waiting_answer" if standing == "idle" else "running"


def _move(tx: Tx, lease: Lease, status: Literal["waiting_answer", "running"], worked: float) -> None:
    if (run := queries.run_row(tx, lease.run_id)).status != status:
        work_time.report(tx, transitions.move(tx, run, status), worked)
