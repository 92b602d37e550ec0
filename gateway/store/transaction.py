"""One transaction, at one moment."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa

from gateway.fields import Page, PageQuery

T = TypeVar("T")
Row = sa.Row[*tuple[Any, ...]]
Select = sa.Select[*tuple[Any, ...]]


@dataclass
class Tx:
    connection: sa.Connection
    now: datetime
    on_event: Sequence[Callable[["Tx", Row], None]]
    topics: set[str] = field(default_factory=set)
    """What it has changed; see `changes`."""

    def after(self, seconds: float) -> datetime:
        return self.now + timedelta(seconds=seconds)

    def rows(self, query: Select) -> Sequence[Row]:
        return self.connection.execute(query).all()

    def row(self, query: Select) -> Row | None:
        return self.connection.execute(query.limit(1)).first()

    def value(self, query: Select) -> Any:
        return self.connection.scalar(query.limit(1))

    def insert(self, table: sa.Table, **values: Any) -> Row:
        return self._change(table, table.insert().returning(table), values)[0]

    def update(self, table: sa.Table, *where: sa.ColumnElement[bool], **values: Any) -> Sequence[Row]:
        """The rows as they now are; none if `where` no longer holds."""
        return self._change(table, table.update().where(*where).values(values).returning(table))

    def delete(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> Sequence[Row]:
        return self._change(table, table.delete().where(*where).returning(table))

    def page(
        self, table: sa.Table, query: PageQuery, view: Callable[[Row], T], *where: sa.ColumnElement[bool]
    ) -> Page[T]:
        """Newest first."""
        select = table.select().where(*where).order_by(table.c.seq.desc()).limit(query.limit + 1)
        rows = self.rows(select if query.cursor is None else select.where(table.c.seq < query.cursor))
        shown = rows[: query.limit]
        return Page(items=[view(row) for row in shown], next=str(shown[-1].seq) if rows != shown else None)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """An exception undoes what was written within, and no more."""
        self.connection.exec_driver_sql("SAVEPOINT work")
        try:
            yield
        except Exception:
            # After some failures the database has undone it all, and the caller must hear of that failure.
            with suppress(sa.exc.SQLAlchemyError):
                self.connection.exec_driver_sql("ROLLBACK TO work")
                self.connection.exec_driver_sql("RELEASE work")
            raise
        self.connection.exec_driver_sql("RELEASE work")

    def _change(
        self, table: sa.Table, statement: sa.Executable, values: dict[str, Any] | None = None
    ) -> Sequence[Row]:
        rows = self.connection.execute(statement, values).all()
        for row in rows:
            self.topics.add(table.name)
            self.topics.update(str(column) for column in _timers(table) if getattr(row, column.name))
        return rows


@cache
def _timers(table: sa.Table) -> list[sa.Column[Any]]:
    return [column for column in table.columns if column.info.get("timer")]
