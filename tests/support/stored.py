"""Looking through a data folder for what must not be in it."""

import sqlite3
import zlib
from contextlib import closing


def everything_in(data):
    """The text of each file, which has what was deleted too, and of the events, which are compressed."""
    found = {str(file): file.read_text("latin-1") for file in data.rglob("*") if file.is_file()}
    assert found
    for database in data.glob("sayso.db"):
        with closing(sqlite3.connect(database)) as store:
            events = store.execute("SELECT data FROM events UNION ALL SELECT data FROM events_with_output")
            found["the events"] = "".join(zlib.decompress(event).decode() for (event,) in events)
    return found


def places_of(text, data):
    return [place for place, content in everything_in(data).items() if text in content]
