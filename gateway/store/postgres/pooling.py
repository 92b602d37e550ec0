"""Telling whether a pooler lends one session to several clients. It does not say so itself."""

from contextlib import closing
from typing import Any

import psycopg


def shares_sessions(connection: psycopg.Connection[Any], conninfo: str, tries: int) -> bool:
    """True is certain. A busy pooler may by chance behave as if it did not."""
    ours = _process_behind(connection)
    if ours == connection.info.backend_pid:  # A pooler makes this number up.
        return False
    with closing(psycopg.connect(conninfo, autocommit=True)) as other:
        for _ in range(tries):
            with other.transaction():
                if _process_behind(other) == ours or _process_behind(connection) != ours:
                    return True
    return False


def _process_behind(connection: psycopg.Connection[Any]) -> int:
    return int(connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])
