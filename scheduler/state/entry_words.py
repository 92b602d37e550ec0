"""A session's entry in a plain log."""

import re

from scheduler.state.sessions import Entry

ENDINGS = {"failed": "failed", "not_run": "never ran"}


def label(entry: Entry) -> str:
    tool = re.sub(r"[^\w.-]", "?", str(entry.detail.get("tool") or ""))  # The model chose this name.
    what = " ".join(filter(None, (entry.agent and "sub-agent", entry.kind.replace("_", " "), tool)))
    return ", ".join(filter(None, (what, ENDINGS.get(entry.detail.get("ending", "")))))


def text(entry: Entry) -> str:
    """A command's result repeats its output, which the log has just shown."""
    return str(entry.detail.get("after_output") or entry.text)
