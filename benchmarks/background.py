"""How long a decision waits while the daemon sends open asks to a new person, or prunes."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from datetime import timedelta
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.engines.driver import Unsound
from benchmarks.multiplying import rows_in, with_history
from benchmarks.report import Table, ms
from benchmarks.stores import open_app
from gateway.model.ask_requests import AskRequest
from gateway.model.asks import Requester
from gateway.model.people import OPERATOR
from gateway.model.responses import Response
from gateway.store import Tx
from operator_api.app import App
from operator_api.runtime.pruning import prune
from operator_api.service.reloading import Reloader

_QUESTION = AskRequest(kind="question", title="Which colour?")
_PAUSE = 0.05
_TELEGRAM = '[telegram]\ntoken = "1:unused"\n'
_RETENTION = '[retention]\nruns = "1d"\nasks = "1d"\nevents = "1d"\n'


async def measure(folder: Path, quick: bool) -> list[Table]:
    asks, jobs = (300, 30) if quick else (3000, 300)
    rows = [
        *await _adding_a_person(folder / "asks", asks),
        *await _pruning(folder / "history", jobs),
    ]
    columns = ("Work", "It takes", "Decided by", "Alone", "Beside it, median", "Slowest", "Of the work")
    return [Table("Decisions beside long work", columns, rows)]


async def _adding_a_person(folder: Path, asks: int) -> list[tuple[str, ...]]:
    with open_app(folder, _TELEGRAM) as app:
        await app.store.write(lambda tx: [_open(tx, app) for _ in range(asks)])

        def reload() -> Coroutine[Any, Any, None]:
            with (folder / "sayso.toml").open("a") as config:
                config.write("[people.ben]\ntelegram = 1002\n")
            return Reloader(app).reload()

        rows = await _beside(f"Adding a person, with {asks:,} open asks", reload, app)
    if (queued := rows_in(folder, "deliveries", "status = 'pending'")) != asks:
        raise Unsound(f"{queued} of {asks} asks were queued for the new person")
    return rows


async def _pruning(folder: Path, jobs: int) -> list[tuple[str, ...]]:
    await with_history(folder, jobs=jobs, events=100 * jobs)
    name = f"Pruning {rows_in(folder, 'runs'):,} runs, with their asks and events"
    with open_app(folder, _RETENTION) as app:
        a_day_on = app.store.clock() + timedelta(days=1)
        rows = await _beside(name, lambda: prune(app.store, app.config, a_day_on), app)
    if left := rows_in(folder, "runs"):
        raise Unsound(f"{left} runs were not pruned")
    return rows


async def _beside(
    name: str, work: Callable[[], Coroutine[Any, Any, object]], app: App
) -> list[tuple[str, ...]]:
    """A command has a connection of its own, so it must get the lock from the daemon's writer."""
    deciders: dict[str, Callable[[], Awaitable[object]]] = {
        "The daemon": lambda: app.store.write(_decide, app),
        "A command": lambda: asyncio.to_thread(lambda: app.store.write_now(_decide, app)),
    }

    async def take_turns(samples: dict[str, list[float]]) -> None:
        for who, decide in deciders.items():
            await asyncio.sleep(_PAUSE)
            started = time.perf_counter()
            await decide()
            samples[who].append(time.perf_counter() - started)

    alone: dict[str, list[float]] = {who: [] for who in deciders}
    beside: dict[str, list[float]] = {who: [] for who in deciders}
    for _ in range(10):
        await take_turns(alone)
    started, working = time.perf_counter(), asyncio.create_task(work())
    while not working.done():
        await take_turns(beside)
    await working
    took = time.perf_counter() - started
    return [
        (
            name,
            ms(took),
            who,
            ms(median(alone[who])),
            ms(median(waits)),
            ms(max(waits)),
            f"{max(waits) / took:.1%}",
        )
        for who, waits in beside.items()
    ]


def _open(tx: Tx, app: App) -> str:
    return app.asks.open(tx, _QUESTION, Requester("bench", "token bench")).id


def _decide(tx: Tx, app: App) -> None:
    app.asks.respond(tx, _open(tx, app), OPERATOR, Response(text="teal"))
