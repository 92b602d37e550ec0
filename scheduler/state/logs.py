"""A run's log: keeping the end of a long one, and giving it as text.

Output has in its detail the `attempt` and the innermost `steps` under way. That of 0.1.0 has neither.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import func, select

from gateway.store import Row, Tx
from gateway.util.secrets import Secrets
from gateway.util.text import listed, one_line, program_output, visible, without_colours
from scheduler.state import entry_words, sessions
from scheduler.state.sessions import Entry, EntryKind
from scheduler.state.tables import session_entries

KEPT_START, KEPT_END = 1_000_000, 200_000
"""Characters, for each time that a worker takes the run."""

_entry = session_entries.c


@dataclass(frozen=True)
class Piece:
    kind: EntryKind
    text: str
    at: datetime
    detail: dict[str, Any]
    is_of_the_end: bool = False
    """It came after the start was full, so later pieces may push it out."""


def append(tx: Tx, session: str, run_id: str, epoch: int, pieces: list[Piece], left_out: int) -> None:
    """`left_out` characters have been dropped before the first piece of the end."""
    key = f"gap:{epoch}"
    end = [piece for piece in pieces if piece.is_of_the_end]
    _insert(tx, session, run_id, (piece for piece in pieces if not piece.is_of_the_end))
    if not end:
        return
    old = tx.find(session_entries, run_id=run_id, key=key)
    if old and not left_out:
        gap = old
    else:  # A new entry, so that whoever follows the log learns of the jump.
        tx.update(session_entries, _entry.run_id == run_id, _entry.key == key, key=None)
        (gap,) = _insert(tx, session, run_id, [replace(end[0], text="")], key)
    _insert(tx, session, run_id, end)
    if old and left_out:
        left_out += _drop(tx, run_id, old.seq, gap.seq)
        tx.delete(session_entries, _entry.seq == old.seq)
    left_out += _drop(tx, run_id, gap.seq, _first_kept(tx, run_id, gap.seq))
    if left_out:
        left_out += old.detail.get("left_out", 0) if old else 0
        said = {
            "text": f"[… {left_out:,} characters left out …]\n",
            "detail": gap.detail | {"left_out": left_out},
        }
        tx.update(session_entries, _entry.seq == gap.seq, **said)


def _insert(tx: Tx, session: str, run_id: str, pieces: Iterable[Piece], key: str | None = None) -> list[Row]:
    place = {"session": session, "run_id": run_id, "agent": "", "key": key}
    return [
        tx.insert(session_entries, kind=each.kind, text=each.text, detail=each.detail, at=each.at, **place)
        for each in pieces
    ]


def _sizes(tx: Tx, run_id: str, after: int) -> dict[int, int]:
    streamed = _entry.run_id == run_id, _entry.kind.in_(("output", "delta")), _entry.seq > after
    rows = tx.rows(select(_entry.seq, func.length(_entry.text)).where(*streamed).order_by(_entry.seq.desc()))
    return {seq: size for seq, size in rows}  # noqa: C416  # A row is no pair to the type checker.


def _first_kept(tx: Tx, run_id: str, after: int) -> int:
    kept = 0
    for seq, size in _sizes(tx, run_id, after).items():
        if (kept := kept + size) >= KEPT_END:
            return seq
    return after


def _drop(tx: Tx, run_id: str, after: int, before: int) -> int:
    """Gives the number of characters."""
    between = _entry.kind.in_(("output", "delta")), _entry.seq > after, _entry.seq < before
    return sum(len(row.text) for row in tx.delete(session_entries, _entry.run_id == run_id, *between))


def note_attempt(tx: Tx, session: str, run_id: str, attempt: int) -> bool:
    """False if it has been noted before."""
    words = f"attempt {attempt}"
    return sessions.append(tx, session, run_id, "system", words, key=words, start="attempt")


def note_another_start(tx: Tx, session: str, run_id: str, attempt: int) -> None:
    """Of a script, which then prints again whatever it prints outside its steps."""
    if attempt == 1 or not note_attempt(tx, session, run_id, attempt):
        sessions.append(tx, session, run_id, "system", "the script starts again", start="resume")


@dataclass(frozen=True)
class Gap:
    """Where output was left out: between these two entries."""

    before: Entry
    after: Entry

    def covers(self, start: datetime, end: datetime) -> bool:
        return self.before.at < start and end < self.after.at


def gaps(entries: Iterable[Entry]) -> list[Gap]:
    output = [each for each in entries if each.kind == "output" and each.text]
    triples = zip(output, output[1:], output[2:], strict=False)
    return [Gap(before, after) for before, entry, after in triples if "left_out" in entry.detail]


def steps_of(entry: Entry) -> list[str]:
    return list(entry.detail.get("steps", ()))


def naming(steps: list[str]) -> str:
    return one_line(f"{'steps' if len(steps) > 1 else 'step'} {listed(steps)}", 300)


class Headings:
    """Says in a plain log where an attempt, a start or a step's output begins, and gives the notices."""

    def __init__(self) -> None:
        self._steps: list[str] = []
        self._mid_line = False

    def before(self, entry: Entry) -> str:
        """Lines of their own, or nothing. Call it for each entry in turn."""
        heading = self._words(entry)
        line_end = "\n" if self._mid_line and (heading or "left_out" in entry.detail) else ""
        self._mid_line = entry.kind == "output" and not entry.text.endswith(("\n", "\r"))
        return line_end + (f"[{visible(heading)}]\n" if heading else "")

    def _words(self, entry: Entry) -> str:
        if "start" in entry.detail:
            self._steps = []
            return entry.text
        if "notice" in entry.detail:
            return one_line(entry.text, 1000)
        if entry.kind != "output" or steps_of(entry) == self._steps:
            return ""
        self._steps = steps_of(entry)
        return naming(self._steps) if self._steps else "script"


def as_text(entries: Iterable[Entry], longest: int | None = None) -> str:
    """With `longest`, what is neither output nor the model's text takes one line. Terminal codes stay."""
    parts, headings = [""], Headings()
    for entry in (each for each in entries if each.text):
        parts += filter(None, [headings.before(entry)])
        if entry.kind == "output":
            parts.append(entry.text)
        elif entry.kind not in ("system", "delta"):
            line_end = "\n" if parts[-1][-1:].strip("\n") else ""
            parts.append(f"{line_end}{_in_words(entry, longest)}\n")
    return "".join(parts)


def for_download(tx: Tx, run_id: str, secrets: Secrets) -> str:
    return plain(secrets.redact(without_colours(as_text(sessions.entries_of_run(tx, run_id)))))


def plain(output: str) -> str:
    """With a line for each state of a progress bar."""
    return "\n".join(map(visible, without_colours(output).replace("\r", "\n").split("\n")))


def _in_words(entry: Entry, longest: int | None) -> str:
    if entry.kind == "text":
        return entry.text
    text = entry_words.text(entry)
    text = one_line(program_output(text), longest) if longest else text
    return f"[{one_line(entry_words.label(entry), 100)}] {text}"
