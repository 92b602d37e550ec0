"""The database and the data folder."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rich.filesize import decimal

from gateway.config import Config
from gateway.model.checks import Finding, failed, ok, warning
from gateway.util.errors import Invalid, StoreError
from operator_api.app import App
from operator_api.runtime import uncopied_store
from scheduler.state import queries
from scheduler.state.tables import jobs

if TYPE_CHECKING:
    from gateway.store.postgres.database import Postgres

_CHECK = "store"
_LITTLE_SPACE = 200 * 10**6
_OPEN_TO_ALL = 0o007


def examine(app: App) -> Iterator[Finding]:
    """Raises StoreError."""
    store, data = app.store, app.config.data
    store.database.verify()
    store.write_now(lambda tx: None)  # It takes the writer's lock.
    sound = ok(_CHECK, f"{store.database.name} is sound ({decimal(store.database.size())})")
    if app.cluster:
        yield from list(_unfit_settings(app.cluster.database)) or [sound]
        yield from uncopied_store.examine(app)
        return
    yield sound
    if (free := shutil.disk_usage(data).free) < _LITTLE_SPACE:
        yield warning(
            _CHECK, f"only {decimal(free)} is free", "Make room: on a full disk no decision can be stored"
        )
    if data.stat().st_mode & _OPEN_TO_ALL:
        yield warning(_CHECK, "other users can look into the data folder", f"Run `chmod 700 {data}`")
    if danger := _in_harms_way(app):
        remedy = "Stop Sayso, move that folder elsewhere, and name it as `dir` under [store]"
        yield warning(_CHECK, f"{data} lies {danger}", remedy)


def _unfit_settings(database: "Postgres") -> Iterator[Finding]:
    from gateway.store.postgres.failures import USE_UTF8  # only now known to be installed

    if off := " and ".join(database.safeguards_off()):
        detail = f"{database.name} has {off} off, so a crash can lose decisions"
        yield failed(_CHECK, detail, f"Turn {off} on in PostgreSQL's settings")
    if (encoding := database.server.encoding) not in ("UTF8", "SQL_ASCII"):  # The latter takes any bytes.
        detail = f"{database.name} is in {encoding}, so it refuses text with other characters"
        yield warning(_CHECK, detail, f"{USE_UTF8}, and move the data with pg_dump")


def _in_harms_way(app: App) -> str | None:
    config = app.config
    # Deleting a link to the folder does as much harm as deleting the folder.
    link = config.data.parent.resolve() / config.data.name
    above = [*link.parents, *link.resolve().parents]
    if root := next(filter(_is_a_work_tree, above), None):
        return f"in the git work tree {root}, where `git clean -fdx` deletes it"
    for job in app.store.read_now(lambda tx: tx.rows(jobs.select().order_by(jobs.c.name))):
        if Path(os.path.realpath(config.worktree / (queries.definition_of(job).path or ""))) in above:
            return f"where the job {job.name} works, which could delete it"
    return None


def _is_a_work_tree(folder: Path) -> bool:
    """An empty `.git` makes none, and Codex's sandbox can leave one in /tmp."""
    return any(map(os.path.isfile, (folder / ".git", folder / ".git" / "HEAD")))


def unusable(error: Invalid | StoreError, config: Config) -> Finding:
    remedy = "See to that first, since the other checks need the store"
    if isinstance(error, StoreError) and not config.store.url:
        remedy += ". `sayso restore` brings back a backup"
    return failed(_CHECK, str(error), remedy)
