"""What stays of a pruned run, and whether the store stops growing. The clock is simulated."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.report import Table, verdict
from benchmarks.stores import add_job
from gateway.model.ask_requests import AskRequest
from gateway.model.people import OPERATOR
from gateway.model.responses import Response
from gateway.store import Tx
from gateway.store.sqlite.database import FILE_NAME
from operator_api.app import App, read_config
from operator_api.runtime.pruning import prune
from scheduler.dispatch.queue import RunFilter
from scheduler.replay.lease import Finished
from scheduler.state import sessions
from scheduler.state.models import RunRequest

OUTPUT = "".join(f"line {number:04} of the output\n" for number in range(834))
_KEEP_RUNS = "[scheduler]\nkeep_runs = 1\n"
_QUESTION = AskRequest(kind="question", title="Which colour?")


class Site:
    def __init__(self, folder: Path, config: str) -> None:
        folder.mkdir()
        (folder / "sayso.toml").write_text(f"[people.ana]\n{config}")
        self.now = datetime(2027, 1, 1, tzinfo=UTC)
        self.app = App(read_config(folder / "sayso.toml"), lambda: self.now)
        self.app.store.write_now(add_job, self.app, "job", command="nothing")

    async def day(self, runs: int, *, asking: bool = False) -> None:
        for _ in range(runs):
            await self.app.store.write(self._run, asking)
        await self.wait(1)

    async def wait(self, days: int) -> None:
        self.now += timedelta(days=days)
        await prune(self.app.store, self.app.config, self.now)

    def size(self, *, in_use: bool = False) -> int:
        """Of the file once its log has been folded in, or only of the pages that hold something."""
        with closing(sqlite3.connect(self.app.config.data / FILE_NAME)) as database:
            pages, free, size = (
                int(database.execute(f"PRAGMA {each}").fetchone()[0])
                for each in ("page_count", "freelist_count", "page_size")
            )
        return (pages - free if in_use else pages) * size

    def _run(self, tx: Tx, asking: bool) -> None:
        app = self.app
        app.jobs.run_now(tx, "job", OPERATOR, RunRequest())
        (claim,) = app.queue.claim(tx, RunFilter(), 1)
        lease = claim.lease
        sessions.append(tx, lease.session, lease.run_id, "output", OUTPUT)
        if asking:
            ask = app.ledger.ask(tx, lease, "colour", _QUESTION)
            app.asks.respond(tx, ask.id, OPERATOR, Response(text="blue"))
        app.queue.release(tx, lease, Finished(OUTPUT), 1)


def keeping(days: int) -> str:
    return "[retention]\n" + "".join(f'{kind} = "{days}d"\n' for kind in ("runs", "asks", "events", "audit"))


async def bytes_left_by_a_run(folder: Path, config: str, days: int) -> float:
    site = Site(folder, config)
    with site.app:
        await site.day(10)
        await site.wait(2)
        before = site.size(in_use=True)
        for _ in range(days):
            await site.day(10)
        await site.wait(2)
        return (site.size(in_use=True) - before) / (10 * days)


async def sizes_over_a_year(folder: Path, steps: int, runs: int) -> list[int]:
    """At the end of each quarter. Everything is kept for 30 days."""
    site, sizes = Site(folder, keeping(30)), []
    with site.app:
        for _ in range(4):
            for _ in range(steps):
                site.now += timedelta(days=91 / steps - 1)
                await site.day(runs, asking=True)
            sizes.append(site.size())
    return sizes


async def measure(folder: Path, quick: bool) -> list[Table]:
    days, rows = 5 if quick else 50, []
    for number, (name, config, limit) in enumerate(
        [
            ("`keep_runs`", _KEEP_RUNS, 4096),
            ("`keep_runs`, and `events`", _KEEP_RUNS + '[retention]\nevents = "1d"', 4096),
            ("all of `[retention]`", keeping(1), 100),
        ]
    ):
        left = await bytes_left_by_a_run(folder / str(number), config, days)
        share = f"{left / len(OUTPUT):.2f}"
        rows.append((name, f"{left:,.0f}", share, f"at most {limit:,} bytes", verdict(left <= limit)))
    sizes = await sizes_over_a_year(folder / "year", *((13, 2) if quick else (91, 10)))
    growth = sizes[-1] / sizes[0]
    year = (
        *(f"{each / 2**20:.2f} MiB" for each in sizes),
        f"{growth:.2f}",
        "at most 1.05",
        verdict(growth <= 1.05),
    )
    quarters = [f"After {months} months" for months in (3, 6, 9, 12)]
    return [
        Table("What stays of a pruned run", ("Pruned by", "Bytes", "Of its output", "Target", ""), rows),
        Table("The store over a year", (*quarters, "Ratio", "Target", ""), [year]),
    ]
