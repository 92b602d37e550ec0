"""Applying `[retention]`: every few minutes in the daemon, and when someone asks for it."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NoReturn

from pydantic import Field

from gateway.access import audit, roles
from gateway.access.roles import Resource
from gateway.config import Config
from gateway.model.people import Actor
from gateway.store import Store, Tx, blobs, pruning
from gateway.util.fields import Input, View
from gateway.util.text import listed, plural
from operator_api.app import App
from operator_api.retention import asks, records, runs
from scheduler.state import pruned_output, retention, run_folders

log = logging.getLogger(__name__)

EVERY_SECONDS = 600

# For each key of `[retention]`, what it counts, and then what that leaves unneeded.
_RULES = {
    "runs": (runs.RUNS, runs.ENTRIES, runs.SESSIONS),
    "asks": (asks.ASKS, asks.MESSAGES, asks.REMINDERS),
    "events": (records.EVENTS,),
    "audit": (records.AUDIT,),
}
_NOUNS = {"runs": "run", "asks": "ask", "events": "event", "audit": "audit record"}


class PruneRequest(Input):
    dry_run: bool = Field(False, description="Only count.")


class Pruned(View):
    """How many of each kind were removed, or would be."""

    dry_run: bool
    retention: dict[str, float] = Field(description="Seconds, for each kind that is not kept for good.")
    keep_runs: int | None = Field(None, description="The limit on each job's runs, applied when a run ends.")
    runs: int = 0
    asks: int = 0
    events: int = 0
    audit: int = 0

    def in_words(self) -> str:
        counts = [plural(count, noun) for kind, noun in _NOUNS.items() if (count := getattr(self, kind))]
        return listed(counts) if counts else ""


async def on_request(app: App, actor: Actor, request: PruneRequest) -> Pruned:
    config, started = app.config, app.store.clock()

    def admit(tx: Tx) -> None:
        roles.authorize(tx, config.directory, actor, "prune", Resource("store"))
        if not request.dry_run:
            audit.record(tx, actor, "store.pruned", "store", f"keeping {config.retention}")

    await app.store.write(admit)
    if not request.dry_run:
        return await prune(app.store, config, started)
    counts = {
        kind: await pruning.count(app.store, _RULES[kind][0], before)
        for kind, before in _limits(config, started).items()
    }
    return _result(config, counts, dry_run=True)


async def keep_pruning(app: App, tick: float) -> NoReturn:
    """A new setting first waits a turn, which leaves time to see and mend a slip."""
    store, periods, since = app.store, app.config.retention.periods, app.store.clock()

    async def step() -> datetime | None:
        nonlocal periods, since
        config, now = app.config, store.clock()
        if config.retention.periods != periods or now < since:
            periods, since = config.retention.periods, now
        if not periods:
            return None
        turn = timedelta(seconds=max(1, min(EVERY_SECONDS, *periods.values())))
        if now >= since + turn:
            if removed := (await prune(store, config, now)).in_words():
                log.info("pruned %s", removed, extra={"fields": {"event": "store.pruned"}})
            since = store.clock()
        return since + turn

    await store.run_on_change(step, tick, "config.reloaded")


async def prune(store: Store, config: Config, now: datetime) -> Pruned:
    limits, counts = _limits(config, now), {}
    await store.write(retention.drop_overdue)
    for kind, before in limits.items():
        counted, *dependent = _RULES[kind]
        counts[kind] = 0
        # One removal can allow another, as that of an edited ask does for the one that it replaced.
        while removed := await pruning.apply(store, counted, before):
            counts[kind] += removed
        await _work_off(store, pruned_output.next_due, pruned_output.free_due)
        for rule in dependent:
            await pruning.apply(store, rule, before)
    if "asks" in limits:
        await store.write(asks.forget_removed_addresses, config, limits["asks"])
    await _work_off(store, pruned_output.next_due, pruned_output.free_due)
    await _work_off(store, blobs.next_check, blobs.drop_unheld)
    await run_folders.remove_unused(config, store)
    return _result(config, counts, dry_run=False)


def _result(config: Config, counts: dict[str, int], *, dry_run: bool) -> Pruned:
    return Pruned(
        dry_run=dry_run, retention=config.retention.periods, keep_runs=config.scheduler.keep_runs, **counts
    )


def _limits(config: Config, now: datetime) -> dict[str, datetime]:
    return {kind: now - timedelta(seconds=seconds) for kind, seconds in config.retention.periods.items()}


async def _work_off(
    store: Store, next_due: Callable[[Tx], datetime | None], work: Callable[[Tx], None]
) -> None:
    """What a daemon's timer would do, since there may be no daemon."""
    while (due := await store.read(next_due)) and due <= store.clock():
        await store.write_and_pause(work)
