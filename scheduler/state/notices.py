"""What a run's log says of its being interrupted, and of an end that was no success.

Each is an entry of the kind `system`, with its sort as `notice` in its detail.
"""

from collections.abc import Iterator, Sequence

from gateway.store import Row, Tx
from gateway.util.secrets import Secrets
from scheduler.state import entry_words, sessions
from scheduler.state.definition import is_for_an_agent
from scheduler.state.sessions import Entry

_ASKING_TOOLS = ("ask", "AskUserQuestion")


def note_interruption(tx: Tx, session: str, run_id: str) -> None:
    words = "interrupted: Sayso stopped while the run was working"
    sessions.append(tx, session, run_id, "system", words, notice="interruption")


def note_cut_off(tx: Tx, session: str, step: Row, secrets: Secrets) -> None:
    """Before the ledger forgets this execution of a script's step."""
    name = secrets.redact(step.name)
    words = f"step {name} was cut off" if name else "the command was cut off"
    execution = {"step": name, "command": step.command, "started_at": step.started_at.isoformat()}
    sessions.append(
        tx, session, step.run_id, "system", words, notice="cut_off", ran_in=step.ran_in, **execution
    )


def note_end(tx: Tx, run: Row) -> None:
    """It waits for the worker to let go, so that it follows the last output."""
    if run.token_hash or not run.finished_at or run.status == "verified":
        return
    latest = sessions.latest_entries(tx, run.id, ["error"], 1)
    lines = list(_open_calls(sessions.entries_of_run(tx, run.id))) if is_for_an_agent(run.plan) else []
    if not (run.status == "failed" and latest and (run.reason or "").startswith(latest[0].text)):
        lines.append(f"{run.status}: {run.reason}" if run.reason else run.status)
    for line in lines:
        sessions.append(tx, run.session, run.id, "system", line, notice="end")


def _open_calls(entries: Sequence[Entry]) -> Iterator[str]:
    ended = {each.detail.get("call") for each in entries if each.kind == "tool_result"}
    begun = {each.detail.get("call") for each in entries if each.detail.get("starts")}
    begun |= {each.agent for each in entries}
    for entry in entries:
        if entry.kind == "tool_call" and (name := entry.detail.get("call")) and name not in ended:
            if entry.detail.get("tool") in _ASKING_TOOLS:
                ending = "ended with no result"
            else:
                ending = "was cut off, with no result" if name in begun else "never ran"
            yield f"{entry_words.tool(entry)} {entry_words.call(entry)} {ending}"
