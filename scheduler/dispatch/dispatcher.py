"""On one machine: gives due runs to the worker, up to the limit, and cleans up after a crash."""

import asyncio
import logging
from dataclasses import replace
from datetime import datetime

from gateway.config import Config
from gateway.store import Store, Tx
from scheduler.dispatch.active_runs import ActiveRuns
from scheduler.dispatch.queue import Claim, RunFilter, RunQueue
from scheduler.dispatch.worker import Worker
from scheduler.process import processes
from scheduler.replay.lease import Interrupted
from scheduler.state.tables import runs

log = logging.getLogger(__name__)

_LOOK_AGAIN = "run.backoff"


async def recover(store: Store, queue: RunQueue, run_filter: RunFilter, *, same_machine: bool = True) -> None:
    """End what a dead process left running here, and queue its runs again. No live worker may hold them."""
    held = await store.read_with_retry(queue.held, run_filter)
    await asyncio.gather(
        *(
            asyncio.to_thread(processes.end_orphans, tag, leader if same_machine else None)
            for _, tag, leader in held
        )
    )
    for lease, _, _ in held:
        await store.write_with_retry(queue.release, lease, Interrupted(), None)


class Dispatcher:
    """A run is claimed in the very commit that makes it ready, or that makes room for it.

    If it has files to read first, it is claimed by a task of its own, so that they hold up no other run.
    """

    def __init__(
        self, config: Config, store: Store, queue: RunQueue, worker: Worker, run_filter: RunFilter
    ) -> None:
        self._settings = config.scheduler
        self._store = store
        self._queue = queue
        self._run_filter = run_filter
        self._active_runs = ActiveRuns(store, worker)
        self._reading: set[str] = set()
        self._closed = False

    async def run(self, tick: float) -> None:
        def start(found: tuple[list[Claim], list[str]]) -> None:
            claims, unread = found
            for claim in claims:
                self._active_runs.start(claim, tasks)
            for run_id in unread:
                if run_id not in self._reading:
                    self._reading.add(run_id)
                    tasks.create_task(self._read_and_start(run_id, tasks))

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._active_runs.stop_the_superseded(tick, "run.cancelled"))
            with self._store.before_commit(runs.name, self._claim, start):
                await self._store.run_on_change(self._catch_up, tick, _LOOK_AGAIN)

    @property
    def idle(self) -> bool:
        return not self._active_runs

    async def take_over(self, run_id: str) -> None:
        """A run that our filter left out is now ours."""
        await recover(self._store, self._queue, RunFilter(only_run=run_id))
        self._run_filter = replace(self._run_filter, not_runs=set(self._run_filter.not_runs) - {run_id})
        self._store.changes.announce()

    async def take_no_more(self) -> None:
        if not self._closed:
            self._closed = True
            await self._store.settled()

    async def drain(self) -> None:
        await self.take_no_more()
        await self._active_runs.drain(self._settings.shutdown_grace)

    def _claim(self, tx: Tx) -> tuple[list[Claim], list[str]]:
        if self._closed:
            return [], []
        return self._queue.claim_at_hand(tx, self._run_filter, self._settings.concurrency)

    def _claim_one(self, tx: Tx, run_id: str) -> list[Claim]:
        return (
            []
            if self._closed
            else self._queue.claim_one(tx, self._run_filter, self._settings.concurrency, run_id)
        )

    async def _read_and_start(self, run_id: str, tasks: asyncio.TaskGroup) -> None:
        try:
            claims = await self._store.write_with_retry(self._claim_one, run_id)
        except Exception:  # Whatever one run does, the others go on.
            log.exception("run %s met an internal error", run_id)
            return
        finally:
            self._reading.remove(run_id)
        for claim in claims:
            self._active_runs.start(claim, tasks)
        if not claims:  # It may have become ready again while it was passed over as being read.
            self._store.changes.announce([_LOOK_AGAIN])

    async def _catch_up(self) -> datetime | None:
        """For runs that the passing of time, or another process, has made ready."""
        has_ready, later = await self._store.read(self._queue.outlook)
        if has_ready and not self._closed:
            await self._store.write(lambda tx: tx.topics.add(runs.name))
        return later
