"""Keeping a worker to its concurrency. Procrastinate's own limit would count the runs that wait in place."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from procrastinate import BaseConnector
from procrastinate.jobs import Job
from procrastinate.manager import JobManager
from sqlalchemy import func, select

from gateway.store import Store, Tx
from gateway.store.changes import wait_for
from gateway.util.errors import StoreError
from scheduler.state.tables import runs

_PLACE_FREED = "run.waiting_answer"
_LOOK_AGAIN_SECONDS = 5


class Places(JobManager):
    """Fetches a task only when there is a place for it."""

    def __init__(self, connector: BaseConnector, store: Store, concurrency: int) -> None:
        super().__init__(connector)
        self._store = store
        self._concurrency = concurrency
        self._tasks: set[int | None] = set()
        self._closed = False

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        while not self._closed:
            freed = self._store.changes.next(_PLACE_FREED)
            if await self._has_room():
                if task := await super().fetch_job(queues, worker_id):
                    self._tasks.add(task.id)
                return task
            await wait_for(freed, _LOOK_AGAIN_SECONDS)
        return None

    def give_back(self, task_id: int | None) -> None:
        self._tasks.discard(task_id)
        self._store.changes.announce([_PLACE_FREED])

    def close(self) -> None:
        self._closed = True
        self._store.changes.announce([_PLACE_FREED])

    async def _has_room(self) -> bool:
        if len(tasks := list(self._tasks)) < self._concurrency:
            return True
        with suppress(StoreError):  # The worker must be able to stop during an outage.
            return len(tasks) - await self._store.read(_count_waiting, tasks) < self._concurrency
        return False


def _count_waiting(tx: Tx, tasks: Collection[int | None]) -> int:
    waiting = runs.c.token_hash.is_not(None), runs.c.status == "waiting_answer", runs.c.task_id.in_(tasks)
    return int(tx.value(select(func.count()).select_from(runs).where(*waiting)))
