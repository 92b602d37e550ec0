"""On one machine: gives due runs to the worker, up to the limit, and cleans up after a crash."""

import asyncio
from dataclasses import replace
from datetime import datetime

from gateway.config import Config
from gateway.store import Store, Tx
from scheduler import processes
from scheduler.queue import Claim, RunQueue, Share
from scheduler.stretch import Interrupted, Stretch
from scheduler.worker import Worker


async def recover(store: Store, queue: RunQueue, share: Share) -> None:
    """End what a dead process left running, and queue its runs again. No live worker may hold them."""
    held = await store.read(queue.held, share)
    await asyncio.gather(
        *(asyncio.to_thread(processes.end_orphans, mark, leader) for _, mark, leader in held)
    )
    for stretch, _, _ in held:
        await store.write_eventually(queue.release, stretch, Interrupted(), 0)


class Dispatcher:
    def __init__(self, config: Config, store: Store, queue: RunQueue, worker: Worker, share: Share) -> None:
        self._settings = config.scheduler
        self._store = store
        self._queue = queue
        self._worker = worker
        self._share = share
        self._under_way: dict[asyncio.Task[None], tuple[Stretch, asyncio.Event]] = {}
        self._taking = asyncio.Lock()
        self._closed = False

    async def run(self, tick: float) -> None:
        async with asyncio.TaskGroup() as tasks:
            await self._store.keep_up(lambda: self._dispatch(tasks), tick)

    @property
    def idle(self) -> bool:
        return not self._under_way

    async def take_over(self, run_id: str) -> None:
        """A run that was left out of our share is now ours."""
        await recover(self._store, self._queue, Share(only_run=run_id))
        self._share = replace(self._share, not_runs=set(self._share.not_runs) - {run_id})
        self._store.changes.announce()

    async def take_no_more(self) -> None:
        async with self._taking:
            self._closed = True

    async def drain(self) -> None:
        """Runs that are under way get a moment to park or end, and are then interrupted."""
        await self.take_no_more()
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=self._settings.shutdown_grace)
        for _, stop in self._under_way.values():
            stop.set()
        if self._under_way:
            await asyncio.wait(self._under_way)

    async def _dispatch(self, tasks: asyncio.TaskGroup) -> datetime | None:
        for stop in await self._store.read(_cancelled, list(self._under_way.values())):
            stop.set()
        async with self._taking:
            free = 0 if self._closed else self._settings.concurrency - len(self._under_way)
            if not free:
                return None
            share = replace(self._share, busy_jobs=[stretch.job for stretch, _ in self._under_way.values()])
            due = await self._store.read(self._queue.next_due, share)
            if due and due <= self._store.clock():
                for claim in await self._store.write(self._queue.claim, share, free):
                    self._start(tasks, claim)
            return due

    def _start(self, tasks: asyncio.TaskGroup, claim: Claim) -> None:
        stop = asyncio.Event()
        task = tasks.create_task(self._worker.advance(claim, stop))
        self._under_way[task] = (claim.stretch, stop)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._under_way[task]
        self._store.changes.announce()


def _cancelled(tx: Tx, under_way: list[tuple[Stretch, asyncio.Event]]) -> list[asyncio.Event]:
    return [stop for stretch, stop in under_way if not stretch.is_current(tx)]
