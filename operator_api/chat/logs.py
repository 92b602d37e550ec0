"""`/logs`."""

from gateway.config import Config
from gateway.model.people import Actor
from gateway.store import Row, Tx
from gateway.util.text import end_within, program_output
from operator_api.chat import lines, targets
from operator_api.events.wording import run_page
from scheduler.jobs.access import JobAccess
from scheduler.state import sessions
from scheduler.state.logs import as_text
from scheduler.state.sessions import EntryKind

_SHOWN = 1700
_ENTRIES = 50
_KINDS: tuple[EntryKind, ...] = ("system", "output", "text", "tool_call", "tool_result", "note", "error")


def logs(config: Config, access: JobAccess, tx: Tx, actor: Actor, words: list[str]) -> str:
    run = targets.run_meant(tx, targets.Sight.of(tx, access, actor), "logs", words)
    if isinstance(run, str):
        return run
    # Before it is shortened, since a part of a secret would not be recognised.
    text = config.secrets.redact(program_output(config.secrets.redact(_log_of(tx, run)))).strip()
    parts = (
        f"{lines.with_reason(tx, run, 200)}\n{run.id}",
        end_within(text, _SHOWN) or "It has no output.",
        run_page(config.server.public_url, run.id),
    )
    return "\n\n".join(filter(None, parts))


def _log_of(tx: Tx, run: Row) -> str:
    latest = sessions.latest_entries(tx, run.id, _KINDS, _ENTRIES)
    entries = [each for each in latest if each.detail.get("notice") != "end"]  # The reply begins with it.
    if run.plan and run.plan["definition"]["command"]:
        if run.token_hash is None and not any(
            "attempt" in each.detail for each in entries if each.kind == "output"
        ):
            return str(run.output)  # The log of 0.1.0 lost its end once it was full.
        if entries and entries[-1].kind == "error":
            entries.pop()  # The reply begins with it.
    return as_text(entries, longest=300) or str(run.output)
