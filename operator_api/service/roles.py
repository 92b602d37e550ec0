"""Which process may do what with one data folder.

`daemon.lock` admits one daemon. `work.lock` is held alone by that daemon, or else shared by `jobs run`
commands that each advance their own run. `channels.lock` picks the one process that talks to the channels.
"""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path

from gateway.errors import Conflict
from gateway.locks import file_lock

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.1


def daemon_is_running(data: Path) -> bool:
    with file_lock(data / "daemon.lock", shared=True) as free:
        return not free


@asynccontextmanager
async def as_daemon(data: Path) -> AsyncIterator[None]:
    async with AsyncExitStack() as locks:
        try:
            async with asyncio.timeout(1):  # `daemon_is_running` takes the lock for an instant.
                await locks.enter_async_context(_once_free(data / "daemon.lock"))
        except TimeoutError:
            raise Conflict(
                f"another daemon (pid {(data / 'daemon.lock').read_text()}) is already running on {data}; "
                "stop it first, or use another config folder"
            ) from None
        (data / "daemon.lock").write_text(str(os.getpid()))
        await locks.enter_async_context(
            _once_free(data / "work.lock", "waiting for `sayso jobs run` to hand over")
        )
        yield


@contextmanager
def as_stand_in(data: Path) -> Iterator[bool]:
    """Yields False if there is a daemon to do the work."""
    while not daemon_is_running(data):
        with file_lock(data / "work.lock", shared=True) as taken:
            if taken:
                yield True
                return
        time.sleep(_RETRY_SECONDS)
    yield False


@contextmanager
def if_nobody_works(data: Path) -> Iterator[bool]:
    with file_lock(data / "work.lock") as taken:
        yield taken


@asynccontextmanager
async def as_channel_keeper(data: Path) -> AsyncIterator[None]:
    async with _once_free(data / "channels.lock"):
        yield


@asynccontextmanager
async def _once_free(path: Path, notice: str | None = None) -> AsyncIterator[None]:
    while True:
        with file_lock(path) as taken:
            if taken:
                yield
                return
        if notice:
            log.warning(notice)
            notice = None
        await asyncio.sleep(_RETRY_SECONDS)
