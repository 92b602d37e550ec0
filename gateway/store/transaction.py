"""One transaction, at one moment.

`find`, `find_all`, `insert` and `set` match columns by equality, and are quick. The others take any SQL.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa

from gateway.fields import Page, PageQuery
from gateway.store.prepared import Prepared, Row

T = TypeVar("T")
Select = sa.Select[*tuple[Any, ...]]


class Tx:
    def __init__(
        self, connection: sa.Connection, now: datetime, on_event: Sequence[Callable[["Tx", Row], None]]
    ) -> None:
        self.connection = connection
        self.now = now
        self.on_event = on_event
        self.topics: set[str] = set()
        """What it has changed; see `changes`."""
        self._cursor = connection.connection.cursor()

    def after(self, seconds: float) -> datetime:
        return self.now + timedelta(seconds=seconds)

    # Reading

    def find(self, table: sa.Table, /, **equal: Any) -> Row | None:
        return next(iter(self.run(_finding(table, tuple(equal), 1), **equal)), None)

    def find_all(self, table: sa.Table, /, **equal: Any) -> list[Row]:
        """In the order of the primary key."""
        return self.run(_finding(table, tuple(equal), None), **equal)

    def run(self, statement: Prepared, /, **values: Any) -> list[Row]:
        return statement.run(self._cursor, self.connection.dialect, values)

    def rows(self, query: Select) -> Sequence[Row]:
        return self.connection.execute(query).all()

    def row(self, query: Select) -> Row | None:
        return self.connection.execute(query.limit(1)).first()

    def value(self, query: Select) -> Any:
        return self.connection.scalar(query.limit(1))

    def page(
        self, table: sa.Table, query: PageQuery, view: Callable[[Row], T], *where: sa.ColumnElement[bool]
    ) -> Page[T]:
        """Newest first."""
        select = table.select().where(*where).order_by(table.c.seq.desc()).limit(query.limit + 1)
        rows = self.rows(select if query.cursor is None else select.where(table.c.seq < query.cursor))
        shown = rows[: query.limit]
        return Page(items=[view(row) for row in shown], next=str(shown[-1].seq) if rows != shown else None)

    # Writing. Each gives the rows as they now are: none, if the condition no longer holds.

    def insert(self, table: sa.Table, /, **values: Any) -> Row:
        return self._changed(table, self.run(_inserting(table, tuple(values)), **values))[0]

    def set(self, table: sa.Table, equal: Mapping[str, Any], /, **values: Any) -> Sequence[Row]:
        statement = _setting(table, tuple(equal), tuple(values))
        return self._changed(
            table, self.run(statement, **values, **{f"was_{k}": v for k, v in equal.items()})
        )

    def update(self, table: sa.Table, *where: sa.ColumnElement[bool], **values: Any) -> Sequence[Row]:
        statement = table.update().where(*where).values(values).returning(table)
        return self._changed(table, self.connection.execute(statement).all())

    def delete(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> Sequence[Row]:
        return self._changed(
            table, self.connection.execute(table.delete().where(*where).returning(table)).all()
        )

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """An exception undoes what was written within, and no more."""
        self._cursor.execute("SAVEPOINT work")
        try:
            yield
        except Exception as error:
            try:
                self._cursor.execute("ROLLBACK TO work")
            except self.connection.dialect.loaded_dbapi.Error as failure:
                # The database has undone it all. The first error says why, if it was the database's.
                raise (error if _is_from(self.connection, error) else failure) from None
            self._cursor.execute("RELEASE work")
            raise
        self._cursor.execute("RELEASE work")

    def _changed(self, table: sa.Table, rows: Sequence[Row]) -> Sequence[Row]:
        for row in rows:
            self.topics.add(table.name)
            for column, topic in _timers(table):
                if getattr(row, column):
                    self.topics.add(topic)
        return rows


def _is_from(connection: sa.Connection, error: Exception) -> bool:
    return isinstance(error, sa.exc.DBAPIError | connection.dialect.loaded_dbapi.Error)


@cache
def _finding(table: sa.Table, columns: tuple[str, ...], limit: int | None) -> Prepared:
    query = table.select().where(*(table.c[name] == sa.bindparam(name) for name in columns))
    return Prepared(query.limit(limit) if limit else query.order_by(*table.primary_key))


@cache
def _inserting(table: sa.Table, columns: tuple[str, ...]) -> Prepared:
    defaults = {
        column.name: sa.literal(column.default.arg, column.type)
        for column in table.columns
        if isinstance(column.default, sa.ColumnDefault)
    }
    return Prepared(table.insert().values(defaults | _placeholders(table, columns)).returning(table))


@cache
def _setting(table: sa.Table, matched: tuple[str, ...], columns: tuple[str, ...]) -> Prepared:
    where = (table.c[name] == sa.bindparam(f"was_{name}") for name in matched)
    return Prepared(table.update().where(*where).values(_placeholders(table, columns)).returning(table))


def _placeholders(table: sa.Table, columns: tuple[str, ...]) -> dict[str, Any]:
    return {name: sa.bindparam(name, type_=table.c[name].type) for name in columns}


@cache
def _timers(table: sa.Table) -> list[tuple[str, str]]:
    return [(column.name, str(column)) for column in table.columns if column.info.get("timer")]
