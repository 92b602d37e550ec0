"""An ask and its answer on PostgreSQL, near and 2 ms away, beside SQLite."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

from benchmarks.engines.driver import Unsound
from benchmarks.report import Ratio, Table, ms
from benchmarks.stores import open_app
from gateway.model.ask_requests import AskRequest
from gateway.model.asks import Requester
from gateway.model.people import OPERATOR
from gateway.model.responses import Response
from operator_api.app import App

_DELAY = 0.002
_IN_A_ROUND = 10
_QUESTION = AskRequest(kind="question", title="Which colour?")


class Side:
    """Each list has a figure for each round: seconds for one ask and its answer."""

    def __init__(self, name: str, app: App, server_cpu: Callable[[], float] = float) -> None:
        self.name, self._app, self._server_cpu = name, app, server_cpu
        self.elapsed: list[float] = []
        self.cpu: list[float] = []
        self.cpu_with_server: list[float] = []

    async def ask_and_answer(self) -> None:
        store, asks = self._app.store, self._app.asks
        for _ in range(_IN_A_ROUND):
            ask = await store.write(asks.open, _QUESTION, Requester("bench", "token bench"))
            await store.write(asks.respond, ask.id, OPERATOR, Response(text="teal"))
            if (await store.read(asks.get, ask.id)).answer != "teal":
                raise Unsound(f"{self.name} lost an answer")

    async def run_round(self) -> None:
        server, started, own = self._server_cpu(), time.perf_counter(), time.process_time()
        await self.ask_and_answer()
        self.cpu.append((time.process_time() - own) / _IN_A_ROUND)
        self.elapsed.append((time.perf_counter() - started) / _IN_A_ROUND)
        self.cpu_with_server.append(self.cpu[-1] + (self._server_cpu() - server) / _IN_A_ROUND)


async def measure(folder: Path, quick: bool) -> list[Table]:
    # Here, so that the other measures need no PostgreSQL.
    from tests.support.postgres import PostgresServer, store_table
    from tests.support.relay import Relay

    async with AsyncExitStack() as stack:

        async def opened(name: str, config: str = "") -> App:
            return stack.enter_context(await asyncio.to_thread(open_app, folder / name, config))

        server = stack.enter_context(PostgresServer(durable=True))
        relay = await stack.enter_async_context(Relay(server.port, _DELAY))
        near_url, far_url = server.migrated_database(), relay.in_front_of(server.migrated_database())
        sides = sqlite, near, far = (
            Side("SQLite", await opened("sqlite")),
            Side("PostgreSQL", await opened("near", store_table(near_url)), server.cpu_seconds),
            Side("PostgreSQL, 2 ms away", await opened("far", store_table(far_url))),
        )
        for side in sides:
            await side.ask_and_answer()  # to warm up
        relay.round_trips = relay.under_the_lock = 0
        for number in range(rounds := 2 if quick else 11):
            for side in sides[:: -1 if number % 2 else 1]:
                await side.run_round()
        trips = [f"{each / rounds / _IN_A_ROUND:.1f}" for each in (relay.round_trips, relay.under_the_lock)]

    rows = [
        _compared("Sayso's CPU", sqlite.cpu, near.cpu, target=2),
        _compared("CPU with the server's", sqlite.cpu, near.cpu_with_server, target=2),
        _compared("Time", sqlite.elapsed, near.elapsed),
        _compared("Time, 2 ms away", sqlite.elapsed, far.elapsed),
        ("Round trips", "", trips[0], "", "", ""),
        ("Round trips under the write lock", "", trips[1], "", "", ""),
    ]
    return [Table("An ask and its answer", ("Measure", "SQLite", "PostgreSQL", "Ratio", "Target", ""), rows)]


def _compared(name: str, sqlite: list[float], postgres: list[float], target: float = 0) -> tuple[str, ...]:
    ratio = Ratio.of_pairs(postgres, sqlite)
    judged = ratio.at_most(target) if target else (str(ratio), "", "")
    return name, ms(median(sqlite)), ms(median(postgres)), *judged
