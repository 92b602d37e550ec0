"""Everything that a run needs around it: the API, a dispatcher, deadlines and the channels."""

import asyncio
import os
import shlex
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

from gateway.config import Config
from gateway.store import Store, Tx
from operator_api.app import App
from operator_api.http.server import listening
from operator_api.service import roles
from operator_api.service.channels import Channels
from operator_api.service.reloading import Reloader
from scheduler.dispatcher import Dispatcher, recover
from scheduler.queue import Share
from scheduler.worker import Worker

DEFAULT_TICK = 15.0


@dataclass(frozen=True)
class Host:
    url: str
    dispatcher: Dispatcher
    channels: asyncio.Task[None]
    reloader: Reloader

    async def hand_over(self) -> bool:
        """Make way for a daemon. True once nothing of ours is under way."""
        self.channels.cancel()
        await self.dispatcher.take_no_more()
        return self.dispatcher.idle


@asynccontextmanager
async def hosting(
    app: App, *, tick: float = DEFAULT_TICK, only_run: str | None = None
) -> AsyncIterator[Host]:
    """With `only_run`, no job is fired and no other run is touched. See `roles` for who may call."""
    store = app.store
    reloader = Reloader(app)
    channels = Channels(app, reloader)
    await store.read(app.tally.start)
    async with listening(
        app, "127.0.0.1:0" if only_run else app.config.server.listen, channels.receive
    ) as url:
        share = Share(only_run) if only_run else Share(not_runs=roles.runs_with_a_stand_in(app.config.data))
        await recover(store, app.queue, share)
        worker = Worker(
            app.config,
            store,
            app.asks,
            app.queue,
            app.ledger,
            app.progress,
            _run_environment(app.config, url),
        )
        dispatcher = Dispatcher(app.config, store, app.queue, worker, share)
        loops = [
            store.notice_other_processes(),
            reloader.run(),
            dispatcher.run(tick),
            *(_inherit(app, dispatcher, run_id) for run_id in share.not_runs),
            _timer(store, app.asks.next_due, app.asks.fire_due, tick),
            _timer(store, app.progress.next_timeout, app.progress.time_out_due, tick),
            *(
                _timer(store, each.next_due, each.fire_due, tick)
                for each in (app.jobs, app.reminders)
                if not only_run
            ),
        ]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(loop) for loop in loops]
            talking = group.create_task(channels.run(app.config.server.public_url or url, tick))
            yield Host(url, dispatcher, talking, reloader)
            await dispatcher.drain()
            if not talking.done():
                await channels.flush()
            for task in (*tasks, talking):
                task.cancel()


async def _inherit(app: App, dispatcher: Dispatcher, run_id: str) -> None:
    await roles.until_stand_in_leaves(app.config.data, run_id)
    await dispatcher.take_over(run_id)


async def _timer(
    store: Store, next_due: Callable[[Tx], datetime | None], act: Callable[[Tx], None], tick: float
) -> None:
    async def step() -> datetime | None:
        due = await store.read(next_due)
        if due and due <= store.clock():
            await store.write(act)
        return due

    await store.keep_up(step, tick)


def _run_environment(config: Config, url: str) -> dict[str, str]:
    # A folder with `sayso` alone in it, so that our own Python does not shadow the one that a job expects.
    launcher = config.data / "bin" / "sayso"
    launcher.parent.mkdir(exist_ok=True)
    draft = launcher.with_suffix(f".{os.getpid()}")
    draft.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -EP -m operator_api "$@"\n')
    draft.chmod(0o700)
    draft.replace(launcher)
    inherited = config.secrets.scrub(os.environ)
    path = os.pathsep.join([str(launcher.parent), inherited.get("PATH", os.defpath)])
    return inherited | {"PATH": path, "PWD": str(config.worktree), "SAYSO_URL": url}
