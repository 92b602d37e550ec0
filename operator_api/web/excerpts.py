"""As much of a run's output as its page shows. A live page is sent whole each time, so it has a budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from gateway.util.secrets import Secrets
from gateway.util.text import program_output
from scheduler.state import logs
from scheduler.state.models import Run
from scheduler.state.sessions import Entry

_BUDGET = 60_000
_MOST, _LEAST = 16_000, 200
_LINES_OF_AN_ENDING = 15


@dataclass(frozen=True)
class Excerpt:
    text: str
    is_cut: bool
    """The log has more before it."""
    follows_a_gap: bool = False
    precedes_a_gap: bool = False

    @property
    def preface(self) -> str:
        if self.is_cut and self.follows_a_gap:
            return "[… the download has some of what came before, and the rest was left out …]\n"
        if self.follows_a_gap:
            return "[… what came before was left out …]\n"
        return "[… the download has what came before …]\n" if self.is_cut else ""

    @property
    def is_long(self) -> bool:
        return len(self.text) > 400 or self.text.count("\n") > 5

    @property
    def last_line(self) -> str:
        return self.text.rpartition("\n")[2]


def of_each(outputs: Sequence[Sequence[Entry]], gaps: Sequence[logs.Gap], secrets: Secrets) -> list[Excerpt]:
    """The latest get the most room."""
    found, left = [], _BUDGET
    for entries in reversed(outputs):
        end = _end_of(_joined(entries), min(_MOST, max(_LEAST, left)), secrets)
        follows = any(gap.after.seq == entries[0].seq for gap in gaps)
        precedes = any(gap.before.seq == entries[-1].seq for gap in gaps)
        found.append(replace(end, follows_a_gap=follows, precedes_a_gap=precedes))
        left -= len(found[-1].text)
    return found[::-1]


def last_words(run: Run, entries: Sequence[Entry], secrets: Secrets) -> Excerpt:
    """What was printed last in the last attempt. An agent has only its result, as has a run of 0.1.0."""
    output = [each for each in entries if each.kind == "output" and "attempt" in each.detail]
    own = [each for each in output if each.detail["attempt"] == run.attempts]
    has_replayed = any(step.ran_in for step in run.steps)
    end = _end_of(_joined(own) if output or has_replayed else run.output, 2000, secrets)
    lines = end.text.split("\n")
    is_cut = end.is_cut or len(lines) > _LINES_OF_AN_ENDING
    return Excerpt("\n".join(lines[-_LINES_OF_AN_ENDING:]), is_cut, follows_a_gap=bool(logs.gaps(own)))


def _joined(entries: Sequence[Entry]) -> str:
    """Each step's output begins a line."""
    parts = ["".join(entry.text for entry in alike) for _, alike in groupby(entries, logs.steps_of)]
    return "\n".join(part.removesuffix("\n") for part in parts if part)


def _end_of(output: str, size: int, secrets: Secrets) -> Excerpt:
    read = 4 * size  # Colours and progress bars take room, and are not shown.
    text = secrets.redact(program_output(output[-read:]))
    if len(output) <= read and len(text) <= size:
        return Excerpt(text, False)
    cut_line, _, rest = text[-size:].partition("\n")
    return Excerpt(rest or cut_line, True)
