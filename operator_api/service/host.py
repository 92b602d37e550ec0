"""Everything that a run needs around it: the API, a dispatcher, deadlines and the channels."""

import asyncio
import os
import shlex
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import Column

from gateway.asks import obstacles
from gateway.config import Config
from gateway.delivery import outbox
from gateway.store import Store, Tx, blobs, tables
from gateway.util.errors import StoreLost
from gateway.util.files import using_data_folder
from operator_api.app import App
from operator_api.http.server import listening
from operator_api.runtime import config_changes, leadership, pruning
from operator_api.service.channels import Channels
from operator_api.service.reloading import Reloader
from operator_api.service.store_watchdog import watching_the_store
from scheduler.dispatch.answerer import Answerer
from scheduler.dispatch.dispatcher import Dispatcher, recover
from scheduler.dispatch.queue import RunFilter
from scheduler.dispatch.worker import RunnerLookup, Worker, built_in_runner
from scheduler.process import python_path
from scheduler.state import clock_skew, pruned_output
from scheduler.state.models import DEFAULT_QUEUE
from scheduler.state.tables import jobs, pruned_runs, reminders, runs

if TYPE_CHECKING:
    from operator_api.cluster import Cluster
    from scheduler.dispatch.cluster.dispatcher import ClusterDispatcher

DEFAULT_TICK = 15.0

_Loops = list[Coroutine[Any, Any, object]]


class _Timer(NamedTuple):
    column: Column[Any]
    next_due: Callable[[Tx], datetime | None]
    fire_due: Callable[[Tx], None]


@dataclass(frozen=True)
class Host:
    url: str
    dispatcher: "Dispatcher | ClusterDispatcher | None"
    channels: asyncio.Task[None] | None
    reloader: Reloader

    async def hand_over(self) -> bool:
        """For a run in the foreground: make way for a daemon. True once nothing of ours is under way."""
        assert self.channels and isinstance(self.dispatcher, Dispatcher)
        self.channels.cancel()
        await self.dispatcher.take_no_more()
        return self.dispatcher.idle


@asynccontextmanager
async def hosting(
    app: App,
    *,
    tick: float = DEFAULT_TICK,
    only_run: str | None = None,
    serving: bool = True,
    queues: Sequence[str] = (DEFAULT_QUEUE,),
    runner_for: RunnerLookup = built_in_runner,
) -> AsyncIterator[Host]:
    """With `only_run`, no job is fired and no other run is touched. See `leadership` for who may call.

    `queues` and `serving` are for a cluster. A worker does not serve: its API is for its own runs alone.
    """
    store, server = app.store, app.config.server
    reloader = Reloader(app)
    channels = Channels(app, reloader)
    await store.read(app.tally.start)
    await store.write(config_changes.record_unseen, app.config)
    if serving:
        await store.write(obstacles.follow_unseen, app.config.directory)
    address = server.listen if serving and not only_run else "127.0.0.1:0"
    async with watching_the_store(app) as stopping, listening(app, address, channels.receive) as url:
        services = (app.config, store, app.asks, app.queue, app.ledger, app.progress)
        worker = Worker(
            *services, _run_environment(app.config, url), runner_for, app.recorders, app.stopwatches
        )
        dispatcher, loops = (
            _in_a_cluster(app, app.cluster, worker, queues, serving)
            if app.cluster
            else await _on_one_machine(app, worker, only_run)
        )
        loops += [store.notice_other_processes(), reloader.run(), _notice_clock_skew(store, tick)]
        loops += _answering_comments(app, tick, only_run, queues)
        loops += [_keep_time(store, timer, tick) for timer in _timers(app, serving, only_run)]
        if serving and not only_run:
            loops.append(pruning.keep_pruning(app, tick))
        if dispatcher:
            loops.append(dispatcher.run(tick))
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(loop) for loop in loops]
            talking = group.create_task(channels.run(server.public_url or url, tick)) if serving else None
            # Work under way gets its grace, and `watching_the_store` raises the error again.
            with suppress(StoreLost):
                yield Host(url, dispatcher, talking, reloader)
            stopping.set()
            if dispatcher:
                await dispatcher.drain()
            if serving:
                await channels.flush()
            for task in filter(None, (*tasks, talking)):
                task.cancel()


