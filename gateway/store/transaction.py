"""One transaction, at one moment: SQLAlchemy Core, with a note of what has changed."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa

from gateway.store import statements
from gateway.store.outside import ReadFirst, Reads
from gateway.store.statements import Select
from gateway.util.errors import Refusal
from gateway.util.fields import Page, PageQuery

T = TypeVar("T")
U = TypeVar("U")
Row = sa.Row[*tuple[Any, ...]]
OnEvent = Sequence[Callable[["Tx", Row], None]]


def matching(table: sa.Table, /, **equal: Any) -> sa.ColumnElement[bool]:
    """None matches no row, so that a value that is missing never finds the rows that lack one."""
    return sa.and_(
        sa.true(), *(sa.false() if value is None else table.c[name] == value for name, value in equal.items())
    )


class Tx:
    def __init__(self, connection: sa.Connection, now: datetime, on_event: OnEvent) -> None:
        self.connection = connection
        self.now = now
        self.on_event = on_event
        self.topics: set[str] = set()
        """What it has changed; see `changes`."""
        self._reads: Reads | None = None

    def after(self, seconds: float) -> datetime:
        return self.now + timedelta(seconds=seconds)

    # Files; see `outside`

    def outside(self, subject: str, read: Callable[[], T], key: Hashable = None) -> T:
        """What `read` gives or raises. `subject` names what it reads, and `key` holds all else it depends on.

        The work that calls this may be undone and run again, so until then it must change only the store.
        """
        return self._reads.get(subject, read, key) if self._reads else read()

    def each(self, items: Iterable[U], work: Callable[[U], T]) -> list[T]:
        """As `map`, but the files that the items need are read side by side."""
        results, unread = [], None
        for item in items:
            try:
                results.append(work(item))
            except ReadFirst as signal:
                unread = signal
        if unread:
            raise unread
        return results

    def given(self, reads: Reads, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        self._reads = reads
        return work(self, *args, **kwargs)

    # Reading. Where columns must be `equal` to values, None matches no row.

    def find(self, table: sa.Table, /, **equal: Any) -> Row | None:
        return self.row(statements.select(table, tuple(equal)), **statements.parameters(equal))

    def find_all(self, table: sa.Table, /, **equal: Any) -> Sequence[Row]:
        """In the order of the primary key."""
        return self.rows(statements.select_in_order(table, tuple(equal)), **statements.parameters(equal))

    def has(self, table: sa.Table, /, **equal: Any) -> bool:
        return bool(self.row(statements.select_true(table, tuple(equal)), **statements.parameters(equal)))

    def rows(self, query: Select, /, **parameters: Any) -> Sequence[Row]:
        return self.connection.execute(query, parameters).all()

    def row(self, query: Select, /, **parameters: Any) -> Row | None:
        first = statements.first(query) if parameters else query.limit(1)
        return self.connection.execute(first, parameters).first()

    def value(self, query: Select, /, **parameters: Any) -> Any:
        row = self.row(query, **parameters)
        return row[0] if row else None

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
        return self._write(table, statements.insert(table, tuple(values)), values)[0]

    def update(self, table: sa.Table, /, *where: sa.ColumnElement[bool], **values: Any) -> Sequence[Row]:
        return self._write(table, table.update().where(*where).values(values).returning(table))

    def delete(self, table: sa.Table, /, *where: sa.ColumnElement[bool]) -> Sequence[Row]:
        return self._write(table, table.delete().where(*where).returning(table))

    def update_by(self, table: sa.Table, equal: Mapping[str, Any], /, **values: Any) -> Sequence[Row]:
        """Quicker than `update`, but it takes no SQL expressions."""
        statement = statements.update(table, tuple(equal), tuple(values))
        return self._write(table, statement, values | statements.parameters(equal))

    def delete_by(self, table: sa.Table, /, **equal: Any) -> Sequence[Row]:
        return self._write(table, statements.delete(table, tuple(equal)), statements.parameters(equal))

    def savepoint(self, work: Callable[["Tx"], T]) -> T:
        """An exception undoes what `work` wrote, and no more. A refusal stays on record."""
        self.connection.exec_driver_sql("SAVEPOINT work")
        try:
            result = work(self)
        except Exception as error:
            if not isinstance(error, Refusal):
                self._undo(error)
            self.connection.exec_driver_sql("RELEASE work")
            raise
        self.connection.exec_driver_sql("RELEASE work")
        return result

    def _undo(self, error: Exception) -> None:
        try:
            self.connection.exec_driver_sql("ROLLBACK TO work")
        except sa.exc.SQLAlchemyError as failure:
            # The database has undone it all. The first error says why, if it was the database's.
            raise (error if isinstance(error, sa.exc.DBAPIError) else failure) from None

    def _write(
        self, table: sa.Table, statement: sa.Executable, parameters: Mapping[str, Any] | None = None
    ) -> Sequence[Row]:
        rows = self.connection.execute(statement, parameters).all()
        if rows:
            self.topics.add(table.name)
        for column, topic in _timers(table):
            if any(getattr(row, column) for row in rows):
                self.topics.add(topic)
        return rows


@cache
def _timers(table: sa.Table) -> list[tuple[str, str]]:
    return [(column.name, str(column)) for column in table.columns if column.info.get("timer")]
