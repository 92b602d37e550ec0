"""The inbox's lists with 100 jobs and with 1,000, in processor time, which other programs disturb least."""

import time
from pathlib import Path

from benchmarks.multiplying import rows_in, with_history
from benchmarks.report import Table
from benchmarks.sites import compared, served

_EVENTS_A_JOB = 100
# Every job's name has "seed". A word that is nowhere makes a search read all that there is.
_PAGES = (
    *("", "/jobs", "/jobs?status=waiting", "/jobs?search=seed", "/jobs?search=nowhere", "/jobs/{job}"),
    *("/runs", "/runs?status=failed", "/runs?search=seed", "/runs?search=nowhere"),
    *("/history", "/history?search=seed", "/history?search=nowhere"),
    *("/audit", "/audit?search=seed", "/audit?search=nowhere"),
)


async def measure(folder: Path, quick: bool) -> list[Table]:
    sizes = {folder / "small": 100, folder / "large": 1000}
    for each, size in sizes.items():
        await with_history(each, jobs=size, events=_EVENTS_A_JOB * size)
    headings = [f"{rows_in(each, 'jobs'):,} jobs, {rows_in(each, 'runs'):,} runs" for each in sizes]

    async with (
        served(folder / "small", time.process_time) as small,
        served(folder / "large", time.process_time) as large,
    ):
        for number in range(4 if quick else 22):
            for page in _PAGES:
                for site in (small, large)[:: -1 if number % 2 else 1]:
                    await site.fetch(f"/inbox{page}", "job_seed00000000")
    return [Table("The inbox's lists", ("Page", *headings, "Ratio", "Target", ""), compared(small, large))]
