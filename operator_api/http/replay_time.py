"""Telling a run's stopwatch how far the replay of its script has come."""

from operator_api.app import App
from scheduler.replay import script_history
from scheduler.replay.lease import Lease


async def note_replay(app: App, lease: Lease, what: str) -> None:
    """The script has come to a step or an ask that it met in an earlier start."""
    if (stopwatch := app.stopwatches.get(lease.tag)) and stopwatch.is_replaying:
        stopwatch.note_replay(what)
        if await app.store.read_with_retry(script_history.has_heard_news, lease):
            stopwatch.end_replay()


async def note_step(app: App, lease: Lease, name: str) -> None:
    """It has begun."""
    if not ((stopwatch := app.stopwatches.get(lease.tag)) and stopwatch.is_replaying):
        return
    if not await app.store.read_with_retry(script_history.has_asks_ahead, lease, name):
        stopwatch.end_replay()


def note_news(app: App, lease: Lease) -> None:
    """The script is past all that it had done before."""
    if stopwatch := app.stopwatches.get(lease.tag):
        stopwatch.end_replay()
