"""Sessions: the record of what runs did. They outlive their runs and their jobs."""

from collections.abc import Sequence
from datetime import datetime
from itertools import count
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, select, true, union_all

from gateway.store import Row, Tx
from gateway.util.errors import UNLESS_PRUNED, NotFound
from gateway.util.fields import Page, PageQuery, View
from gateway.util.ids import canonical
from gateway.util.text import clip
from scheduler.state import visibility
from scheduler.state.tables import pruned_runs, runs, session_entries, sessions
from scheduler.state.visibility import Hidden

EntryKind = Literal[
    "system",
    "user",
    "thinking",
    "text",
    "tool_call",
    "tool_result",
    "permission",
    "error",
    "note",
    "output",
    "delta",
]


class Entry(View):
    seq: int
    run_id: str | None
    agent: str = Field(description="Empty for the job's own agent; else the call that started the sub-agent.")
    kind: EntryKind
    text: str
    detail: dict[str, Any]
    at: datetime


class Session(View):
    name: str
    job: str
    created_at: datetime


class Transcript(Session):
    entries: list[Entry]


def create(tx: Tx, job: str, stable_name: str | None) -> str:
    if stable_name and exists(tx, stable_name):
        return stable_name
    base = stable_name or f"job_{tx.now:%Y%m%d_%H%M%S}_{job}"
    names = (base if number == 1 else f"{base}_{number}" for number in count(1))
    name = next(name for name in names if not exists(tx, name))
    tx.insert(sessions, name=name, job=job, created_at=tx.now)
    return name


def exists(tx: Tx, name: str) -> bool:
    return tx.has(sessions, name=name)


def append(
    tx: Tx,
    session: str,
    run_id: str | None,
    kind: EntryKind,
    text: str,
    *,
    agent: str = "",
    key: str | None = None,
    **detail: Any,
) -> bool:
    """False if the run has an entry with this key, as it has when it goes over old ground on resuming."""
    if key and tx.has(session_entries, run_id=run_id, key=key):
        return False
    entry = {"agent": agent, "key": key, "kind": kind, "text": text, "detail": detail, "at": tx.now}
    tx.insert(session_entries, session=session, run_id=run_id, **entry)
    return True


def entries_of_run(tx: Tx, run_id: str, after: int = 0, limit: int | None = None) -> list[Entry]:
    return _entries(tx, session_entries.c.run_id == run_id, session_entries.c.seq > after, limit=limit)


def latest_entries(tx: Tx, run_id: str, kinds: Sequence[EntryKind], most: int) -> list[Entry]:
    query = session_entries.select().where(
        session_entries.c.run_id == run_id, session_entries.c.kind.in_(kinds)
    )
    rows = tx.rows(query.order_by(session_entries.c.seq.desc()).limit(most))
    return [Entry(**row._asdict()) for row in reversed(rows)]


def permissions_of_run(tx: Tx, run_id: str) -> list[Entry]:
    return _entries(tx, session_entries.c.run_id == run_id, session_entries.c.kind == "permission")


def latest_notes(tx: Tx, run_id: str, most: int) -> list[Entry]:
    return [
        Entry(**row._asdict()) for row in tx.find_all(session_entries, run_id=run_id, kind="note")[-most:]
    ]


def count_notes(tx: Tx, run_id: str) -> int:
    return len(tx.find_all(session_entries, run_id=run_id, kind="note"))


def page(tx: Tx, query: PageQuery, hidden: Hidden = ()) -> Page[Session]:
    return tx.page(sessions, query, _view, _shown(hidden))


def transcript(tx: Tx, name: str, hidden: Hidden = ()) -> Transcript:
    """`name` may also be the id of one of its runs."""
    of_run = select(runs.c.session).where(runs.c.id == canonical(name))
    row = tx.row(
        sessions.select().where(sessions.c.name == (tx.value(of_run) or name.strip()), _shown(hidden))
    )
    if row is None:
        raise NotFound(f"no session {clip(name, 100)!r}; `sayso sessions list` shows them, {UNLESS_PRUNED}")
    # A delta is a piece of a text that follows whole.
    entries = _entries(tx, session_entries.c.session == row.name, session_entries.c.kind != "delta")
    return Transcript(**row._asdict(), entries=_without_repeated_output(entries))


def _without_repeated_output(entries: list[Entry]) -> list[Entry]:
    """What an agent's command has printed is in its result, if it has one."""
    ended = {(each.run_id, each.detail["call"]) for each in entries if "after_output" in each.detail}
    return [
        each
        for each in entries
        if each.kind != "output" or (each.run_id, each.detail.get("call")) not in ended
    ]


def _shown(hidden: Hidden) -> ColumnElement[bool]:
    """A session with a name of its own can pass from one job to another."""
    if not hidden:
        return true()
    used = union_all(
        *(select(each.c.session).where(each.c.job_seq.in_(hidden)) for each in (runs, pruned_runs))
    )
    return ~visibility.covers(hidden, sessions.c.job, sessions.c.created_at) & sessions.c.name.not_in(used)


def _entries(tx: Tx, *where: ColumnElement[bool], limit: int | None = None) -> list[Entry]:
    query = session_entries.select().where(*where).order_by(session_entries.c.seq).limit(limit)
    return [Entry(**row._asdict()) for row in tx.rows(query)]


def _view(row: Row) -> Session:
    return Session(**row._asdict())
