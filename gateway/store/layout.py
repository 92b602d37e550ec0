"""What is worked out once for a table: its keys, its defaults, and the statements that match by equality."""

from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

import sqlalchemy as sa

from gateway.store.prepared import Prepared

Columns = tuple[str, ...]


class Layout:
    def __init__(self, table: sa.Table) -> None:
        self._table = table
        self.name = str(table.name)
        self.timers = [
            (str(column.name), str(column)) for column in table.columns if column.info.get("timer")
        ]
        self.blank = {str(column.name): _default(column) for column in table.columns}
        self.counter = None if table.autoincrement_column is None else str(table.autoincrement_column.name)
        self.primary_key_of = attrgetter(*table.primary_key.columns.keys())
        self.grouped_by: Columns = table.info.get("grouped_by", ())
        self.group_of = itemgetter(*self.grouped_by or self.blank)
        self.groups_are_rows = any(table.c[name].unique or name == self.counter for name in self.grouped_by)
        self._group_columns = frozenset(self.grouped_by)
        self.finding = cache(self._finding)
        self.probing = cache(self._probing)
        self.inserting = cache(self._inserting)
        self.setting = cache(self._setting)

    def names_a_group(self, equal: dict[str, Any]) -> bool:
        # In SQL, nothing is equal to NULL.
        return bool(self.grouped_by) and self._group_columns.issubset(equal) and None not in equal.values()

    def _finding(self, matched: Columns, limit: int | None = None) -> Prepared:
        query = self._table.select().where(*self._equal(matched))
        return Prepared(query.limit(limit) if limit else query.order_by(*self._table.primary_key))

    def _probing(self, matched: Columns) -> Prepared:
        return Prepared(sa.select(sa.exists().where(*self._equal(matched)).label("found")))

    def _inserting(self, columns: Columns, returning: bool) -> Prepared:
        defaulted = (name for name, default in self.blank.items() if default is not None)
        statement = self._table.insert().values(self._placeholders((*defaulted, *columns))).inline()
        return Prepared(statement.returning(*self._table.primary_key) if returning else statement)

    def _setting(self, matched: Columns, columns: Columns, returning: bool) -> Prepared:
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
