"""How many asks one requester may have open, and may open in an hour."""

from datetime import timedelta

from sqlalchemy import bindparam, func, select, union_all

from gateway.asks.models import Requester
from gateway.config.limits import Limits, how_to_raise
from gateway.durations import format_duration
from gateway.errors import OverLimit
from gateway.store import Prepared, Tx
from gateway.tables import asks
from gateway.text import plural

_HOUR = timedelta(hours=1)

# Two ranges of one index, each no longer than the limits, however long the requester's history is.
_theirs = select(asks.c.created_at, asks.c.closed_at).where(asks.c.requester == bindparam("requester"))
_lately = union_all(
    _theirs.where(asks.c.closed_at.is_(None)), _theirs.where(asks.c.closed_at > bindparam("since"))
).subquery()
_new = _lately.c.created_at > bindparam("since")
_USE = Prepared(
    select(
        func.count().filter(_lately.c.closed_at.is_(None)).label("open"),
        func.count().filter(_new).label("new"),
        func.min(_lately.c.created_at).filter(_new).label("oldest_new"),
    )
)


def require_room(tx: Tx, requester: Requester, limits: Limits) -> None:
    if requester.quota is None:
        return
    (use,) = tx.run(_USE, requester=requester.id, since=tx.now - _HOUR)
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
