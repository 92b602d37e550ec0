"""`python -m benchmarks [--quick] [MEASURE...]` prints Markdown tables."""

import argparse
import asyncio
import os
import platform
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import (
    background,
    cycle,
    history,
    many_asks,
    pages,
    parked,
    postgres,
    python_client,
    retention,
    stalled_readers,
    start_up,
    whole_path,
)
from benchmarks.engines.driver import Unsound
from benchmarks.programs import PEERS

_MEASURES = {
    "cycle": cycle.measure,
    "start-up": start_up.measure,
    "python": python_client.measure,
    "many-asks": many_asks.measure,
    "whole-path": whole_path.measure,
    "parked": parked.measure,
    "history": history.measure,
    "pages": pages.measure,
    "postgres": postgres.measure,
    "retention": retention.measure,
    "background": background.measure,
    "stalled-readers": stalled_readers.measure,
}
_WITH_PEERS = {"cycle", "start-up"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument(
        "measures", nargs="*", metavar="MEASURE", help=f"of {', '.join(_MEASURES)}; default: all"
    )
    parser.add_argument("--quick", action="store_true", help="small sizes, whose figures prove nothing")
    options = parser.parse_args()
    names = options.measures or list(_MEASURES)
    if unknown := set(names) - set(_MEASURES):
        parser.error(f"no measure {unknown.pop()!r}; choose from {', '.join(_MEASURES)}")
    if _WITH_PEERS & set(names) and not PEERS.exists():
        parser.error("the peers are not installed; `make bench` installs them")

    print(_machine(), "Quick sizes.\n" if options.quick else "\n", flush=True)
    for name in names:
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="sayso-bench-") as folder:
            try:
                tables = asyncio.run(_MEASURES[name](Path(folder), options.quick))
            except Unsound as error:
                sys.exit(f"{name}: {error}")
        print(*tables, sep="\n", flush=True)
        print(f"({name} took {time.monotonic() - started:.0f} s)\n", file=sys.stderr)


def _machine() -> str:
    return (
        f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}."
    )


main()
