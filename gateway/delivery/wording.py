"""The words that are the same on every channel."""

from gateway.asks.models import Ask
from gateway.asks.replies import numbered
from gateway.clock import format_instant
from gateway.text import one_line, visible

OUTCOME_SIGNS = {"approved": "✅", "rejected": "❌", "answered": "💬", "expired": "⌛", "cancelled": "🚫"}

_BUTTON_LABEL = 50


def heading(ask: Ask) -> str:
    return "Approval" if ask.kind == "approval" else "Question"


def details(ask: Ask) -> str:
    """The body and the options in full."""
    by_number = numbered(ask) or _look_alike(ask)
    options = [
        f"{number}. {text}" if by_number else f"• {text}" for number, text in enumerate(ask.options, 1)
    ]
    return visible("\n\n".join(part for part in (ask.body.strip("\n"), "\n".join(options)) if part.strip()))


def option_labels(ask: Ask) -> list[str]:
    labels = _shortened(ask)
    return [f"{number}. {label}" for number, label in enumerate(labels, 1)] if _look_alike(ask) else labels


def outcome(ask: Ask) -> str:
    when = f", {format_instant(ask.closed_at)}" if ask.closed_at else ""
    return ask.outcome[0].upper() + ask.outcome[1:] + when


def deadline(ask: Ask) -> str | None:
    return f"Expires {format_instant(ask.expires_at)}" if ask.expires_at else None


def _shortened(ask: Ask) -> list[str]:
    return [one_line(visible(option), _BUTTON_LABEL) for option in ask.options]


def _look_alike(ask: Ask) -> bool:
    return len(set(_shortened(ask))) < len(ask.options)
