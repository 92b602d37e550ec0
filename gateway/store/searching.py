"""Finding the rows that hold what someone has typed."""

import re

from sqlalchemy import ColumnElement, and_, or_, true


def has_words(typed: str | None, *columns: ColumnElement[str]) -> ColumnElement[bool]:
    """Each word is in one of the columns, in any case. No character has a special meaning."""
    words = dict.fromkeys((typed or "").split())
    return and_(true(), *(or_(*(_holds(column, word) for column in columns)) for word in words))


def _holds(column: ColumnElement[str], word: str) -> ColumnElement[bool]:
    if word.isascii():
        return column.icontains(word, autoescape=True)
    # SQLite knows the case of no other letters, nor does PostgreSQL in the C locale.
    spellings = (sorted({letter, letter.lower(), letter.upper()}) for letter in word)
    return column.regexp_match("".join(f"(?:{'|'.join(map(re.escape, each))})" for each in spellings))
