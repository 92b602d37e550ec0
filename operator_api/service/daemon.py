"""`sayso serve`, and `sayso jobs run` with or without it."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import aclosing, nullcontext

from gateway.store import events
from gateway.store.changes import wait_for
from gateway.store.store import with_retry
from gateway.util.errors import StoreLost
from operator_api.app import App
from operator_api.events.types import in_one_line
from operator_api.runtime import leadership, status, uncopied_store
from operator_api.service import logs
from operator_api.service.host import Host, hosting
from scheduler.state import queries
from scheduler.state.models import Run

log = logging.getLogger(__name__)

_LOOK_AROUND_SECONDS = 0.5


def stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()

    def on_signal(signum: int) -> None:
        stop.set()
        signal.signal(signum, signal.SIG_DFL)  # A second one ends us at once, which is as safe as a crash.

    for signum in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(signum) != signal.SIG_IGN or signum != signal.SIGHUP:  # nohup keeps its meaning
            asyncio.get_running_loop().add_signal_handler(signum, on_signal, signum)
    return stop


async def serve(app: App, tick: float, queues: Sequence[str]) -> None:
    app.config.require()
    for finding in uncopied_store.examine(app):
        log.warning("%s. %s", finding.detail, finding.remedy)
    async with nullcontext() if app.cluster else leadership.as_daemon(app.config.data):
        stop = stop_on_signals()
        narrator = asyncio.create_task(_narrate(app, await app.store.read(events.latest_id)))
        async with hosting(app, tick=tick, queues=queues) as host:
            await app.store.write(status.note_start, host.url)
            await _stay(
                host,
                stop,
                f"listening on {host.url}, with data in {app.store.database.name}",
                "to open the web inbox, get a sign-in link with `sayso inbox`",
            )
        narrator.cancel()


async def work(app: App, queues: Sequence[str]) -> None:
    app.config.require("agent")
    stop = stop_on_signals()
    async with hosting(app, serving=False, queues=queues) as host:
        await _stay(
            host, stop, f"taking runs from {', '.join(queues)}, with data in {app.store.database.name}"
        )


async def _stay(host: Host, stop: asyncio.Event, *greeting: str) -> None:
    if _reloads_on_hangup():
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, host.reloader.look_now)
    for line in greeting:
        log.info("%s", line)
    await stop.wait()
    log.info("stopping")


async def run_in_foreground(app: App, run_id: str, on_change: Callable[[Run], None]) -> Run:
    """Stay with a run until it ends or we are told to stop. With no daemon, advance it ourselves."""
    stop = stop_on_signals()
    data = app.config.data

    async def ended() -> bool:
        changed = app.store.changes.next()
        run = await with_retry(lambda: app.store.read(queries.get_run, run_id), fatal=(StoreLost,))
        on_change(run)
        if not run.finished_at:
            await wait_for(changed, _LOOK_AROUND_SECONDS)
        return bool(run.finished_at) or stop.is_set()

    if app.cluster:
        queue = await app.store.read(lambda tx: queries.queue_of(tx, queries.run_row(tx, run_id)))
        if not leadership.is_worked(app, queue):
            log.warning(
                "no worker takes runs from %s; start one with `sayso worker --queue %s`", queue, queue
            )
        while not await ended():
            continue
        return await app.store.read(queries.get_run, run_id)
    with leadership.as_foreground_runner(data, run_id) as is_ours:
        if is_ours:
            async with hosting(app, only_run=run_id) as host:
                while not await ended():
                    if leadership.daemon_is_running(data) and await host.hand_over():
                        break
    # From here on we only watch. Taking over from a daemon that is restarting would get in its way.
    had_daemon = leadership.daemon_is_running(data)
    while not stop.is_set() and not await ended():
        has_daemon = leadership.daemon_is_running(data)
        if had_daemon and not has_daemon:
            log.warning("the daemon has stopped; the run goes on when `sayso serve` is back")
        had_daemon = has_daemon
    return await app.store.read(queries.get_run, run_id)


def _reloads_on_hangup() -> bool:
    """In a terminal, SIGHUP says that it has closed. As a service or under nohup, it asks for a reload."""
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return True
    return signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


async def _narrate(app: App, after: int) -> None:
    async with aclosing(events.follow(app.store, after)) as batches:
        async for batch in batches:
            for event in batch:
                if event.type.startswith(("ask.", "run.")):
                    log.info("%s %s", event.type, in_one_line(event), extra=logs.about(event))
