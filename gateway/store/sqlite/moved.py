"""An SQLite store that PostgreSQL has replaced."""

import os
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gateway.store.sqlite import driver
from gateway.store.sqlite.database import FILE_NAME
from gateway.util.errors import ConfigError
from gateway.util.files import using_data_folder

# Named like the database, so that a backup leaves it out and a restore moves it aside.
_MARK = f"{FILE_NAME}.copied"


@contextmanager
def marking(data: Path, target: str) -> Iterator[None]:
    """Around the copying. The mark comes first, so that no crash leaves two stores in use."""
    if is_marked(data):
        yield
        return
    with using_data_folder(data):
        (data / _MARK).write_text(f"`sayso store copy` copied this store to {target}\n")
    try:
        yield
    except BaseException:
        (data / _MARK).unlink(missing_ok=True)
        raise


def is_marked(data: Path) -> bool:
    return os.path.exists(data / _MARK)  # noqa: PTH110 (also for a folder that we may not enter)


def refuse_if_marked(data: Path) -> None:
    if is_marked(data):
        raise ConfigError(
            f"the SQLite store in {data} was copied to PostgreSQL; set `url` under [store]. It knows nothing "
            "of what was decided or run since, and could repeat that. To go back to it on purpose, stop all "
            f"that uses the copy and run: rm {shlex.quote(str(data / _MARK))}"
        )


def holds_work(data: Path) -> bool:
    """In any format, and without changing it."""
    try:
        with closing(driver.connect(data / FILE_NAME, "ro")) as store:
            found = store.execute("SELECT 1 FROM jobs UNION ALL SELECT 1 FROM asks LIMIT 1").fetchone()
    except sqlite3.Error:
        return False
    return bool(found)
