"""What a long history costs: the same operations on a large store, and on a tenth of it."""

import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median

from aiohttp import ClientSession, CookieJar

from benchmarks.multiplying import rows_in, with_history
from benchmarks.no_op import Client, hosted
from benchmarks.report import Ratio, Table, ms
from benchmarks.stores import add_job, admin_headers, open_app
from operator_api.web import addresses, sign_ins

_WAITING = 30
_PAGES = (
    *("/v1/jobs", "/v1/runs", "/v1/runs?status=failed", "/v1/runs?job={job}", "/v1/sessions"),
    *("/v1/asks", "/v1/asks?status=pending"),
    *("/inbox", "/inbox?since={now}", "/inbox/jobs", "/inbox/jobs/{job}", "/metrics"),
)


class _Site:
    def __init__(self, client: Client, http: ClientSession) -> None:
        self.samples: dict[str, list[float]] = defaultdict(list)
        self._client = client
        self._http = http

    async def fire_and_decide(self, job: str) -> None:
        await self._time("Firing a job, until it parks", _fire(self._client, job))
        await self._time("Deciding an ask, until its run ends", self._client.answer(job))

    async def fetch(self, page: str, job: str) -> None:
        path = page.format(job=job, now=f"{self._client.app.store.clock():%FT%T.%fZ}")
        await self._time(f"`{page}`", self._get(path))

    async def _get(self, path: str) -> None:
        async with self._http.get(path) as response:
            await response.read()

    async def _time(self, name: str, work: Awaitable[object]) -> None:
        started = time.perf_counter()
        await work
        self.samples[name].append(time.perf_counter() - started)


async def measure(folder: Path, quick: bool) -> list[Table]:
    jobs, repeats = (1000, 3) if quick else (10_000, 15)
    sizes = {folder / "small": jobs // 10, folder / "large": jobs}
    for each, size in sizes.items():
        await with_history(each, jobs=size, events=100 * size)
    headings = [f"{rows_in(each, 'jobs'):,} jobs, {rows_in(each, 'events'):,} events" for each in sizes]
    os.sync()

    async with _site(folder / "small") as small, _site(folder / "large") as large:
        for number in range(repeats + 1):
            in_turn = (small, large)[:: -1 if number % 2 else 1]
            for site in in_turn:
                await site.fire_and_decide(f"fired-{number}")
            for page in _PAGES:
                for site in in_turn:
                    await site.fetch(page, f"fired-{number}")
    rows = []
    for name in small.samples:
        few, many = small.samples[name][1:], large.samples[name][1:]  # The first warms up.
        rows.append((name, ms(median(few)), ms(median(many)), *Ratio.of_pairs(many, few).at_most(1.5)))
    return [Table("A long history", ("Operation", *headings, "Ratio", "Target", ""), rows)]


@asynccontextmanager
async def _site(folder: Path) -> AsyncIterator[_Site]:
    with open_app(folder) as app:
        headers, link = admin_headers(app), app.store.write_now(sign_ins.new_link, "ana")
        async with (
            hosted(app) as client,
            ClientSession(
                client.url, headers=headers, cookie_jar=CookieJar(unsafe=True), raise_for_status=True
            ) as http,
        ):
            await http.post(addresses.sign_in_url("/inbox", link.secret), data={"sign_in": ""})
            for number in range(_WAITING):
                await _fire(client, f"waiting-{number}")
            yield _Site(client, http)


async def _fire(client: Client, job: str) -> None:
    """By the scheduler's timer, as any due job is."""
    await client.app.store.write(add_job, client.app, job, command="nothing", schedule={"at": "now"})
    await client.hear(job, "run.waiting_answer")
