"""A job's memory file: a rolling summary, and below it what people have answered.

The answers are kept by us and not by the model, so that no summary can lose or change them.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

from gateway.asks.models import Ask
from gateway.config import Config
from gateway.errors import Invalid
from gateway.files import read_text, write_atomically
from gateway.text import clip, one_line

log = logging.getLogger(__name__)

LONGEST_SUMMARY = 4000

_ANSWERS = "### Answers from people"
_KEPT_ANSWERS = 20
_LONGEST_FILE = 20_000


def path_of(config: Config, job: str) -> Path:
    return config.data / "jobs" / f"{job}.memory.md"


def read(config: Config, job: str) -> str:
    """Empty if it cannot be read, since memory never breaks a run."""
    path = path_of(config, job)
    try:
        return clip(read_text(path).strip(), _LONGEST_FILE) if path.exists() else ""
    except Invalid as error:
        log.warning("the memory %s", error)
        return ""


def summary_in(remembered: str) -> str:
    return remembered.partition(_ANSWERS)[0].strip()


def write(config: Config, job: str, summary: str, asks: Sequence[Ask]) -> None:
    lines = [line for line in read(config, job).partition(_ANSWERS)[2].splitlines() if line.strip()]
    for ask in asks:
        # Only the agent's own questions; a yes never carries over.
        if ask.answer is not None and ask.allow_other and not ask.defaulted:
            question, by = f"- {one_line(ask.title, 300)} ", ask.decisions[-1]
            lines = [line for line in lines if not line.startswith(question)]
            lines.append(f"{question}→ {one_line(ask.answer, 400)} ({by.person}, {by.at:%Y-%m-%d})")
    answers = "\n".join([_ANSWERS, "", *lines[-_KEPT_ANSWERS:]]) if lines else ""
    text = f"{clip(summary.replace(_ANSWERS, '').strip(), LONGEST_SUMMARY)}\n\n{answers}".strip() + "\n"
    try:
        write_atomically(path_of(config, job), config.secrets.redact(text).encode(errors="replace"))
    except OSError as error:
        log.warning("cannot write %s: %s", path_of(config, job), error.strerror)