async def _on_one_machine(app: App, worker: Worker, only_run: str | None) -> tuple[Dispatcher, _Loops]:
    async def inherit(run_id: str) -> None:
        await leadership.until_foreground_runner_leaves(app.config.data, run_id)
        await dispatcher.take_over(run_id)

    run_filter = (
        RunFilter(only_run) if only_run else RunFilter(not_runs=leadership.foreground_runs(app.config.data))
    )
    await recover(app.store, app.queue, run_filter)
    dispatcher = Dispatcher(app.config, app.store, app.queue, worker, run_filter)
    return dispatcher, [inherit(run_id) for run_id in run_filter.not_runs]


def _in_a_cluster(
    app: App, cluster: "Cluster", worker: Worker, queues: Sequence[str], serving: bool
) -> tuple["ClusterDispatcher | None", _Loops]:
    from scheduler.dispatch.cluster.dispatcher import ClusterDispatcher

    dispatcher = ClusterDispatcher(
        app.config, app.store, app.queue, worker, cluster.task_queue, cluster.database.server, queues
    )
    return dispatcher if queues else None, [cluster.locks.share(leadership.presence(queues, serving=serving))]


def _answering_comments(app: App, tick: float, only_run: str | None, queues: Sequence[str]) -> _Loops:
    """In a cluster, one process does it for each queue, since only that queue's may reach the model."""
    if app.config.lacks("agent"):
        return []
    answerer = partial(Answerer, app.config, app.store, app.ask_back)
    if not app.cluster:
        return [answerer(only_run=only_run).run(tick)]
    return [
        app.cluster.locks.alone(f"comments {each}", partial(answerer(queue=each).run, tick))
        for each in queues
    ]


def _timers(app: App, serving: bool, only_run: str | None) -> Iterator[_Timer]:
    if app.cluster:
        yield _Timer(runs.c.due_at, app.cluster.task_queue.next_due, app.cluster.task_queue.fire_due)
    if serving:
        yield _Timer(tables.asks.c.due_at, app.asks.next_due, app.asks.fire_due)
        yield _Timer(tables.absences.c.until, app.absences.next_due, app.absences.fire_due)
        yield _Timer(runs.c.held_until, app.progress.next_timeout, app.progress.time_out_due)
        yield _Timer(tables.blobs.c.check_at, blobs.next_check, blobs.drop_unheld)
        yield _Timer(pruned_runs.c.due_at, pruned_output.next_due, pruned_output.free_due)
    if serving and not only_run:
        yield _Timer(jobs.c.next_run_at, app.jobs.next_due, app.jobs.fire_due)
        yield _Timer(reminders.c.next_at, app.scheduled_messages.next_due, app.scheduled_messages.fire_due)


async def _keep_time(store: Store, timer: _Timer, tick: float) -> None:
    async def step() -> datetime | None:
        due = await store.read(timer.next_due)
        if due and due <= store.clock():
            await store.write(timer.fire_due)
        return due

    await store.run_on_change(step, tick, str(timer.column))


async def _notice_clock_skew(store: Store, tick: float) -> None:
    """The clock may also have been set back while we were down."""
    last_reading: datetime | None = None

    async def step() -> None:
        nonlocal last_reading
        now = store.clock()
        if last_reading is None or now < last_reading:
            await store.write(outbox.bring_forward)
            await store.write(clock_skew.bring_forward)
        last_reading = now

    await store.run_on_change(step, tick)


def _run_environment(config: Config, url: str) -> dict[str, str]:
    # A folder with `sayso` alone in it, so that our own Python does not shadow the one that a job expects.
    launcher = config.data / "bin" / "sayso"
    with using_data_folder(config.data):
        python_path.provide(config)
        launcher.parent.mkdir(exist_ok=True)
        draft = launcher.with_suffix(f".{os.getpid()}")
        draft.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -EP -m operator_api "$@"\n')
        draft.chmod(0o700)
        draft.replace(launcher)
    inherited = config.secrets.scrub(os.environ)
    path = os.pathsep.join([str(launcher.parent), inherited.get("PATH", os.defpath)])
    return inherited | {"PATH": path, "PWD": str(config.worktree), "SAYSO_URL": url}
