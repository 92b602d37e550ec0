"""One Procrastinate worker, which advances the runs whose tasks it is handed."""

import asyncio
import sys
from collections.abc import Sequence

import procrastinate
from procrastinate.exceptions import ConnectorException

from gateway.config import Config
from gateway.store import Store, Tx
from gateway.store.postgres.driver import Server
from gateway.util.errors import StoreError
from scheduler.dispatch.active_runs import ActiveRuns
from scheduler.dispatch.cluster.connector import RetryingConnector
from scheduler.dispatch.cluster.enqueue import TASK, TaskQueue
from scheduler.dispatch.cluster.places import Places
from scheduler.dispatch.cluster.rescue import Rescuer
from scheduler.dispatch.dispatcher import recover
from scheduler.dispatch.queue import Claim, RunFilter, RunQueue
from scheduler.dispatch.worker import Worker
from scheduler.state.tables import runs

# A task that had to wait for its job's lock is announced by nothing.
_POLL_SECONDS = 1
# A worker whose row is gone cannot fetch, so a row must outlast any outage or freeze.
_FORGET_WORKERS_AFTER = 30 * 86400


class ClusterDispatcher:
    def __init__(
        self,
        config: Config,
        store: Store,
        queue: RunQueue,
        worker: Worker,
        task_queue: TaskQueue,
        server: Server,
        queues: Sequence[str],
    ) -> None:
        self._config = config
        self._store = store
        self._queue = queue
        self._queues = list(queues)
        self._task_queue = task_queue
        self._active_runs = ActiveRuns(store, worker)
        self._connector = RetryingConnector(server)
        self._procrastinate = procrastinate.App(connector=self._connector)
        self._places = Places(self._connector, store, config.scheduler.concurrency)
        self._procrastinate.job_manager = self._places
        self._rescuer = Rescuer(store, queue, task_queue, self._procrastinate.job_manager)
        self._closing = asyncio.Event()
        self._closed = asyncio.Event()

    async def run(self, tick: float) -> None:
        async with self._procrastinate.open_async(), asyncio.TaskGroup() as tasks:

            @self._procrastinate.task(name=TASK, pass_context=True, retry=procrastinate.RetryStrategy(wait=1))
            async def advance(context: procrastinate.JobContext, run_id: str) -> None:
                try:
                    await self._advance(RunFilter(only_run=run_id, task_id=context.job.id), tasks)
                finally:
                    self._places.give_back(context.job.id)

            watching = tasks.create_task(self._active_runs.stop_the_superseded(tick, runs.name))
            fetching = tasks.create_task(self._fetch())
            rescuing = tasks.create_task(self._rescuer.run(self._config.store.worker_timeout))
            try:
                await self._closing.wait()
            finally:
                rescuing.cancel()
                self._places.close()
                self._connector.is_leaving = True
            fetching.cancel()  # It fetches no more, and returns once its tasks have.
            await self._active_runs.drain(self._config.scheduler.shutdown_grace)
            await asyncio.wait([fetching])
            watching.cancel()
        self._closed.set()

    async def drain(self) -> None:
        self._closing.set()
        await self._closed.wait()

    async def _fetch(self) -> None:
        try:
            await self._procrastinate.run_worker_async(
                queues=self._queues,
                concurrency=sys.maxsize,  # `Places` keeps the limit.
                fetch_job_polling_interval=_POLL_SECONDS,
                update_heartbeat_interval=self._config.store.worker_timeout / 6,
                stalled_worker_timeout=_FORGET_WORKERS_AFTER,
                delete_jobs="always",
                install_signal_handlers=False,
            )
        except ConnectorException as error:
            if not self._connector.is_leaving:
                raise StoreError(f"the queue cannot be used: {error.__cause__}") from None
        if not self._connector.is_leaving:
            raise StoreError("the queue's worker has stopped; the log above says why")

    async def _advance(self, run_filter: RunFilter, tasks: asyncio.TaskGroup) -> None:
        claim = await self._store.write_with_retry(self._claim, run_filter)
        if claim:
            await self._active_runs.start(claim, tasks)
        else:  # If the run is held under this task, our own earlier attempt failed midway.
            await recover(self._store, self._queue, run_filter, same_machine=False)

    def _claim(self, tx: Tx, run_filter: RunFilter) -> Claim | None:
        run = tx.find(runs, id=run_filter.only_run, task_id=run_filter.task_id)
        if not (run and run.due_at):
            return None
        if self._closing.is_set():
            self._task_queue.renew(tx, run)  # for another worker
            return None
        return self._queue.take(tx, run)
