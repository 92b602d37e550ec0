"""Removing a table's old rows, a few at a time."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Column, ColumnElement, Table, select

from gateway.store import Store, Tx

Condition = ColumnElement[bool]

KEY_SECONDS = 7 * 86400
"""A caller that repeats an idempotency key must find what it made, for at least this long after its end."""


@dataclass(frozen=True)
class Rule:
    number: Column[int]
    """The table's primary key, which counts up."""
    made_at: ColumnElement[datetime]
    find: Callable[[Tx, Condition, datetime], list[int]]
    """Among these rows, the numbers of those that were over by this time and that nothing needs."""
    remove: Callable[[Tx, list[int]], None]
    at_once: int = 100


def numbers(tx: Tx, column: Column[int], *where: Condition) -> list[int]:
    return [number for (number,) in tx.rows(select(column).where(*where))]


def drop(tx: Tx, table: Table, *where: ColumnElement[Any]) -> None:
    """As `tx.delete`, but it does not fetch the rows, which may be large."""
    tx.connection.execute(table.delete().where(*where))
    tx.topics.add(table.name)


async def count(store: Store, rule: Rule, before: datetime) -> int:
    return sum([len(batch) async for batch in _batches(store, rule, before)])


async def apply(store: Store, rule: Rule, before: datetime) -> int:
    """Gives the number of rows removed."""

    def remove(tx: Tx, batch: Sequence[int]) -> int:
        if still_unneeded := rule.find(tx, rule.number.in_(batch), before):
            rule.remove(tx, still_unneeded)
        return len(still_unneeded)

    return sum([await store.write_and_pause(remove, batch) async for batch in _batches(store, rule, before)])


async def _batches(store: Store, rule: Rule, before: datetime) -> AsyncIterator[list[int]]:
    """The search holds no write lock."""
    last: int | None = 0
    while last is not None:
        found, last = await store.read(_look, rule, before, last)
        if found:
            yield found


def _look(tx: Tx, rule: Rule, before: datetime, after: int) -> tuple[list[int], int | None]:
    """At the next few rows. Numbers follow time, so the search ends where all of them are recent."""
    ahead = select(rule.number, rule.made_at).where(rule.number > after).order_by(rule.number)
    rows = tx.rows(ahead.limit(rule.at_once))
    # A row from the future was written while the clock was wrong, and says nothing of those after it.
    if all(made_at and before <= made_at <= tx.now for _, made_at in rows):
        return [], None
    last = rows[-1][0]
    return rule.find(tx, rule.number.between(after + 1, last), before), last
