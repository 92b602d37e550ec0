"""What every layer's tables have in common."""

import json
import zlib
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json, to_jsonable_python
from sqlalchemy import (
    BigInteger,
    DateTime,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    TypeDecorator,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

TIMER = {"timer": True}
"""The `info` of a column of due times. Writing a row that has one wakes whoever sleeps until the earliest."""

# SQLite counts up only in a column that is declared INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")


class _Instant(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


Instant = _Instant()
"""An aware datetime, stored as UTC."""


class CompressedJson(TypeDecorator[Any]):
    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> bytes:
        return zlib.compress(as_json(value).encode(), level=1)  # The quickest, since other writers wait.

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Any:
        return value and json.loads(zlib.decompress(value))


def partial_index(name: str, column: str, where: str | None = None, *, unique: bool = False) -> Index:
    """By default, of the rows in which the column is not null.

    Only its migration has `postgresql_where`, which here would make every command load that dialect.
    """
    return Index(name, column, unique=unique, sqlite_where=text(where or f"{column} IS NOT NULL"))


def as_json(value: object) -> str:
    """For the JSON columns. It also takes views and datetimes."""
    try:
        return to_json(value).decode()
    except ValueError:  # Half an emoji, or very deep nesting, which only this slower way can write.
        return json.dumps(value, default=to_jsonable_python)
