"""An ask as a Telegram message. What others wrote goes inside <pre> or <code>, where nothing is a link."""

import html
import re
from dataclasses import dataclass

from telegram import InlineKeyboardButton, InlineKeyboardMarkup

from connectors.telegram.names import button_data
from gateway.asks.models import Ask
from gateway.asks.replies import numbered
from gateway.clock import format_instant
from gateway.text import one_line, visible

# In UTF-16 units. With the lines around them they stay under Telegram's 4096, in every state.
_CONTENT = 3000
_PREVIEW = 1000
_REMARK = 500
_BUTTON_LABEL = 60

_OUTCOME_SIGNS = {"approved": "✅", "rejected": "❌", "answered": "💬", "expired": "⌛", "cancelled": "🚫"}
_FOOTER = re.compile(r"\n🔖 (ask_\w+)\Z")


@dataclass(frozen=True)
class Attachment:
    filename: str
    content: bytes
    caption: str


def message(ask: Ask) -> str:
    heading = "Approval" if ask.kind == "approval" else "Question"
    title, details = visible(ask.title), _details(ask)
    lines = [f"<b>{heading}</b> from {_code(ask.source)}", ""]
    if _fits(ask):
        lines += [_code(title), _pre(details)] if details else [_code(title)]
    else:
        lines += [_code(_shorten(title, _PREVIEW)), _pre(_shorten(details, _PREVIEW))]
        lines.append("<b>This is only the start.</b> The whole text is in the file above.")
    lines += ["", *(_instructions(ask) if ask.status == "pending" else _outcome(ask))]
    return "\n".join(lines) + _footer(ask)


def attachment(ask: Ask) -> Attachment | None:
    if _fits(ask):
        return None
    whole = f"{visible(ask.title)}\n\n{_details(ask)}\n"
    return Attachment(f"{ask.id}.txt", whole.encode(), "The whole text of the next message" + _footer(ask))


def keyboard(ask: Ask) -> InlineKeyboardMarkup | None:
    def button(label: str, choice: str | int) -> InlineKeyboardButton:
        return InlineKeyboardButton(label, callback_data=button_data(ask.id, choice))

    if ask.kind == "approval":
        return InlineKeyboardMarkup([[button("✅ Approve", "approve"), button("❌ Reject", "reject")]])
    labels = [one_line(visible(option), _BUTTON_LABEL) for option in ask.options]
    if len(set(labels)) < len(labels):
        labels = [f"{number}. {label}" for number, label in enumerate(labels, 1)]
    return (
        InlineKeyboardMarkup([[button(label, index)] for index, label in enumerate(labels)])
        if labels
        else None
    )


def remark(text: str) -> str:
    """One of our own short replies. It may quote what people wrote."""
    quoted = _shorten(visible(text), _CONTENT)
    plain = not re.search(r"[@/#\n🔖]|\.\w", quoted.replace(" /pending", ""))
    return html.escape(quoted, quote=False) if plain else _pre(quoted.replace("🔖", "(bookmark)"))


def toast(text: str) -> str:
    return _shorten(visible(text), 200)


def ask_named_in(text: str | None) -> str | None:
    """The ask that one of our messages is about. Only we write its last line."""
    footer = _FOOTER.search(text or "")
    return footer[1] if footer else None


def _details(ask: Ask) -> str:
    by_number = numbered(ask) or len({one_line(option, _BUTTON_LABEL) for option in ask.options}) < len(
        ask.options
    )
    options = [
        f"{number}. {text}" if by_number else f"• {text}" for number, text in enumerate(ask.options, 1)
    ]
    return visible("\n\n".join(part for part in (ask.body.strip("\n"), "\n".join(options)) if part.strip()))


def _instructions(ask: Ask) -> list[str]:
    if ask.kind == "approval":
        how = "To reject with a reason, reply: no, your reason"
    elif not ask.options:
        how = "Reply to this message with your answer."
    else:
        how = "Choose below" + (
            ", or reply to this message with your own answer." if ask.allow_other else "."
        )
    return [f"<i>{how}</i>", *([f"⏳ Expires {format_instant(ask.expires_at)}"] if ask.expires_at else [])]


def _outcome(ask: Ask) -> list[str]:
    outcome = html.escape(visible(ask.outcome[0].upper() + ask.outcome[1:]), quote=False)
    when = f", {format_instant(ask.closed_at)}" if ask.closed_at else ""
    lines = [f"{_OUTCOME_SIGNS[ask.status]} <b>{outcome}</b>{when}"]
    return [*lines, _pre(_shorten(visible(ask.remark), _REMARK))] if ask.remark else lines


def _footer(ask: Ask) -> str:
    return f"\n🔖 {_code(ask.id)}"


def _fits(ask: Ask) -> bool:
    return _units(visible(ask.title)) + _units(_details(ask)) <= _CONTENT


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _shorten(text: str, units: int) -> str:
    if _units(text) <= units:
        return text
    return text.encode("utf-16-le")[: 2 * (units - 1)].decode("utf-16-le", errors="ignore") + "…"


def _code(text: str) -> str:
    return f"<code>{html.escape(text, quote=False)}</code>"


def _pre(text: str) -> str:
    return f"<pre>{html.escape(text, quote=False)}</pre>"
