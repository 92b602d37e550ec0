"""Making a backup, and going back to one."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import func, select

from gateway.store.sqlite import archive, driver, snapshot
from gateway.store.sqlite.database import FILE_NAME
from gateway.store.sqlite.rescue import RESCUED
from gateway.store.sqlite.upgrade import BEFORE_UPGRADE, upgrade_draft
from gateway.store.tables import events
from gateway.store.transaction import Tx
from gateway.util.clock import system_clock
from gateway.util.errors import Invalid, NotFound, StoreError

# Programs keep their place in these by number, and would miss a row whose number was used before.
_FOLLOWED = ("audit", "events")


class Restored(NamedTuple):
    files: int
    upgraded: bool
    latest_event_at: datetime | None


def back_up(data: Path, target: Path) -> int:
    """Of one moment, without holding up a writer. Gives the number of files beside the database."""
    database = _database_in(data)
    if not holds_data(data):
        raise NotFound(
            f"there is no data in {data} to back up; run this where the config is, or give --config"
        )
    if target.resolve().is_relative_to(data.resolve()):
        raise Invalid(f"{target} is inside the data that it would save; choose a place outside {data}")
    with driver.draft_in(target.parent, f"cannot write {target}") as draft:
        with driver.translate_errors(database):
            count = snapshot.write(database, data, draft)
        draft.replace(target)
    return count


def last_numbers(data: Path) -> dict[str, int] | None:
    """The highest that each table in `_FOLLOWED` has given out. None if the store cannot be read."""
    if not holds_data(data):
        return {}
    try:
        with closing(driver.connect(_database_in(data), "ro")) as store:
            given = dict(store.execute("SELECT name, seq FROM sqlite_sequence"))
    except (sqlite3.Error, StoreError, OSError):
        return None
    return {table: given[table] for table in _FOLLOWED if table in given}


def go_on_above(tx: Tx, numbers: Mapping[str, int]) -> None:
    for table, number in numbers.items():
        run = tx.connection.exec_driver_sql
        if not run("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (number, table)).rowcount:
            run("INSERT INTO sqlite_sequence (seq, name) VALUES (?, ?)", (number, table))


def restore(
    backup: Path, data: Path, asides: Sequence[Path], migrations: Sequence[Path], note: Callable[[Tx], None]
) -> Restored:
    """Call it when alone. Once the backup has proved sound, each of `asides` takes the store beside it.

    `note` writes to the restored store before that takes its place.
    """
    with driver.draft_in(data, f"cannot restore {backup}") as draft:
        shutil.copyfile(backup, draft)
        entries = _entries_in(draft, backup)
        upgraded = upgrade_draft(draft, migrations)
        with driver.translate_errors(backup), driver.sole_transaction(draft) as connection:
            latest_event_at = connection.scalar(select(func.max(events.c.timestamp)))
            note(Tx(connection, system_clock(), ()))
        replaced = {"jobs", *(each.name.parts[0] for each in entries)}
        for aside in asides:
            _move_aside(aside, replaced, backup)
        count = archive.unpack(entries, data)
        draft.rename(data / FILE_NAME)
    return Restored(count, upgraded, latest_event_at)


def _move_aside(aside: Path, replaced: Collection[str], backup: Path) -> None:
    for present in list(aside.parent.iterdir()):
        is_a_backup = present.name == BEFORE_UPGRADE or present.resolve() == backup.resolve()
        is_of_the_store = snapshot.is_among(present.name, snapshot.DATABASES) and not is_a_backup
        if is_of_the_store or present.name in (FILE_NAME, RESCUED, *replaced):  # The rest may be anyone's.
            aside.mkdir(exist_ok=True)
            present.rename(aside / present.name)


def holds_data(data: Path) -> bool:
    return os.path.exists(_database_in(data))  # noqa: PTH110 (also for a folder that we may not enter)


def _database_in(data: Path) -> Path:
    return data / RESCUED if os.path.exists(data / RESCUED) else data / FILE_NAME  # noqa: PTH110


def _entries_in(draft: Path, backup: Path) -> list[archive.Entry]:
    try:
        with closing(driver.connect(draft, "rw")) as copy:
            driver.verify(copy, backup)
            return archive.take_out(copy)
    except (sqlite3.DatabaseError, StoreError):
        raise Invalid(
            f"{backup} is damaged, or was not made by `sayso backup`; nothing was changed. Try another backup"
        ) from None
