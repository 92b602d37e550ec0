"""The cycle on DBOS, on SQLite in WAL mode. The workflow waits in `recv`, and the answer is a `send`."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from dbos import DBOS
from dbos._dbos import _get_dbos_instance

from benchmarks.engines.driver import ANSWER, Engine, main, on_threads

_parked: dict[str, Future[None]] = {}


@DBOS.step()
def step() -> float:
    return time.perf_counter()


@DBOS.workflow()
def workflow() -> tuple[str, float]:
    step()
    return DBOS.recv(), step()


@DBOS.step()
async def async_step() -> float:
    return time.perf_counter()


@DBOS.workflow()
async def async_workflow() -> tuple[str, float]:
    await async_step()
    return await DBOS.recv_async(), await async_step()


@asynccontextmanager
async def synchronous(polling: float, folder: Path) -> AsyncIterator[Engine]:
    def cycle(lane: int) -> float:
        run = DBOS.start_workflow(workflow)
        _parking(run.workflow_id).result()
        answered_at = time.perf_counter()
        DBOS.send(run.workflow_id, ANSWER)
        return float(run.get_result()[1]) - answered_at

    with _launched(folder, polling) as level:
        yield Engine(on_threads(cycle), _completed, level)


@asynccontextmanager
async def asynchronous(polling: float, folder: Path) -> AsyncIterator[Engine]:
    async def cycle(lane: int) -> float:
        run = await DBOS.start_workflow_async(async_workflow)
        await asyncio.wrap_future(_parking(run.workflow_id))
        answered_at = time.perf_counter()
        await DBOS.send_async(run.workflow_id, ANSWER)
        return float((await run.get_result())[1]) - answered_at

    with _launched(folder, polling) as level:
        yield Engine(cycle, _completed, level)


@contextmanager
def _launched(folder: Path, polling: float) -> Iterator[int]:
    """Gives `PRAGMA synchronous`."""
    path = folder / "dbos.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    DBOS(
        config={
            "name": "bench",
            "system_database_url": f"sqlite:///{path}",
            "log_level": "ERROR",
            "notification_listener_polling_interval_sec": polling,
            # Its writers then queue, where SQLite would make them sleep and try again.
            "sys_db_pool_size": 1,
        }
    )
    DBOS.launch()
    try:
        database = _get_dbos_instance()._sys_db
        _report_parking(database)
        with database.engine.connect() as connection:
            level = connection.exec_driver_sql("PRAGMA synchronous").scalar_one()
        yield level
    finally:
        DBOS.destroy()


def _report_parking(database: Any) -> None:
    """`recv` stores its deadline last, then waits. Telling us by `set_event` would cost it a commit."""
    record_sleep = database.record_sleep

    def record_and_report(workflow_id: str, *details: Any) -> Any:
        remaining = record_sleep(workflow_id, *details)
        _parking(workflow_id).set_result(None)
        return remaining

    database.record_sleep = record_and_report


def _parking(workflow_id: str) -> Future[None]:
    return _parked.setdefault(workflow_id, Future())


async def _completed() -> int:
    return sum(run.output[0] == ANSWER for run in await DBOS.list_workflows_async(status="SUCCESS"))


if __name__ == "__main__":
    # DBOS looks for messages once a second by default. The shortest interval that it allows is best for one
    # run at a time. With many waiting, so much looking takes time from the work.
    main(
        {
            "sync-1ms": partial(synchronous, 0.001),
            "sync-50ms": partial(synchronous, 0.05),
            "async-50ms": partial(asynchronous, 0.05),
        }
    )
