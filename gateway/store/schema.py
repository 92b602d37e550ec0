"""What every layer's tables have in common."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache

from pydantic_core import to_json, to_jsonable_python
from sqlalchemy import BigInteger, DateTime, Dialect, Integer, MetaData, TypeDecorator
from sqlalchemy.dialects import sqlite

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


def grouped_by(*columns: str) -> dict[str, tuple[str, ...]]:
    """The `info` of a table whose rows the memo may keep. These columns can never be changed."""
    return {"grouped_by": columns}


# SQLite counts up only in a column that is declared INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")


class _InstantAsTimestamp(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


@lru_cache(64)  # Most are the transaction's own time.
def _as_text(instant: datetime) -> str:
    return instant.isoformat(" ", "microseconds")[:-6]


class _InstantAsText(sqlite.DATETIME):
    """In the text that SQLAlchemy would store, with a fraction of its work."""

    def bind_processor(self, dialect: Dialect) -> Callable[[datetime | None], str | None]:
        return lambda instant: _as_text(instant.astimezone(UTC)) if instant else None

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[str | None], datetime | None]:
        return lambda text: None if text is None else datetime.fromisoformat(f"{text}Z")


Instant = _InstantAsTimestamp().with_variant(_InstantAsText(), "sqlite")  # type: ignore[no-untyped-call]
"""An aware datetime, stored as UTC."""


def as_json(value: object) -> str:
    """For the JSON columns. It also takes views and datetimes."""
    try:
        return to_json(value).decode()
    except ValueError:  # Half an emoji, or very deep nesting, which only this slower way can write.
        return json.dumps(value, default=to_jsonable_python)
