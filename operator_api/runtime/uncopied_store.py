"""Noticing that `url` was set without `sayso store copy`."""

from collections.abc import Iterator

from gateway.model.checks import Finding, warning
from gateway.store import Tx
from gateway.store.sqlite import moved
from gateway.store.tables import asks
from operator_api.app import App
from scheduler.state.tables import jobs


def examine(app: App) -> Iterator[Finding]:
    """The mark of a copy does not count, since one that was killed leaves it too."""
    data = app.config.data
    if app.cluster and moved.holds_work(data) and not app.store.read_now(_holds_work):
        yield warning(
            "store",
            f"PostgreSQL has no jobs or asks, and those of the SQLite store in {data} were not copied",
            "Stop Sayso and run `sayso store copy`; if a server has used the database, first drop it and "
            f"create it again. To start empty, move {data} away",
        )


def _holds_work(tx: Tx) -> bool:
    return bool(tx.row(jobs.select()) or tx.row(asks.select()))
