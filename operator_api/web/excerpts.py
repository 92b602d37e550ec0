"""As much of a run's output as its page shows. A live page is sent whole each time, so it has a budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.util.secrets import Secrets
from gateway.util.text import program_output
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

    @property
    def is_long(self) -> bool:
        return len(self.text) > 400 or self.text.count("\n") > 5

    @property
    def last_line(self) -> str:
        return self.text.rpartition("\n")[2]


def of_each(outputs: Sequence[Sequence[Entry]], secrets: Secrets) -> list[Excerpt]:
    """The latest get the most room."""
    found, left = [], _BUDGET
    for entries in reversed(outputs):
        found.append(_end_of(_joined(entries), min(_MOST, max(_LEAST, left)), secrets))
        left -= len(found[-1].text)
    return found[::-1]


def last_words(run: Run, entries: Sequence[Entry], secrets: Secrets) -> Excerpt:
    """What was printed last in the last attempt. An agent has only its result, as has a run of 0.1.0."""
    output = [each for each in entries if each.kind == "output" and "attempt" in each.detail]
    own = [each for each in output if each.detail["attempt"] == run.attempts]
    has_replayed = any(step.ran_in for step in run.steps)
    end = _end_of(_joined(own) if output or has_replayed else run.output, 2000, secrets)
    lines = end.text.split("\n")
    return Excerpt("\n".join(lines[-_LINES_OF_AN_ENDING:]), end.is_cut or len(lines) > _LINES_OF_AN_ENDING)


def _joined(entries: Sequence[Entry]) -> str:
    return "".join(entry.text for entry in entries)


def _end_of(output: str, size: int, secrets: Secrets) -> Excerpt:
    read = 4 * size  # Colours and progress bars take room, and are not shown.
    text = secrets.redact(program_output(output[-read:]))
    if len(output) <= read and len(text) <= size:
        return Excerpt(text, False)
    cut_line, _, rest = text[-size:].partition("\n")
    return Excerpt(rest or cut_line, True)
