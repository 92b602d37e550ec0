"""How many asks one requester may have open, and may open in an hour."""

from datetime import timedelta
from functools import cache

from sqlalchemy import bindparam, func, select, union_all

from gateway.config.limits import Limits, how_to_raise
from gateway.model.asks import Requester
from gateway.store import Instant, Select, Tx
from gateway.store.tables import asks
from gateway.util.durations import format_duration
from gateway.util.errors import OverLimit
from gateway.util.text import plural

_HOUR = timedelta(hours=1)


def require_room(tx: Tx, requester: Requester, limits: Limits) -> None:
    if requester.quota is None:
        return
    (use,) = tx.rows(_use(), requester=requester.id, since=tx.now - _HOUR)
    if use.open >= getattr(limits, key := f"open_asks_per_{requester.quota}"):
        raise OverLimit(
            f"{requester.label} has {plural(use.open, 'ask')} open, which is its limit; "
            f"wait for an answer, or withdraw one. {how_to_raise(key)}"
        )
    if use.new >= getattr(limits, key := f"hourly_asks_per_{requester.quota}"):
        wait = (use.oldest_new + _HOUR - tx.now).total_seconds()
        raise OverLimit(
            f"{requester.label} has opened {plural(use.new, 'ask')} in the last hour, which is its limit; "
            f"ask again in {format_duration(wait)}. {how_to_raise(key)}",
            retry_after=wait,
        )


@cache
def _use() -> Select:
    since = bindparam("since", type_=Instant)
    theirs = select(asks.c.created_at, asks.c.closed_at).where(asks.c.requester == bindparam("requester"))
    # Two ranges of one index, each no longer than the limits, however long the requester's history is.
    lately = union_all(
        theirs.where(asks.c.closed_at.is_(None)), theirs.where(asks.c.closed_at > since)
    ).subquery()
    new = lately.c.created_at > since
    return select(
        func.count().filter(lately.c.closed_at.is_(None)).label("open"),
        func.count().filter(new).label("new"),
        func.min(lately.c.created_at).filter(new).label("oldest_new"),
    )
