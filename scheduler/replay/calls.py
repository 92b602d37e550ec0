"""How a session's entries and a run's asks belong to an agent's tool calls.

An entry about a call has the call's name as `call` in its detail. One that lets the call start, or says that
it has, also has `starts`. Its result has an `ending`. The entries of 0.1.0 have none of these.
"""

from typing import Literal

from gateway.store import Row, Tx
from scheduler.replay.interruptions import ABOUT_INTERRUPTION
from scheduler.state.tables import run_asks, session_entries

Ending = Literal["done", "failed", "not_run"]


def tool_of(tx: Tx, run_id: str, key: str) -> str:
    entry = tx.find(session_entries, run_id=run_id, key=key)
    return str(entry.detail["tool"]) if entry else ""


def place_of(entry: Row) -> str:
    """For a row of `run_asks`: the name of its step or call, which more may follow after ":" or "/"."""
    return str(entry.step or entry.key.removeprefix(ABOUT_INTERRUPTION))


def of_asks(tx: Tx, run_id: str) -> dict[str, str]:
    """By an ask's id, the name that its call has if it is about one."""
    return {entry.ask_id: place_of(entry).partition(":")[0] for entry in tx.find_all(run_asks, run_id=run_id)}
