"""Creating, checking and migrating the database file."""

import logging
import shlex
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from gateway.store import migrating
from gateway.store.sqlite import driver, snapshot
from gateway.util.errors import StoreError
from gateway.util.locks import file_lock

log = logging.getLogger(__name__)

# Checking reads every page. In a larger file, damage is reported when a query meets it.
_CHECK_ON_OPEN_BELOW = 64 * 2**20


def ensure_current(path: Path, folders: Sequence[Path]) -> None:
    if path.exists() and _is_sound_and_current(path, folders):
        return
    with file_lock(path.with_name("migrate.lock"), wait=True):
        if not path.exists():
            _create(path, folders)
        elif not _is_sound_and_current(path, folders):
            _save_and_migrate(path, folders)


def upgrade_draft(path: Path, folders: Sequence[Path]) -> None:
    """For a file that is itself a copy, and that nobody else has open."""
    if not _is_sound_and_current(path, folders):
        _migrate(path, folders)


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
    # Every release leaves a name that starts like the database's out of its backups.
    kept = path.with_name(f"{path.name}.before-upgrade")
    draft = kept.with_name(f"{kept.name}.new")
    try:
        with driver.sole_transaction(path) as connection:  # So no write falls between copying and migrating.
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
            f"Check that {path.parent} has room for a copy of itself, and that this user can read all of it"
        ) from None


def _remove(database: Path) -> None:
    for file in database.parent.glob(f"{database.name}*"):
        file.unlink()


def _migrate(path: Path, folders: Sequence[Path]) -> None:
    with driver.sole_transaction(path) as connection:
        migrating.migrate(connection, folders)
