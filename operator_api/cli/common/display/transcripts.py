"""A session's entries as people read them."""

import re
import sys
from typing import TextIO

from gateway.util.clock import format_instant
from gateway.util.text import one_line, visible
from scheduler.state import entry_words, logs
from scheduler.state.sessions import Entry, Transcript


def as_markdown(transcript: Transcript) -> str:
    blocks = [
        f"# Session `{transcript.name}`",
        f"Job `{transcript.job}`, {format_instant(transcript.created_at)}",
    ]
    run_id = None
    for entry in transcript.entries:
        if entry.run_id != run_id:
            run_id = entry.run_id
            blocks.append(f"## Run `{run_id}`")
        blocks += [f"### {entry_words.label(entry)}", _fenced(visible(entry.text))]
    return "\n\n".join(blocks)


class LogPrinter:
    """The model's text and a script's output go to standard output, and all else to standard error."""

    def __init__(self, *, one_stream: bool = False) -> None:
        self.last_seen = 0
        self._activity = sys.stdout if one_stream else sys.stderr
        self._streamed = False
        self._mid_line: TextIO | None = None

    def show(self, entry: Entry) -> None:
        self.last_seen = entry.seq
        if entry.kind in ("output", "delta"):
            stream = self._activity if "call" in entry.detail else sys.stdout
            print(logs.plain(entry.text), end="", file=stream, flush=True)
            self._mid_line = None if entry.text.endswith("\n") else stream
        elif entry.kind == "text" and not entry.agent:
            print("" if self._streamed else visible(entry.text), flush=True)
            self._mid_line = None
        elif "start" in entry.detail or "notice" in entry.detail:
            self._mid_line = None  # Its heading has ended the line.
        elif entry.kind != "system":
            if self._mid_line is self._activity:
                print(file=self._activity)
                self._mid_line = None
            text = visible(one_line(entry_words.text(entry), 300))
            print(f"[{entry_words.label(entry)}] {text}", file=self._activity, flush=True)
        self._streamed = entry.kind == "delta" or (self._streamed and entry.kind == "thinking")


def _fenced(text: str) -> str:
    """In a fence that the text cannot close, so that none of it is read as Markdown."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"
