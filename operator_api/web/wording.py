"""The inbox's own words."""

from collections.abc import Sequence
from datetime import datetime

from gateway.util.text import plural
from scheduler.jobs.effects import WORDS

# An action redirects with one of these keys, so no link can put words of its own on a page.
DONE = {
    "approved": "Approved.",
    "rejected": "Rejected.",
    "answered": "Answered.",
    "pending": "Your approval is recorded. It needs more.",
    "commented": "Sent. Nothing is decided yet.",
    "extended": "The deadline is extended.",
    "paused": "Paused.",
    "resumed": "Resumed.",
    "started": "Started.",
    "already_paused": "It is already paused.",
    "not_paused": "It is not paused.",
    "unchanged": "Nothing was changed.",
    "away": "The absence is recorded.",
    "back": "The absence has ended.",
    "repeated": "That had already arrived, and was not done again.",
    "revoked": "Revoked.",
    "cancelled": "The run is cancelled.",
}
DECIDED = {"approve": "approved", "reject": "rejected", "answer": "answered"}

_HEADINGS = {401: "Sign in", 403: "Not allowed", 404: "Not found", 500: "Something went wrong"}
_STATUS_NAMES = {
    "pending": "waiting",
    "waiting_turn": "waits for its turn",
    "waiting_approval": "needs approval",
    "waiting_answer": "needs a person",
    "backoff": "will retry",
}
_UNITS = (("day", 86400, 2), ("hour", 3600, 2), ("minute", 60, 1))


def done_key(what: str, effects: Sequence[str]) -> str:
    return ".".join([what, *effects])


def done(key: str) -> str | None:
    what, *effects = key.split(".")
    said = [f"{words.after}." for kind, words in WORDS.items() if kind in effects]
    return " ".join([DONE[what], *said]) if what in DONE else None


def heading_for(status: int) -> str:
    return _HEADINGS.get(status, "That did not work")


def status_name(status: str) -> str:
    return _STATUS_NAMES.get(status, status)


def relative(instant: datetime, now: datetime) -> str:
    """Rounds down, so that a deadline never seems further off than it is."""
    ahead = (instant - now).total_seconds()
    for unit, seconds, fewest in _UNITS:
        if (count := int(abs(ahead) // seconds)) >= fewest:
            return f"in {plural(count, unit)}" if ahead > 0 else f"{plural(count, unit)} ago"
    return "in under a minute" if ahead > 0 else "just now"
