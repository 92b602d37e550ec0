"""A session's entry in a plain log."""

import re

from scheduler.state.sessions import Entry

_ENDINGS = {"failed": "failed", "not_run": "never ran"}


def tool(entry: Entry) -> str:
    """The model chose this name."""
    return re.sub(r"[^\w.-]", "?", str(entry.detail.get("tool") or "")[:200])


def call(entry: Entry) -> str:
    return re.sub(r"[^\w./-]", "?", str(entry.detail.get("call") or "")[:200])


def label(entry: Entry) -> str:
    what = " ".join(filter(None, (entry.agent and "sub-agent", entry.kind.replace("_", " "), tool(entry))))
    return ", ".join(filter(None, (what, _ENDINGS.get(entry.detail.get("ending", "")))))


def text(entry: Entry) -> str:
    """A command's result repeats its output, which the log has just shown."""
    words = str(entry.detail.get("after_output") or entry.text)
    return f"{call(entry)}: {words}" if call(entry) else words
