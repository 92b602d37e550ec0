"""Creating, checking and migrating the database file."""

import logging
import shlex
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from gateway.store import migrating
from gateway.store.sqlite import driver, snapshot
from gateway.util.errors import StoreError
from gateway.util.locks import file_lock, is_held

log = logging.getLogger(__name__)

# Every release leaves a name that starts like the database's out of its backups.
BEFORE_UPGRADE = "sayso.db.before-upgrade"

_OUR_LOCK = "migrate.lock"
# Checking reads every page. In a larger file, damage is reported when a query meets it.
_CHECK_ON_OPEN_BELOW = 64 * 2**20


def ensure_current(path: Path, folders: Sequence[Path]) -> None:
    if path.exists() and _is_sound_and_current(path, folders):
        return
    with file_lock(path.with_name(_OUR_LOCK), wait=True):
        if not path.exists():
            _create(path, folders)
        elif not _is_sound_and_current(path, folders):
            _require_nobody_running(path.parent)
            _save_and_migrate(path, folders)


def upgrade_draft(path: Path, folders: Sequence[Path]) -> bool:
    """For a file that is itself a copy, and that nobody else has open. Gives whether it had to."""
    if _is_sound_and_current(path, folders):
        return False
    with _needing_room():
        _migrate(path, folders)
    return True


def _require_nobody_running(data: Path) -> None:
    """A daemon or a foreground run holds a lock here. Ours open the store, and so migrate it, before that."""
    if held := sorted(lock.name for lock in data.glob("*.lock") if lock.name != _OUR_LOCK and is_held(lock)):
        raise StoreError(
            f"the database in {data} needs an upgrade, but an earlier Sayso is still running on it (it holds "
            f"{', '.join(held)}). Nothing was changed. Stop that daemon or `sayso jobs run`, and try again"
        )


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except sa.exc.OperationalError as error:
        if not getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise
        raise StoreError(
            f"cannot upgrade the database: {error.orig}. Its data is unchanged. Check that the disk has free "
            "space for three times the data folder, and try again"
        ) from None


def _is_sound_and_current(path: Path, folders: Sequence[Path]) -> bool:
    """Raises StoreError if it is not sound."""
    if path.stat().st_size == 0:
        raise driver.damaged(path, "the file is empty")
    with closing(driver.connect(path, "ro")) as connection:
        (version,) = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        if version is None:
            raise driver.damaged(path, "it names no format")
        is_current = migrating.is_current(version, folders, path)
        if not is_current or path.stat().st_size < _CHECK_ON_OPEN_BELOW:
            driver.verify(connection, path)
    return is_current


def _create(path: Path, folders: Sequence[Path]) -> None:
    # Built aside and moved into place: then a file without our tables is always damage, never a new store.
    draft = path.with_suffix(".new")
    for leftover in [*path.parent.glob(f"{draft.name}*"), *path.parent.glob(f"{path.name}-*")]:
        leftover.rename(leftover.with_name(f"orphaned-{leftover.name}"))
    draft.touch(0o600)
    _migrate(draft, folders)
    with closing(driver.connect(draft, "rw")) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    draft.rename(path)


def _save_and_migrate(path: Path, folders: Sequence[Path]) -> None:
    kept = path.with_name(BEFORE_UPGRADE)
    draft = kept.with_name(f"{kept.name}.new")
    try:
        # In one transaction, so that no write falls between copying and migrating.
        with _needing_room(), driver.sole_transaction(path) as connection:
            _save(path, draft)
            migrating.migrate(connection, folders)
            draft.replace(kept)
    finally:
        _remove(draft)
    log.warning(
        "Upgraded the database. To go back, install the earlier Sayso and run: sayso restore --force %s",
        shlex.quote(str(kept)),
    )


def _save(path: Path, draft: Path) -> None:
    try:
        _remove(draft)  # An upgrade that was killed leaves one.
        draft.touch(0o600)
        snapshot.write(path, path.parent, draft)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"cannot save a backup before upgrading the database: {error}. Nothing was changed. "
            f"Check that {path.parent} has free space for three times its size, "
            "and that this user can read all of it"
        ) from None


def _remove(database: Path) -> None:
    for file in database.parent.glob(f"{database.name}*"):
        file.unlink()


def _migrate(path: Path, folders: Sequence[Path]) -> None:
    with driver.sole_transaction(path) as connection:
        migrating.migrate(connection, folders)
