"""The unit of work: advance one run until it parks, backs off or ends."""

import asyncio
import importlib
import logging
import time
from collections.abc import Mapping
from functools import partial

from gateway.config import Config
from gateway.durations import format_duration
from gateway.errors import SaysoError
from gateway.store import Store
from scheduler import interruptions
from scheduler.ledger import Ledger
from scheduler.plans import Plan
from scheduler.processes import MARK_VARIABLE
from scheduler.queue import Claim, RunQueue
from scheduler.runners.command import run_command
from scheduler.runners.context import Context, Runner
from scheduler.shell import Shell
from scheduler.stretch import Failed, Interrupted, Outcome

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self, config: Config, store: Store, queue: RunQueue, ledger: Ledger, environment: Mapping[str, str]
    ) -> None:
        """`environment` is what every run's processes start from."""
        self._config = config
        self._store = store
        self._queue = queue
        self._ledger = ledger
        self._environment = environment

    async def advance(self, claim: Claim, stop: asyncio.Event) -> None:
        context = self._context(claim)
        runner = await _runner_for(claim.stretch.plan)
        started = time.monotonic()
        work = asyncio.create_task(self._work(runner, context, claim.worked))
        stopping = asyncio.create_task(stop.wait())
        try:
            await asyncio.wait([work, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopping.cancel()
            work.cancel()
            await asyncio.wait([work])
        outcome = Interrupted(context.shell.output) if work.cancelled() else work.result()
        await self._store.write_eventually(
            self._queue.release, claim.stretch, outcome, time.monotonic() - started
        )

    async def _work(self, runner: Runner, context: Context, worked: float) -> Outcome:
        limit = context.stretch.plan.definition.timeout
        timer = asyncio.timeout(limit - worked if limit else None)
        try:
            if settled := await self._store.write_eventually(
                interruptions.review, self._ledger, context.stretch
            ):
                return settled
            async with timer:
                return await runner(context)
        except Exception as error:  # Whatever one run does, the others go on.
            if timer.expired():
                return Failed(f"timed out after {format_duration(limit)} of work", context.shell.output)
            if isinstance(error, SaysoError | OSError):
                return Failed(str(error), context.shell.output)
            log.exception("run %s met an internal error", context.stretch.run_id)
            return Failed(f"internal error: {error!r}", context.shell.output)

    def _context(self, claim: Claim) -> Context:
        stretch = claim.stretch
        environment = {
            **self._environment,
            "SAYSO_TOKEN": claim.token,
            "SAYSO_RUN_ID": stretch.run_id,
            "SAYSO_JOB": stretch.job,
            "SAYSO_ATTEMPT": str(stretch.attempt),
            MARK_VARIABLE: stretch.mark,
        }
        shell = Shell(
            self._config.worktree,
            environment,
            on_start=lambda leader: self._store.write_eventually(self._queue.note_process, stretch, leader),
            mark=lambda: self._store.read(self._queue.mark, stretch),
        )
        return Context(stretch, self._config, self._store, self._ledger, shell)


async def _runner_for(plan: Plan) -> Runner:
    if plan.definition.command:
        return run_command
    # The first import takes seconds, which should neither stall the daemon nor count as the run's work.
    try:
        agent = await asyncio.to_thread(importlib.import_module, "scheduler.runners.agent")
    except ImportError as error:
        return partial(_fail, f"the agent's libraries cannot be loaded ({error}); reinstall Sayso")
    runner: Runner = agent.run_agent
    return runner


async def _fail(reason: str, context: Context) -> Outcome:
    return Failed(reason, retryable=False)
