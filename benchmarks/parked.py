"""What parked runs cost a daemon: `sayso serve` with very many, against none."""

import asyncio
import os
import time
from pathlib import Path
from statistics import median

import psutil
from aiohttp import ClientSession

from benchmarks.engines.driver import Unsound
from benchmarks.multiplying import rows_in, with_parked_runs
from benchmarks.programs import daemon
from benchmarks.report import Ratio, Table, ms, verdict
from benchmarks.stores import admin_headers, open_app
from operator_api.service.host import DEFAULT_TICK


async def measure(folder: Path, quick: bool) -> list[Table]:
    count, starts, idle_seconds = (2000, 1, 3.0) if quick else (100_000, 5, DEFAULT_TICK + 1)
    empty, full = folder / "empty", folder / "full"
    await with_parked_runs(full, count)
    headers = {}
    for each in (empty, full):
        with open_app(each) as app:
            headers[each] = admin_headers(app)
    os.sync()

    start_up: dict[Path, list[float]] = {empty: [], full: []}
    for _ in range(starts):
        for each, samples in start_up.items():
            samples.append(await _until_it_takes_an_ask(each, headers[each]))
    async with daemon(empty) as one, daemon(full) as other:
        (cpu_without, memory_without), (cpu, memory) = await asyncio.gather(
            _idling(one.pid, idle_seconds), _idling(other.pid, idle_seconds)
        )
    if (still := rows_in(full, "runs", "status = 'waiting_answer'")) != count:
        raise Unsound(f"{still} runs are parked, not {count}")

    more = memory - memory_without
    rows = [
        (
            "Memory",
            f"{memory_without:.1f} MB",
            f"{memory:.1f} MB",
            f"{more:+.1f} MB",
            "under +10 MB",
            verdict(more < 10),
        ),
        ("Idle, of a core", f"{cpu_without:.2%}", f"{cpu:.2%}", "", "under 1%", verdict(cpu < 0.01)),
        (
            "Start-up",
            *(ms(median(samples)) for samples in start_up.values()),
            *Ratio.of_pairs(start_up[full], start_up[empty]).at_most(1.2),
        ),
    ]
    return [Table("Parked runs", ("Measure", "None", f"{count:,}", "Compared", "Target", ""), rows)]


async def _until_it_takes_an_ask(folder: Path, headers: dict[str, str]) -> float:
    """It may listen while work from its start still holds up the store."""
    started = time.perf_counter()
    async with (
        daemon(folder) as sayso,
        ClientSession(sayso.url, headers=headers, raise_for_status=True) as http,
    ):
        await http.post("/v1/asks", json={"kind": "approval", "title": "Are you there?"})
        return time.perf_counter() - started


async def _idling(pid: int, seconds: float) -> tuple[float, float]:
    """The share of a core that it uses, and then its resident megabytes."""
    process = psutil.Process(pid)
    await asyncio.sleep(1)  # It says that it listens before its loops have had their first look.
    before = sum(process.cpu_times()[:2])
    await asyncio.sleep(seconds)
    return (sum(process.cpu_times()[:2]) - before) / seconds, process.memory_info().rss / 1e6
