"""Everything that the daemon hosts, in this process, with a runner whose steps do nothing."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from benchmarks.engines.driver import ANSWER, Unsound
from gateway import events
from gateway.asks.models import AskRequest, Response
from gateway.people import OPERATOR
from operator_api.app import App
from operator_api.service.host import hosting
from scheduler.ledger import StepResult
from scheduler.models import RunRequest
from scheduler.runners.context import Context, Runner
from scheduler.stretch import Failed, Finished, Outcome, Parked

_QUESTION = AskRequest(kind="question", title="Which colour?")
_AWAITED = {"run.waiting_answer", "run.verified", "run.failed"}


class NoOpRunner:
    """Uses the ledger as a script does: after the answer it starts from the top, and replays."""

    def __init__(self) -> None:
        self.last_step_at: dict[str, float] = {}
        self.open_ask: dict[str, str] = {}

    async def look_up(self, context: Context) -> Runner:
        return self

    async def run(self, context: Context) -> Outcome:
        await self._step(context, "before")
        ask = await context.store.write(context.ledger.ask, context.stretch, "colour", _QUESTION)
        if ask.status == "pending":
            self.open_ask[context.stretch.job] = ask.id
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

    def __init__(self, app: App, url: str, runner: NoOpRunner) -> None:
        self.app = app
        self.url = url
        self._runner = runner
        self._news: dict[str, asyncio.Queue[events.Event]] = defaultdict(asyncio.Queue)

    async def follow(self, after: int) -> None:
        async for batch in events.follow(self.app.store, after):
            for event in batch:
                if event.type in _AWAITED:
                    self._news[event.data["job"]].put_nowait(event)

    async def cycle(self, job: str) -> float:
        await self.start(job)
        return await self.answer(job)

    async def start(self, job: str) -> None:
        """Returns once the run has parked."""
        await self.app.store.write(self.app.jobs.run_now, job, OPERATOR, RunRequest())
        await self.hear(job, "run.waiting_answer")

    async def answer(self, job: str) -> float:
        """Returns once the run has ended, with the time that it took to reach its next step."""
        ask_id, answered_at = self._runner.open_ask.pop(job), time.perf_counter()
        await self.app.store.write(self.app.asks.respond, ask_id, OPERATOR, Response(text=ANSWER))
        await self.hear(job, "run.verified")
        return self._runner.last_step_at[job] - answered_at

    async def hear(self, job: str, expected: str) -> None:
        event = await self._news[job].get()
        if event.type != expected:
            raise Unsound(f"expected {expected}, but got {event.type}: {event.data['reason']}")


@asynccontextmanager
async def hosted(app: App) -> AsyncIterator[Client]:
    runner = NoOpRunner()
    async with hosting(app, runner_for=runner.look_up) as host, asyncio.TaskGroup() as tasks:
        client = Client(app, host.url, runner)
        following = tasks.create_task(client.follow(await app.store.read(events.latest_id)))
        yield client
        following.cancel()
