"""`$SAYSO_RUN_DIR`: a folder that a run keeps through its waits and attempts, and leaves to its retry.

Its path may be in a step's command or output, so it must never change. A retry's id therefore begins with the
id of the run whose folder it has.
"""

import asyncio
import os
import shutil
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from gateway.config import Config
from gateway.store import Store, Tx
from gateway.util.ids import new_id
from scheduler.state.tables import runs

_OWN_ID = len(new_id("run"))


def of(config: Config, run_id: str) -> Path:
    return _root(config) / run_id[:_OWN_ID]


def for_the_sandbox(config: Config, run_id: str) -> Path:
    """It lasts as long as the run's folder."""
    return of(config, run_id).with_suffix(".sandbox")


def heir(run_id: str) -> str:
    """The id for a retry that has this run's folder: with `r1` at its end, then `r2`, and so on."""
    earlier = int(run_id[_OWN_ID:].removeprefix("r") or 0)
    return f"{run_id[:_OWN_ID]}r{earlier + 1}"


def create(config: Config, run_id: str) -> None:
    for folder in (config.data, _root(config), of(config, run_id)):
        folder.mkdir(mode=0o700, parents=folder == config.data, exist_ok=True)


async def tidy(config: Config, store: Store, run_id: str) -> None:
    """After a lease. It also clears up after runs that ended with no worker, such as by a cancel."""
    with suppress(OSError):
        of(config, run_id).rmdir()  # Most are never used.
    await remove_unused(config, store)


async def remove_unused(config: Config, store: Store) -> None:
    folders = list(_root(config).glob("run_*"))
    in_use = await store.read_with_retry(_in_use) if folders else set()
    for folder in folders:
        if folder.stem not in in_use:
            await asyncio.to_thread(_remove, folder)


def _remove(folder: Path) -> None:
    """Also what a job has made read-only, as Go does with its modules."""
    with suppress(OSError):
        folder.chmod(0o700)
    for place, inner, _ in os.walk(folder):
        for each in (Path(place, name) for name in inner):
            with suppress(OSError):
                if not each.is_symlink():
                    each.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _root(config: Config) -> Path:
    return config.data / "runs"


def _in_use(tx: Tx) -> set[str]:
    unfinished = select(runs.c.id).where(runs.c.finished_at.is_(None))
    held = select(runs.c.id).where(runs.c.token_hash.is_not(None))
    kept = select(runs.c.id).where(runs.c.kept_until.is_not(None))
    return {run.id[:_OWN_ID] for query in (unfinished, held, kept) for run in tx.rows(query)}
