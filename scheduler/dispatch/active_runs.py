"""The leases that this process is working on, and stopping them."""

import asyncio
from collections.abc import Collection
from typing import NoReturn

from sqlalchemy import select

from gateway.store import Store, Tx
from scheduler.dispatch.queue import Claim
from scheduler.dispatch.worker import Stop, Worker
from scheduler.replay import waiters
from scheduler.replay.lease import AT_WORK, Lease
from scheduler.state.tables import runs


class ActiveRuns:
    def __init__(self, store: Store, worker: Worker) -> None:
        self._store = store
        self._worker = worker
        self._leases: dict[asyncio.Task[None], tuple[Lease, Stop]] = {}
        self._interrupting = False

    def __len__(self) -> int:
        return len(self._leases)

    def start(self, claim: Claim, tasks: asyncio.TaskGroup) -> asyncio.Task[None]:
        stop = Stop()
        if self._interrupting:
            _tell(stop)
        task = tasks.create_task(self._worker.advance(claim, stop))
        self._leases[task] = (claim.lease, stop)
        task.add_done_callback(self._leases.pop)
        return task

    async def stop_the_superseded(self, tick: float, topic: str) -> NoReturn:
        """A run may be cancelled from anywhere, or be given to another worker while this one is frozen."""

        async def look() -> None:
            if ours := list(self._leases.values()):
                current = await self._store.read(_current_leases, [lease.run_id for lease, _ in ours])
                for lease, stop in ours:
                    if (lease.run_id, lease.epoch) not in current:
                        _tell(stop)

        await self._store.run_on_change(look, tick, topic)

    async def drain(self, grace: float) -> None:
        """They get a moment to park or end, and are then interrupted. Nobody waits for a person."""
        if self._leases:
            look = self._store.run_on_change(self._park_the_waiting, grace or 1, "run.waiting_answer")
            parking = asyncio.create_task(look)
            try:
                await asyncio.wait(self._leases, timeout=grace)
            finally:
                parking.cancel()
        self._interrupting = True
        for _, stop in self._leases.values():
            _tell(stop)
        if self._leases:
            await asyncio.wait(self._leases)

    async def _park_the_waiting(self) -> None:
        stops = {lease.run_id: stop for lease, stop in self._leases.values()}
        for run_id in await self._store.write(_park, [lease for lease, _ in self._leases.values()]):
            _tell(stops[run_id])


def _park(tx: Tx, leases: Collection[Lease]) -> list[str]:
    """Those that wait in place. After this, an answer starts no step that their end would cut off."""
    waiting = [lease for lease in leases if (run := lease.held_run(tx)) and run.status == "waiting_answer"]
    for lease in waiting:
        waiters.park(tx, lease)
        tx.topics.discard(lease.run_id)  # Woken, the script would go on to its next line.
    return [lease.run_id for lease in waiting]


def _tell(stop: Stop) -> None:
    if not stop.done():
        stop.set_result(None)


def _current_leases(tx: Tx, run_ids: Collection[str]) -> set[tuple[str, int]]:
    held = (runs.c.id.in_(run_ids), runs.c.status.in_(AT_WORK), runs.c.token_hash.is_not(None))
    return {(run.id, run.epoch) for run in tx.rows(select(runs.c.id, runs.c.epoch).where(*held))}
