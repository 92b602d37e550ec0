"""Which asks a query is for."""

from sqlalchemy import ColumnElement, and_, select, true

from gateway.model.asks import AskQuery
from gateway.store.searching import has_words
from gateway.store.tables import asks, decisions


def found_by(query: AskQuery) -> ColumnElement[bool]:
    has_the_status = asks.c.status == query.status if query.status else true()
    return and_(has_the_status, *map(_mentions, (query.search or "").split()))


def _mentions(word: str) -> ColumnElement[bool]:
    in_a_decision = select(decisions.c.seq).where(
        decisions.c.ask_id == asks.c.id, has_words(word, *decisions.c["person", "comment"])
    )
    return has_words(word, *asks.c["title", "source", "answer", "id", "body"]) | in_a_decision.exists()
