"""Statements that are compiled once, and then go straight to the driver.

Building and running one through SQLAlchemy takes ten times as long as the database needs for it.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from gateway.store.rows import Record

_Convert = Callable[[Any], Any]


class Prepared:
    """Make it once, with `bindparam` for what varies."""

    def __init__(self, statement: sa.Select[*tuple[Any, ...]] | sa.Insert | sa.Update) -> None:
        self._statement = statement
        self._by_dialect: dict[str, _Compiled] = {}

    def run(self, cursor: Any, dialect: sa.Dialect, values: Mapping[str, Any]) -> list[Record]:
        if (compiled := self._by_dialect.get(dialect.name)) is None:
            compiled = self._by_dialect[dialect.name] = _Compiled(self._statement, dialect)
        return compiled.run(cursor, values)


class _Compiled:
    def __init__(self, statement: Any, dialect: sa.Dialect) -> None:
        compiled: SQLCompiler = statement.compile(dialect=dialect, column_keys=[])
        self._dialect = dialect
        self._sql = compiled.string
        self._by_position = compiled.positional
        self._parameters = compiled.positiontup or list(compiled.params)
        self._constants = {name: value for name, value in compiled.params.items() if value is not None}
        self._encoders = _needed(
            compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect)
            for name in self._parameters
        )
        self._columns = statement.exported_columns
        self._names = [str(name) for name in self._columns.keys()]  # noqa: SIM118
        self._decoders: list[tuple[str, _Convert]] | None = None

    def run(self, cursor: Any, values: Mapping[str, Any]) -> list[Record]:
        if self._constants:
            values = {**self._constants, **values}
        given = list(map(values.__getitem__, self._parameters))
        for position, encode in self._encoders:
            given[position] = encode(given[position])
        cursor.execute(
            self._sql, given if self._by_position else dict(zip(self._parameters, given, strict=True))
        )
        found = cursor.fetchall() if self._names else None
        return self._decoded(found, cursor) if found else []

    def _decoded(self, found: list[tuple[Any, ...]], cursor: Any) -> list[Record]:
        if self._decoders is None:  # Some depend on the type that the database reports.
            decoders = _needed(
                column.type.dialect_impl(self._dialect).result_processor(self._dialect, described[1])
                for column, described in zip(self._columns, cursor.description, strict=True)
            )
            self._decoders = [(self._names[position], decode) for position, decode in decoders]
        rows = []
        for fields in found:
            values = dict(zip(self._names, fields, strict=True))
            for name, decode in self._decoders:
                if values[name] is not None:
                    values[name] = decode(values[name])
            rows.append(Record(values))
        return rows


def _needed(converters: Iterable[_Convert | None]) -> list[tuple[int, _Convert]]:
    return [(position, convert) for position, convert in enumerate(converters) if convert]
