"""`$SAYSO_RUN_DIR`: a folder that a run keeps through its waits and attempts, and leaves to its retry.

Its path may be in a step's command or output, so it must never change. A retry's id therefore begins with the
id of the run whose folder it has.
"""

import asyncio
import os
import shutil
from contextlib import suppress
from pathlib import Path

from sqlalchemy import bindparam, select

from gateway.config import Config
from gateway.store import Store, Tx
from gateway.util.ids import new_id
from scheduler.state.tables import runs

_OWN_ID = len(new_id("run"))
_AT_ONCE = 1000
_USERS = select(runs.c.id).where(
    runs.c.finished_at.is_(None) | runs.c.token_hash.is_not(None) | runs.c.kept_until.is_not(None)
)
_OWNERS = _USERS.where(runs.c.id.in_(bindparam("ids", expanding=True)))
_HEIRS = _USERS.where(runs.c.id.between(bindparam("first"), bindparam("last")))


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
    unused = await store.read_with_retry(_unused, [each.stem for each in folders]) if folders else set()
    for folder in folders:
        if folder.stem in unused:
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


def _unused(tx: Tx, names: list[str]) -> set[str]:
    """It reads only the runs of these folders, however many others are parked."""
    unused = set(names)
    for start in range(0, len(names), _AT_ONCE):
        unused -= {run.id for run in tx.rows(_OWNERS, ids=names[start : start + _AT_ONCE])}
    return {name for name in unused if not tx.row(_HEIRS, first=f"{name}r", last=f"{name}s")}
