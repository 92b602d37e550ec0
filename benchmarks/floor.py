"""The least that a durable cycle can cost on this disk."""

import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.engines.driver import Round
from benchmarks.report import Table, ms

# One before and one after each of the two steps. The start, the ask, the answer and the end can share them.
_FLUSHES_NEEDED = 4


def table(rounds: Mapping[str, Sequence[Round]], folder: Path) -> Table:
    flush = _smallest_commit(folder)
    least = _FLUSHES_NEEDED * flush
    rows = [(f"The floor, at {ms(flush)} a flush", str(_FLUSHES_NEEDED), ms(least), "1", "")]
    for name, its in rounds.items():
        seconds = median(each.seconds_alone for each in its)
        alone, together = (
            median(each.commits_alone for each in its),
            median(each.commits_per_cycle for each in its),
        )
        rows.append((name, f"{alone:.1f}", ms(seconds), f"{seconds / least:.0f}", f"{together:.1f}"))
    columns = (
        "Engine",
        "Flushes in a lone cycle",
        "Its time",
        "Times the floor",
        "Flushes a cycle when busy",
    )
    return Table("The distance from the floor", columns, rows)


def _smallest_commit(folder: Path) -> float:
    with closing(sqlite3.connect(folder / "floor.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE marks (at)")
        samples = []
        for _ in range(300):
            started = time.perf_counter()
            database.execute("INSERT INTO marks VALUES (?)", [started])
            samples.append(time.perf_counter() - started)
    return median(samples)
