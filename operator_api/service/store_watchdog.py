"""What a process that advances runs does when its SQLite store is deleted or replaced.

It saves a copy, and stays up to say what is wrong. Other processes save none: `sayso restore` may rightly
replace the store under them.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gateway.store.sqlite.database import Sqlite
from gateway.store.store import with_retry
from operator_api.app import App

_LOOK_SECONDS = 0.2


@asynccontextmanager
async def watching_the_store(app: App) -> AsyncIterator[asyncio.Event]:
    """Set the event when winding down. Work that waits to be recorded in a lost store is then cut short."""
    database, stopping = app.store.database, asyncio.Event()
    if not isinstance(database, Sqlite):
        yield stopping
        return

    async def keep_a_copy() -> None:
        while True:
            lost = database.file_identity.are_lost()
            await asyncio.sleep(_LOOK_SECONDS)  # Also lets whatever deletes the folder finish.
            if lost:
                await with_retry(lambda: asyncio.to_thread(database.rescue), on_recovery=lambda: None)

    async def limit_the_stop() -> None:
        await stopping.wait()
        await asyncio.sleep(app.config.scheduler.shutdown_grace)
        while True:
            database.file_identity.check()
            await asyncio.sleep(_LOOK_SECONDS)

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(keep_a_copy()), group.create_task(limit_the_stop())]
            yield stopping
            for task in tasks:
                task.cancel()
    finally:
        if database.file_identity.are_lost():
            await asyncio.to_thread(database.rescue)
            database.file_identity.check()
