"""Statements that are compiled once, and then go straight to the driver.

Building and running one through SQLAlchemy takes ten times as long as the database needs for it.
"""

from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, cast

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

_Convert = Callable[[Any], Any]


class Row(Protocol):
    def __getattr__(self, column: str) -> Any: ...
    def __iter__(self) -> Iterator[Any]: ...
    def _asdict(self) -> dict[str, Any]: ...


class Prepared:
    """Make it once, with `bindparam` for what varies."""

    def __init__(self, statement: sa.Select[*tuple[Any, ...]] | sa.Insert | sa.Update) -> None:
        self._statement = statement
        self._by_dialect: dict[str, _Compiled] = {}

    def run(self, cursor: Any, dialect: sa.Dialect, values: Mapping[str, Any]) -> list[Row]:
        if dialect.name not in self._by_dialect:
            self._by_dialect[dialect.name] = _Compiled(self._statement, dialect)
        return self._by_dialect[dialect.name].run(cursor, values)


class _Compiled:
    def __init__(self, statement: Any, dialect: sa.Dialect) -> None:
        compiled: SQLCompiler = statement.compile(dialect=dialect, column_keys=[])
        self._dialect = dialect
        self._sql = compiled.string
        self._by_position = compiled.positional
        self._names = compiled.positiontup or list(compiled.params)
        self._constants = {name: value for name, value in compiled.params.items() if value is not None}
        self._encoders = _needed(
            [compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect) for name in self._names]
        )
        self._columns = statement.exported_columns
        self._row_type = cast(Any, namedtuple)("Row", self._columns.keys())
        self._decoders: list[tuple[int, _Convert]] | None = None

    def run(self, cursor: Any, values: Mapping[str, Any]) -> list[Row]:
        given = {**self._constants, **values}
        parameters = [given[name] for name in self._names]
        for position, encode in self._encoders:
            parameters[position] = encode(parameters[position])
        cursor.execute(
            self._sql, parameters if self._by_position else dict(zip(self._names, parameters, strict=True))
        )
        if self._decoders is None:  # Some depend on the type that the database reports.
            self._decoders = _needed(
                [
                    column.type.dialect_impl(self._dialect).result_processor(self._dialect, described[1])
                    for column, described in zip(self._columns, cursor.description, strict=True)
                ]
            )
        rows: list[Any] = []
        for fields in map(list, cursor.fetchall()):
            for position, decode in self._decoders:
                if fields[position] is not None:
                    fields[position] = decode(fields[position])
            rows.append(self._row_type._make(fields))
        return rows


def _needed(converters: Sequence[_Convert | None]) -> list[tuple[int, _Convert]]:
    return [(position, convert) for position, convert in enumerate(converters) if convert]
