"""What is worked out once for a table: its keys, its defaults, and the statements that match by equality."""

from collections.abc import Iterable, Mapping
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

import sqlalchemy as sa

from gateway.store.prepared import Prepared

Columns = tuple[str, ...]
Group = tuple[str, Any]
"""A table's name, and the values that one group of its rows has in common; see `memo`."""


class Layout:
    def __init__(self, table: sa.Table) -> None:
        columns = {str(column.name): column for column in table.columns}
        self._table = table
        self.name = str(table.name)
        self.defaults = {name: _default(column) for name, column in columns.items()}
        """For every column, in the table's order."""
        self.timers = [(name, str(column)) for name, column in columns.items() if column.info.get("timer")]
        self.counter = next((name for name in columns if columns[name] is table.autoincrement_column), None)
        """The column that the database numbers."""
        self.primary_key_of = attrgetter(*table.primary_key.columns.keys())

        self.grouped_by: Columns = table.info.get("grouped_by", ())
        self.groups_are_rows = any(columns[name].unique or name == self.counter for name in self.grouped_by)
        """Whether a group has one row at most, so that a new row is all of its group."""
        self._grouping = frozenset(self.grouped_by)
        self._shared_values = itemgetter(*self.grouped_by or columns)

        self.finding = cache(self._finding)
        self.probing = cache(self._probing)
        self.inserting = cache(self._inserting)
        self.setting = cache(self._setting)

    def group_of(self, row: Mapping[str, Any]) -> Group:
        return self.name, self._shared_values(row)

    def group_within(self, equal: dict[str, Any]) -> Group | None:
        """The group that holds every match, if there is one. NULL is left to SQL, where it equals nothing."""
        if self._grouping and self._grouping <= equal.keys() and None not in equal.values():
            return self.name, self._shared_values(equal)
        return None

    def require_changeable(self, columns: Iterable[str]) -> None:
        for name in self._grouping.intersection(columns):
            raise ValueError(f"{self.name}.{name} must never change, since the memo groups rows by it")

    def _finding(self, matched: Columns, limit: int | None = None) -> Prepared:
        query = self._table.select().where(*self._equal(matched))
        return Prepared(query.limit(limit) if limit else query.order_by(*self._table.primary_key))

    def _probing(self, matched: Columns) -> Prepared:
        return Prepared(sa.select(sa.exists().where(*self._equal(matched)).label("found")))

    def _inserting(self, columns: Columns, returning: bool) -> Prepared:
        defaulted = (name for name, default in self.defaults.items() if default is not None)
        statement = self._table.insert().values(self._placeholders((*defaulted, *columns))).inline()
        return Prepared(statement.returning(*self._table.primary_key) if returning else statement)

    def _setting(self, matched: Columns, columns: Columns, returning: bool) -> Prepared:
        self.require_changeable(columns)
        statement = (
            self._table.update().where(*self._equal(matched, "was_")).values(self._placeholders(columns))
        )
        return Prepared(statement.returning(self._table) if returning else statement)

    def _equal(self, columns: Columns, prefix: str = "") -> list[sa.ColumnElement[bool]]:
        return [self._table.c[name] == sa.bindparam(prefix + name) for name in columns]

    def _placeholders(self, columns: Columns) -> dict[str, Any]:
        return {name: sa.bindparam(name, type_=self._table.c[name].type) for name in columns}


layout_of = cache(Layout)


def _default(column: sa.Column[Any]) -> Any:
    return column.default.arg if isinstance(column.default, sa.ColumnDefault) else None
