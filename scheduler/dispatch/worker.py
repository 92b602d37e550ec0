"""The unit of work: advance one run until it parks, backs off or ends."""

import asyncio
import importlib
import logging
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from gateway.asks.service import Asks
from gateway.config import Config
from gateway.store import Store
from gateway.util.durations import format_duration
from gateway.util.errors import ConfigError, SaysoError, StoreError
from gateway.util.secrets import Secrets
from gateway.util.text import program_output
from scheduler.dispatch.queue import Claim, RunQueue
from scheduler.jobs.progress import Progress
from scheduler.plans.plan import NEEDS_A_SANDBOX
from scheduler.process import python_path
from scheduler.process.processes import TAG_VARIABLE
from scheduler.process.shell import Shell
from scheduler.replay import interruptions
from scheduler.replay.lease import Failed, Finished, Interrupted, Lease, Outcome
from scheduler.replay.ledger import Ledger
from scheduler.replay.recorder import Recorder
from scheduler.replay.stopwatch import Stopwatch
from scheduler.runners import causes, command
from scheduler.runners.backends import runner as backends
from scheduler.runners.context import Context, Runner
from scheduler.sandbox.sandbox import CannotStart, Sandbox
from scheduler.state import run_folders, work_time

log = logging.getLogger(__name__)

T = TypeVar("T")
Stop = asyncio.Future[None]
"""Done once the work is to stop."""

_SECONDS_TO_END_PROCESSES = 5
RunnerLookup = Callable[[Context], Awaitable[Runner]]


async def built_in_runner(context: Context) -> Runner:
    if context.lease.plan.definition.command:
        return command
    if context.lease.plan.definition.backend:
        return backends
    # The first import takes seconds, which should neither stall the daemon nor count as the run's work.
    return cast(Runner, await asyncio.to_thread(importlib.import_module, "scheduler.runners.agent"))


