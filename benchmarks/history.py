"""What a long history costs: the same operations on a large store, and on a tenth of it."""

import os
from pathlib import Path
from statistics import median

from benchmarks.multiplying import rows_in, with_history
from benchmarks.report import Ratio, Table, ms
from benchmarks.sites import Site, compared, served

_PAGES = (
    *("/v1/jobs", "/v1/runs", "/v1/runs?status=failed", "/v1/runs?job={job}", "/v1/sessions"),
    *("/v1/asks", "/v1/asks?status=pending"),
    *("/inbox", "/inbox?since={now}"),
)


async def measure(folder: Path, quick: bool) -> list[Table]:
    jobs, repeats = (1000, 3) if quick else (10_000, 15)
    sizes = {folder / "small": jobs // 10, folder / "large": jobs}
    for each, size in sizes.items():
        await with_history(each, jobs=size, events=100 * size)
    headings = [f"{rows_in(each, 'jobs'):,} jobs, {rows_in(each, 'events'):,} events" for each in sizes]
    os.sync()

    async with served(folder / "small") as small, served(folder / "large") as large:
        for number in range(repeats + 1):
            in_turn = (small, large)[:: -1 if number % 2 else 1]
            for site in in_turn:
                await site.fire_and_decide(f"fired-{number}")
            for page in _PAGES:
                for site in in_turn:
                    await site.fetch(page, f"fired-{number}")
        scrapes = await _scrapes(small, large, repeats)
    operations = compared(small, large)
    return [Table("A long history", ("Operation", *headings, "Ratio", "Target", ""), operations), scrapes]


async def _scrapes(small: Site, large: Site, repeats: int) -> Table:
    rounds = [
        (
            await small.seconds_for_a_series() * 1000,
            await large.seconds_for_a_series() * 1000,
            await large.seconds_to_decide(f"alone-{number}", scraping=False),
            await large.seconds_to_decide(f"beside-{number}", scraping=True),
        )
        for number in range(repeats + 1)
    ]
    few, many, alone, beside = zip(*rounds[1:], strict=True)
    rows = [
        (name, ms(median(base)), ms(median(loaded)), *Ratio.of_pairs(loaded, base).at_most(limit))
        for name, base, loaded, limit in (
            ("1,000 series, and at ten times the jobs", few, many, 1),
            ("A decision in the larger store, and beside a scrape", alone, beside, 1.5),
        )
    ]
    return Table("Metrics", ("Measure", "First", "Second", "Ratio", "Target", ""), rows)
