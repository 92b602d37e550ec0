"""One page of the list of asks. While it is open, a card keeps its place, and new ones come at the end."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, Field
from sqlalchemy import ColumnElement, func, select

from gateway.asks import waiting
from gateway.model.asks import Ask
from gateway.model.people import Actor
from gateway.store import Row, Tx
from gateway.store.tables import asks, decisions
from gateway.util.fields import PageQuery
from operator_api.app import App

_CLOSED_ROWS = 10
_PENDING = asks.c.status == "pending"


class WaitingQuery(PageQuery):
    limit: int = Field(25, ge=1, le=100)
    since: Annotated[AwareDatetime, Field(gt=datetime.fromisoformat("2000-01-01T00:00Z"))] | None = None
    """When the page was opened."""
    mine: bool = False
    """Only those that lack the actor's say."""


@dataclass(frozen=True)
class Shown:
    cards: list[Ask]
    yours: set[str]
    """The ids of the cards that lack the actor's say."""
    next_cursor: int | None
    open: int
    """On all pages, whoever they wait for."""
    closed: list[Ask]
    """The latest that have no card."""


def page(tx: Tx, app: App, actor: Actor, query: WaitingQuery, since: datetime | None) -> Shown:
    """Up to `limit` asks that wait, and as many again that have been dealt with `since`."""
    seen, limit = app.ask_access.seen_by(tx, actor), query.limit
    here = seen & (asks.c.seq > (query.cursor or 0))

    def lacking_a_say(*where: ColumnElement[bool]) -> dict[int, str]:
        directory = app.config.directory
        return waiting.ids(tx, directory, actor, list(directory.policies), *where)

    found = list(lacking_a_say(here).items()) if query.mine else _oldest_open(tx, here, limit + 1)
    next_cursor = found[limit - 1][0] if len(found) > limit else None
    cards = {seq: app.asks.get(tx, ask_id) for seq, ask_id in found[:limit]}
    if next_cursor:
        # Given a plain range, SQLite would go through all the asks in it, and not by when they closed.
        here &= asks.c.seq + 0 <= next_cursor
    if since and query.mine:
        cards |= _were_theirs(tx, app, actor, here, since, limit)
    elif since:
        just_closed = _latest_closed(tx, here & (asks.c.closed_at > since), limit)
        cards |= {row.seq: app.asks.get(tx, row.id) for row in just_closed}
    others = _latest_closed(tx, seen & asks.c.seq.not_in(list(cards)), _CLOSED_ROWS)
    return Shown(
        cards=[cards[seq] for seq in sorted(cards)],
        yours=set(lacking_a_say(asks.c.seq.in_(list(cards))).values()),
        next_cursor=next_cursor,
        open=tx.value(select(func.count()).select_from(asks).where(seen, _PENDING)),
        closed=[app.asks.get(tx, row.id) for row in others],
    )


def _oldest_open(tx: Tx, where: ColumnElement[bool], limit: int) -> list[tuple[int, str]]:
    query = select(asks.c.seq, asks.c.id).where(where, _PENDING).order_by(asks.c.seq)
    return [(row.seq, row.id) for row in tx.rows(query.limit(limit))]


def _latest_closed(tx: Tx, where: ColumnElement[bool], limit: int) -> Sequence[Row]:
    query = select(asks.c.seq, asks.c.id).where(where, asks.c.closed_at.is_not(None))
    return tx.rows(query.order_by(asks.c.closed_at.desc(), asks.c.seq.desc()).limit(limit))


def _were_theirs(
    tx: Tx, app: App, actor: Actor, here: ColumnElement[bool], since: datetime, limit: int
) -> dict[int, Ask]:
    """Those on which the actor has voted `since`, and those that have closed without their say."""
    voted = select(decisions.c.seq).where(decisions.c.ask_id == asks.c.id, decisions.c.person == actor.person)
    voted_since = voted.where(decisions.c.at > since).exists()
    still_open = select(asks.c.seq, asks.c.id).where(here, _PENDING, voted_since).order_by(asks.c.seq.desc())
    just_closed = here & (asks.c.closed_at > since) & (voted_since | ~voted.exists())
    rows = [*tx.rows(still_open.limit(limit)), *_latest_closed(tx, just_closed, limit)]
    found = {row.seq: app.asks.get(tx, row.id) for row in rows}
    return {seq: ask for seq, ask in found.items() if actor.is_among(ask.approvers)}