@dataclass(frozen=True)
class Worker:
    config: Config
    store: Store
    asks: Asks
    queue: RunQueue
    ledger: Ledger
    progress: Progress
    environment: Mapping[str, str]
    """What every run's processes start from."""
    runner_for: RunnerLookup
    recorders: dict[str, Recorder]
    """By lease's tag, while it works. Through them, the API says which step the output comes from."""
    stopwatches: dict[str, Stopwatch]
    """Likewise. Through them, the API says when the run waits in place or replays."""

    async def advance(self, claim: Claim, stop: Stop) -> None:
        context = self._context(claim)
        tag, job = claim.lease.tag, claim.lease.plan.definition
        stopwatch = Stopwatch(job.timeout, claim.worked, replaying=claim.lease.may_replay)
        self.recorders[tag], self.stopwatches[tag] = context.recorder, stopwatch
        try:
            outcome, worked = await self._outcome(context, claim, stop, stopwatch)
        finally:
            del self.recorders[tag], self.stopwatches[tag]
            context.recorder.stop_flushing()
        await context.recorder.flush()
        await self.store.write_with_retry(self.queue.release, claim.lease, outcome, worked)
        await run_folders.tidy(self.config, self.store, claim.lease.run_id)

    async def _outcome(
        self, context: Context, claim: Claim, stop: Stop, stopwatch: Stopwatch
    ) -> tuple[Outcome, float]:
        try:
            runner = await self.runner_for(context)
        except ImportError as error:
            reason = f"the agent's libraries cannot be loaded ({error}); reinstall Sayso"
            return Failed(reason, retryable=False), 0
        stopwatch.start()
        reporting = asyncio.create_task(self._report_work(claim.lease, stopwatch))
        try:
            ended = await _unless(stop, self._work(runner, context, claim, stopwatch))
        finally:
            reporting.cancel()
        outcome = ended or Interrupted(context.shell.output)
        worked = stopwatch.seconds
        outcome = _fit_to_show(outcome, self.config.secrets)
        if isinstance(outcome, Finished) or (
            isinstance(outcome, Failed)
            and await self.store.read_with_retry(self.queue.is_last, context.lease, outcome)
        ):
            await _unless(stop, runner.conclude(context, outcome))
        return outcome, worked

    async def _report_work(self, lease: Lease, stopwatch: Stopwatch) -> None:
        while True:
            await asyncio.sleep(work_time.pause_after(stopwatch.seconds))
            if stopwatch.is_running:
                with suppress(StoreError):  # The next report makes up for it.
                    await self.store.write(self.queue.note_work, lease, stopwatch.seconds)

    async def _work(self, runner: Runner, context: Context, claim: Claim, stopwatch: Stopwatch) -> Outcome:
        limit = context.lease.plan.definition.timeout
        timer = asyncio.timeout(stopwatch.left)
        try:
            if claim.needs_review and (
                settled := await self.store.write_with_retry(
                    interruptions.review, context.asks, self.ledger, claim.lease, self.config.secrets
                )
            ):
                return settled
            run_folders.create(self.config, claim.lease.run_id)
            if not (context.sandbox or context.lease.plan.definition.network):
                return Failed(NEEDS_A_SANDBOX, retryable=False)  # The config has changed since it began.
            async with timer, context.sandbox.ready() if context.sandbox else nullcontext():
                with stopwatch.driving(timer):
                    return await self._hand_out_secrets(context) or await runner.run(context)
        except CannotStart as error:
            return Failed(str(error), retryable=False)
        except Exception as error:  # Whatever one run does, the others go on.
            if timer.expired():
                step = await self.store.read_with_retry(causes.step_under_way, context.lease)
                reason = f"timed out after {format_duration(limit)} of work"
                return Failed(f"{reason}, in step {step}" if step else reason, context.shell.output)
            if isinstance(error, SaysoError | OSError):
                return Failed(str(error), context.shell.output)
            log.exception("run %s met an internal error", context.lease.run_id)
            return Failed(f"internal error: {error!r}", context.shell.output)

    async def _hand_out_secrets(self, context: Context) -> Failed | None:
        """Read anew at each start of the work, so that a file can be rotated."""
        for name in context.lease.plan.definition.secrets:
            try:
                value = await asyncio.to_thread(self.config.job_secrets.read, name)
            except ConfigError as error:
                return Failed(str(error), retryable=False)
            context.shell.add_variables({name: value})
        return None

    def _context(self, claim: Claim) -> Context:
        lease = claim.lease
        folder = lease.plan.folder(self.config)
        environment = {
            **self.config.secrets.scrub(self.environment),  # A reload may have added to [secrets].
            **lease.plan.environment(),
            "PWD": str(folder),
            "SAYSO_TOKEN": claim.token,
            "SAYSO_RUN_ID": lease.run_id,
            "SAYSO_RUN_DIR": str(run_folders.of(self.config, lease.run_id)),
            "SAYSO_JOB": lease.job,
            "SAYSO_ATTEMPT": str(lease.attempt),
            TAG_VARIABLE: lease.tag,
        }
        environment["PYTHONPATH"] = python_path.after(environment.get("PYTHONPATH"), self.config)
        recorder = Recorder(self.store, self.config.secrets, lease)
        sandbox = Sandbox.of(self.config, lease.plan.definition, lease.run_id, environment)
        shell = Shell(
            folder,
            environment,
            on_start=lambda leader: self.store.write_with_retry(self.queue.note_process, lease, leader),
            tag=lambda: self.store.read(self.queue.tag, lease),
            # What an agent's command prints is logged as that call's result.
            on_output=lambda text: recorder.output(text) if lease.plan.definition.command else None,
            secrets=self.config.secrets,
            clock=self.store.clock,
            wrap=sandbox.wrap if sandbox else None,
        )
        services = (self.config, self.store, self.asks, self.ledger, self.progress)
        return Context(lease, claim.last_failure, *services, recorder, shell, sandbox)


def _fit_to_show(outcome: Outcome, secrets: Secrets) -> Outcome:
    outcome = replace(outcome, output=secrets.redact_output(outcome.output))
    return replace(outcome, reason=program_output(outcome.reason)) if isinstance(outcome, Failed) else outcome


async def _unless(stop: Stop, work: Coroutine[Any, Any, T]) -> T | None:
    """None if it was stopped. It is cancelled once, and may then take its time to clean up."""
    working = asyncio.create_task(work)
    either: list[asyncio.Future[Any]] = [working, stop]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    finally:
        if working.cancel():
            try:
                await asyncio.wait([working])
            finally:  # If we are cancelled meanwhile, its processes must still end before the daemon does.
                await asyncio.wait([working], timeout=_SECONDS_TO_END_PROCESSES)
    return None if working.cancelled() else working.result()
