"""One transaction, at one moment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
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
    wrote: bool = False

    def after(self, seconds: float) -> datetime:
        return self.now + timedelta(seconds=seconds)

    def rows(self, query: Select) -> Sequence[Row]:
        return self.connection.execute(query).all()

    def row(self, query: Select) -> Row | None:
        return self.connection.execute(query.limit(1)).first()

    def value(self, query: Select) -> Any:
        return self.connection.scalar(query.limit(1))

    def insert(self, table: sa.Table, **values: Any) -> Row:
        self.wrote = True
        return self.connection.execute(table.insert().returning(table), values).one()

    def update(self, table: sa.Table, *where: sa.ColumnElement[bool], **values: Any) -> Sequence[Row]:
        """The rows as they now are; none if `where` no longer holds."""
        return self._change(table.update().where(*where).values(values).returning(table))

    def delete(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> Sequence[Row]:
        return self._change(table.delete().where(*where).returning(table))

    def page(
        self, table: sa.Table, query: PageQuery, view: Callable[[Row], T], *where: sa.ColumnElement[bool]
    ) -> Page[T]:
        """Newest first."""
        select = table.select().where(*where).order_by(table.c.seq.desc()).limit(query.limit + 1)
        rows = self.rows(select if query.cursor is None else select.where(table.c.seq < query.cursor))
        shown = rows[: query.limit]
        return Page(items=[view(row) for row in shown], next=str(shown[-1].seq) if rows != shown else None)

    def _change(self, statement: sa.Executable) -> Sequence[Row]:
        rows = self.connection.execute(statement).all()
        self.wrote = self.wrote or bool(rows)
        return rows
