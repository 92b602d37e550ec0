"""A store that is served, with someone signed in and some asks waiting."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median

from aiohttp import ClientSession, CookieJar

from benchmarks.no_op import Client, hosted
from benchmarks.report import Ratio, ms
from benchmarks.stores import add_job, admin_headers, open_app
from operator_api.web import addresses, sign_ins

_WAITING = 30

Timer = Callable[[], float]


class Site:
    def __init__(self, client: Client, http: ClientSession, timer: Timer) -> None:
        self.samples: dict[str, list[float]] = defaultdict(list)
        self._client = client
        self._http = http
        self._timer = timer

    async def fire_and_decide(self, job: str) -> None:
        await self._time("Firing a job, until it parks", _fire(self._client, job))
        await self._time("Deciding an ask, until its run ends", self._client.answer(job))

    async def fetch(self, page: str, job: str) -> None:
        path = page.format(job=job, now=f"{self._client.app.store.clock():%FT%T.%fZ}")
        await self._time(f"`{page}`", self._get(path))

    async def seconds_for_a_series(self) -> float:
        started = self._timer()
        text = await self._get("/metrics")
        return (self._timer() - started) / text.count(b"\nsayso_")

    async def seconds_to_decide(self, job: str, *, scraping: bool) -> float:
        """Until the run ends. A scrape starts at the same moment."""
        await _fire(self._client, job)
        async with asyncio.TaskGroup() as beside:
            if scraping:
                beside.create_task(self._get("/metrics"))
            started = self._timer()
            await self._client.answer(job)
            return self._timer() - started

    async def _get(self, path: str) -> bytes:
        async with self._http.get(path) as response:
            return await response.read()

    async def _time(self, name: str, work: Awaitable[object]) -> None:
        started = self._timer()
        await work
        self.samples[name].append(self._timer() - started)


def compared(small: Site, large: Site) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for name in small.samples:
        few, many = small.samples[name][1:], large.samples[name][1:]  # The first warms up.
        rows.append((name, ms(median(few)), ms(median(many)), *Ratio.of_pairs(many, few).at_most(1.5)))
    return rows


@asynccontextmanager
async def served(folder: Path, timer: Timer = time.perf_counter) -> AsyncIterator[Site]:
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
            yield Site(client, http, timer)


async def _fire(client: Client, job: str) -> None:
    """By the scheduler's timer, as any due job is."""
    await client.app.store.write(add_job, client.app, job, command="nothing", schedule={"at": "now"})
    await client.hear(job, "run.waiting_answer")
