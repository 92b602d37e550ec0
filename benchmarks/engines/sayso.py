"""The cycle on Sayso: everything that the daemon hosts, with a runner whose steps do nothing."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.engines.driver import ANSWER, AT_ONCE, Engine, Unsound, main
from benchmarks.stores import add_job, open_app
from gateway import events
from gateway.asks.models import AskRequest, Response
from gateway.people import OPERATOR
from gateway.store import Tx
from operator_api.app import App
from operator_api.service.host import hosting
from scheduler.ledger import StepResult
from scheduler.models import RunRequest
from scheduler.runners.context import Context, Runner
from scheduler.stretch import Failed, Finished, Outcome, Parked
from scheduler.tables import runs, steps

_QUESTION = AskRequest(kind="question", title="Which colour?")
_AWAITED = {"ask.created", "run.waiting_answer", "run.verified", "run.failed"}


class NoOpRunner:
    """Uses the ledger as a script does: after the answer it starts from the top, and replays."""

    def __init__(self) -> None:
        self.last_step_at: dict[str, float] = {}

    async def look_up(self, context: Context) -> Runner:
        return self

    async def run(self, context: Context) -> Outcome:
        await self._step(context, "before")
        ask = await context.store.write(context.ledger.ask, context.stretch, "colour", _QUESTION)
        if ask.status == "pending":
            return Parked()
        await self._step(context, "after")
        return Finished(ask.answer or "")

    async def conclude(self, context: Context, outcome: Finished | Failed) -> None:
        """Like a command, it keeps no memory."""

    async def _step(self, context: Context, name: str) -> None:
        store, ledger, stretch = context.store, context.ledger, context.stretch
        if await store.write(ledger.begin_step, stretch, name, "nothing") == "run":
            self.last_step_at[stretch.job] = time.perf_counter()
            await store.write(ledger.finish_step, stretch, name, StepResult(0, b""))


class Client:
    """Starts runs and answers them. It learns of progress from the event log, so only once committed."""

    def __init__(self, app: App, runner: NoOpRunner) -> None:
        self._app = app
        self._runner = runner
        self._news: dict[str, asyncio.Queue[events.Event]] = defaultdict(asyncio.Queue)

    async def follow(self, after: int) -> None:
        async for batch in events.follow(self._app.store, after):
            for event in batch:
                if event.type in _AWAITED:
                    self._news[event.data.get("run_id") or event.data["id"]].put_nowait(event)

    async def cycle(self, lane: int) -> float:
        app, job = self._app, f"lane-{lane}"
        run = await app.store.write(app.jobs.run_now, job, OPERATOR, RunRequest())
        ask = await self._next(run.id, "ask.created")
        await self._next(run.id, "run.waiting_answer")
        answered_at = time.perf_counter()
        await app.store.write(app.asks.respond, ask.data["id"], OPERATOR, Response(text=ANSWER))
        await self._next(run.id, "run.verified")
        del self._news[run.id]
        return self._runner.last_step_at[job] - answered_at

    async def _next(self, run_id: str, expected: str) -> events.Event:
        event = await self._news[run_id].get()
        if event.type != expected:
            raise Unsound(f"expected {expected}, but got {event.type}: {event.data.get('reason')}")
        return event


@asynccontextmanager
async def opened(folder: Path) -> AsyncIterator[Engine]:
    with open_app(folder) as app:
        store, runner = app.store, NoOpRunner()
        for lane in range(AT_ONCE):
            await store.write(add_job, app, f"lane-{lane}", command="nothing")
        client = Client(app, runner)
        async with hosting(app, runner_for=runner.look_up), asyncio.TaskGroup() as tasks:
            following = tasks.create_task(client.follow(await store.read(events.latest_id)))
            yield Engine(client.cycle, lambda: store.read(_completed), await store.write(_synchronous))
            following.cancel()


def _completed(tx: Tx) -> int:
    done = select(func.count()).where(steps.c.run_id == runs.c.id, steps.c.exit_status == 0).scalar_subquery()
    whole = (runs.c.status == "verified", runs.c.output == ANSWER, runs.c.stretch == 2, done == 2)
    return int(tx.value(select(func.count()).select_from(runs).where(*whole)))


def _synchronous(tx: Tx) -> int:
    return int(tx.connection.exec_driver_sql("PRAGMA synchronous").scalar_one())


if __name__ == "__main__":
    main({"sayso": opened})
