"""The lists that only the inbox needs."""

from collections.abc import Sequence

from sqlalchemy import select

from gateway.model.people import Actor
from gateway.store import Row, Tx
from operator_api.app import App
from scheduler.state import queries
from scheduler.state.tables import runs


def count_awaiting(tx: Tx, app: App, actor: Actor) -> int:
    """The asks that lack this actor's say."""
    return app.asks.count_waiting_for(tx, actor, list(app.config.directory.policies))


def recent_results(tx: Tx, job: str, limit: int) -> Sequence[Row]:
    """Oldest first."""
    query = select(runs.c.id, runs.c.status, runs.c.created_at).where(queries.runs_named(tx, job))
    return tx.rows(query.order_by(runs.c.seq.desc()).limit(limit))[::-1]
