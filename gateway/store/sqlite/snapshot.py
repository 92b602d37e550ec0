"""What a backup is: a copy of the database that also holds the data folder's files, as an SQLite Archive."""

from collections.abc import Sequence
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from gateway.store.sqlite import archive, driver
from gateway.store.sqlite.rescue import RESCUED

DATABASES = ("sayso.db*", f"{RESCUED}*", "sayso.new*", "orphaned-*")
_NOT_ARCHIVED = (*DATABASES, "*.lock", ".gitignore", ".sayso-*", "before-restore-*", "bin", "python")


def write(database: Path, data: Path, draft: Path) -> int:
    """Of one moment, without holding up a writer. Gives the number of files beside the database."""
    with closing(driver.connect(draft, "rw")) as copy:
        with closing(driver.connect(database, "ro")) as source:
            source.backup(copy)
        driver.verify(copy, database)
        return archive.pack(copy, data, lambda name: is_among(name, _NOT_ARCHIVED))


def is_among(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)
