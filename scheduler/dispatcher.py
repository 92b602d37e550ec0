"""On one machine: gives due runs to the worker, up to the limit, and cleans up after a crash."""

import asyncio
from dataclasses import replace
from datetime import datetime

from gateway.config import Config
from gateway.store import Store
from scheduler import processes
from scheduler.queue import RunQueue, Share
from scheduler.stretch import Interrupted
from scheduler.tables import runs
from scheduler.under_way import UnderWay
from scheduler.worker import Worker

_DUE = str(runs.c.due_at)


async def recover(store: Store, queue: RunQueue, share: Share, *, same_machine: bool = True) -> None:
    """End what a dead process left running here, and queue its runs again. No live worker may hold them."""
    held = await store.read_eventually(queue.held, share)
    await asyncio.gather(
        *(
            asyncio.to_thread(processes.end_orphans, mark, leader if same_machine else None)
            for _, mark, leader in held
        )
    )
    for stretch, _, _ in held:
        await store.write_eventually(queue.release, stretch, Interrupted(), 0)


class Dispatcher:
    def __init__(self, config: Config, store: Store, queue: RunQueue, worker: Worker, share: Share) -> None:
        self._settings = config.scheduler
        self._store = store
        self._queue = queue
        self._share = share
        self._under_way = UnderWay(store, worker)
        self._taking = asyncio.Lock()
        self._closed = False

    async def run(self, tick: float) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._under_way.stop_the_superseded(tick))
            await self._store.keep_up(lambda: self._dispatch(tasks), tick, _DUE)

    @property
    def idle(self) -> bool:
        return not self._under_way

    async def take_over(self, run_id: str) -> None:
        """A run that was left out of our share is now ours."""
        await recover(self._store, self._queue, Share(only_run=run_id))
        self._share = replace(self._share, not_runs=set(self._share.not_runs) - {run_id})
        self._look_again()

    async def take_no_more(self) -> None:
        async with self._taking:
            self._closed = True

    async def drain(self) -> None:
        await self.take_no_more()
        await self._under_way.drain(self._settings.shutdown_grace)

    async def _dispatch(self, tasks: asyncio.TaskGroup) -> datetime | None:
        async with self._taking:
            free = 0 if self._closed else self._settings.concurrency - len(self._under_way)
            if not free:
                return None
            share = replace(self._share, busy_jobs=self._under_way.jobs)
            due = await self._store.read(self._queue.next_due, share)
            if due and due <= self._store.clock():
                for claim in await self._store.write(self._queue.claim, share, free):
                    self._under_way.start(claim, tasks).add_done_callback(self._look_again)
            return due

    def _look_again(self, *_: object) -> None:
        self._store.changes.announce([_DUE])
