"""The ledger's record of who waits in place.

A waiter is one call of `ask` or `step`, known by an id that it makes up. Its open ask is in the ledger as any
that a script was told to wait for, so whatever ends its process leaves a parked run. Once the ask has closed,
the waiter makes its request again, and that is judged as it would be after a restart.
"""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from gateway.store import Row, Tx
from scheduler.replay.lease import Lease
from scheduler.replay.script_history import paths_to
from scheduler.state.tables import run_asks, runs, steps

WaiterId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


def unheard(tx: Tx, lease: Lease) -> Sequence[Row]:
    """The asks that this lease has found open, and whose outcome it has not been told."""
    return tx.find_all(run_asks, run_id=lease.run_id, epoch=lease.epoch, waiting=True)


def all_in_place(entries: Sequence[Row]) -> bool:
    """If not, some part of the script has been turned away, and it must start again."""
    return all(entry.waiter for entry in entries)


def for_open_ask(tx: Tx, lease: Lease, key: str) -> str | None:
    """Who waits in place for the open ask with this key, now that `lease.waiter` has come to it."""
    if not lease.waiter:
        return None
    if not (entries := unheard(tx, lease)):
        tx.update(runs, runs.c.id == lease.run_id, waits_in_place=runs.c.waits_in_place + 1)
    return next((entry.waiter for entry in entries if entry.key == key), lease.waiter)


def hold(tx: Tx, lease: Lease, waiter: str, name: str) -> None:
    """The step cannot begin yet, so those around it are not at work."""
    if around := paths_to(name)[:-1]:
        under_way = steps.c.run_id == lease.run_id, steps.c.exit_status.is_(None)
        tx.update(steps, *under_way, steps.c.name.in_(around), waiter=waiter)


def let_go(tx: Tx, lease: Lease, waiter: str) -> None:
    """Undoes `hold`."""
    tx.update_by(steps, {"run_id": lease.run_id, "waiter": waiter}, waiter=None)


def come_back(tx: Tx, lease: Lease, waiter: str) -> None:
    """Makes it as if the waiter had not yet come to its ask."""
    own = {"run_id": lease.run_id, "epoch": lease.epoch, "waiter": waiter}
    tx.update_by(run_asks, own, epoch=0, waiting=False, waiter=None)
    let_go(tx, lease, waiter)
    tx.topics.add(lease.run_id)


def park(tx: Tx, lease: Lease) -> None:
    """Nobody waits in place any longer: the script is to end, and start again."""
    tx.update_by(run_asks, {"run_id": lease.run_id, "epoch": lease.epoch, "waiting": True}, waiter=None)
    tx.topics.add(lease.run_id)


def is_at_work(step: Row, entries: Sequence[Row]) -> bool:
    """For a step that is under way: whether nothing inside it waits."""
    return not (step.waiter or any(step.name in paths_to(entry.step) for entry in entries))
