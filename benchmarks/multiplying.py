"""Large stores, made by copying the rows of one job that really ran."""

import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from sqlalchemy import Table

from benchmarks.no_op import hosted
from benchmarks.stores import add_job, open_app
from gateway.store import Serial, metadata
from gateway.store.sqlite.database import FILE_NAME

_JOB = "job_seed00000000"
_NAMES = re.compile(r"((?:job|run|ask)_[a-z0-9]{4})[a-z0-9]{8}(?![a-z0-9])")
_PLACE_OF_TAG = "\x01"


async def with_parked_runs(folder: Path, count: int) -> None:
    """Each has a job of its own. Events are left out, as a separate measure covers them."""
    with open_app(folder) as app:
        await app.store.write(add_job, app, _JOB, command="nothing")
        async with hosted(app) as client:
            await client.start(_JOB)
    _multiply(app.config.data / FILE_NAME, count, leave_out={"events"})


async def with_history(folder: Path, jobs: int, events: int) -> None:
    """Each job has had as many whole cycles as it takes to reach that many events."""
    with open_app(folder) as app:
        await app.store.write(add_job, app, _JOB, command="nothing")
        async with hosted(app) as client:
            while rows_in(folder, "events") * jobs < events:
                await client.cycle(_JOB)
    _multiply(app.config.data / FILE_NAME, jobs)


def rows_in(folder: Path, table: str, where: str = "true") -> int:
    with closing(sqlite3.connect(folder / ".sayso" / FILE_NAME)) as database:
        return int(database.execute(f"SELECT count(*) FROM {table} WHERE {where}").fetchone()[0])


def _multiply(path: Path, copies: int, leave_out: Collection[str] = ()) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-200000;"
            "CREATE TEMP TABLE copies (number INTEGER PRIMARY KEY, tag); BEGIN"
        )
        database.executemany(
            "INSERT INTO copies VALUES (?, ?)", ((each, f"{each:08x}") for each in range(copies))
        )
        for table in metadata.sorted_tables:
            columns = ", ".join(f'"{column.name}"' for column in table.columns)
            originals = database.execute(f"SELECT {columns} FROM {table.name}").fetchall()
            if not any(_NAMES.search(str(row)) for row in originals):
                continue
            database.execute(f"DELETE FROM {table.name}")
            for row in [] if table.name in leave_out else originals:
                expressions, values = zip(*_copied(table, row, copies), strict=True)
                database.execute(
                    f"INSERT INTO {table.name} ({columns}) SELECT {', '.join(expressions)} FROM copies",
                    values,
                )
        database.executescript("PRAGMA journal_mode=WAL")


def _copied(table: Table, row: tuple[object, ...], copies: int) -> list[tuple[str, object]]:
    """SQL for each value in a copy, with its parameter. Numbers and names change, references too."""
    result: list[tuple[str, object]] = []
    for column, value in zip(table.columns, row, strict=True):
        if column.type is Serial:
            result.append((f"(? - 1) * {copies} + number + 1", value))
        elif isinstance(value, str) and _NAMES.search(value):
            result.append((f"replace(?, '{_PLACE_OF_TAG}', tag)", _NAMES.sub(rf"\1{_PLACE_OF_TAG}", value)))
        else:
            result.append(("?", value))
    return result
