"""The common statements, each built once for its table and columns.

Building a statement costs SQLAlchemy several times as much as running it. So these hold parameters in place
of values, and a module that runs another query often does the same, with `bindparam`.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import sqlalchemy as sa

Select = sa.Select[*tuple[Any, ...]]
Columns = tuple[str, ...]


@cache
def select(table: sa.Table, equal: Columns) -> Select:
    return table.select().where(*_conditions(table, equal))


@cache
def select_in_order(table: sa.Table, equal: Columns) -> Select:
    return select(table, equal).order_by(*table.primary_key)


@cache
def select_true(table: sa.Table, equal: Columns) -> Select:
    return sa.select(sa.true()).select_from(table).where(*_conditions(table, equal))


@lru_cache(512)
def first(query: Select) -> Select:
    return query.limit(1)


@cache
def insert(table: sa.Table, given: Columns) -> sa.Executable:
    return table.insert().values(_values(given)).returning(table)


@cache
def update(table: sa.Table, equal: Columns, given: Columns) -> sa.Executable:
    return table.update().where(*_conditions(table, equal)).values(_values(given)).returning(table)


@cache
def delete(table: sa.Table, equal: Columns) -> sa.Executable:
    return table.delete().where(*_conditions(table, equal)).returning(table)


def parameters(equal: Mapping[str, Any]) -> dict[str, Any]:
    """For the conditions. An update may also set these columns, so they cannot go by their own names."""
    return {f"where_{name}": value for name, value in equal.items()}


def _conditions(table: sa.Table, equal: Columns) -> list[sa.ColumnElement[bool]]:
    return [table.c[name] == sa.bindparam(f"where_{name}") for name in equal]


def _values(given: Columns) -> dict[str, sa.BindParameter[Any]]:
    return {name: sa.bindparam(name) for name in given}
