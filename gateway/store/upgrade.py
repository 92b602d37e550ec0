"""Creating, checking and migrating the database.

Each layer keeps the migrations for its own tables in a folder of `NNNN_name.py` files. Together they
form one chain, so a store's format is one number.
"""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from gateway.errors import StoreError
from gateway.locks import file_lock
from gateway.store import sqlite

# Checking reads every page. In a larger file, damage is reported when a query meets it.
_CHECK_ON_OPEN_BELOW = 64 * 2**20


def ensure_current(path: Path, folders: Sequence[Path]) -> None:
    known = sorted(file.name[:4] for folder in folders for file in folder.glob("[0-9]*.py"))
    if path.exists() and _checked_version(path, known) == known[-1]:
        return
    with file_lock(path.with_name("migrate.lock"), wait=True):
        if not path.exists():
            _create(path, folders)
        elif _checked_version(path, known) != known[-1]:
            _migrate(path, folders)


def _checked_version(path: Path, known: Sequence[str]) -> str:
    if path.stat().st_size == 0:
        raise sqlite.damaged(path, "the file is empty")
    with closing(sqlite.connect(path, "ro")) as connection:
        (version,) = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        if version is None:
            raise sqlite.damaged(path, "it names no format")
        if version not in known:
            raise StoreError(
                f"the database {path} was written by a newer Sayso (format {version}; this one knows up to "
                f"{known[-1]}). It has been left untouched; upgrade Sayso to use it"
            )
        if version != known[-1] or path.stat().st_size < _CHECK_ON_OPEN_BELOW:
            sqlite.verify(connection, path)
    return str(version)


def _create(path: Path, folders: Sequence[Path]) -> None:
    # Built aside and moved into place: then a file without our tables is always damage, never a new store.
    draft = path.with_suffix(".new")
    for leftover in [*path.parent.glob(f"{draft.name}*"), *path.parent.glob(f"{path.name}-*")]:
        leftover.rename(leftover.with_name(f"orphaned-{leftover.name}"))
    draft.touch(0o600)
    _migrate(draft, folders)
    with closing(sqlite.connect(draft, "rw")) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    draft.rename(path)


def _migrate(path: Path, folders: Sequence[Path]) -> None:
    from alembic import command  # slow to import, and rarely needed
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    config.set_main_option("path_separator", "os")
    config.set_main_option("version_locations", os.pathsep.join(map(str, folders)).replace("%", "%%"))
    engine = sqlite.create_engine(path)
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    finally:
        engine.dispose()
