"""What an edit has changed, for people to read."""

import difflib
import json
from collections.abc import Mapping

from pydantic import JsonValue


def diff(before: Mapping[str, JsonValue], after: Mapping[str, JsonValue]) -> dict[str, str]:
    """For each argument that differs, the hunks of a unified diff."""
    found = {}
    for name in {**before, **after}:
        both_text = all(isinstance(each.get(name, ""), str) for each in (before, after))
        old, new = (_lines(each[name], both_text) if name in each else [] for each in (before, after))
        if hunks := list(difflib.unified_diff(old, new, lineterm=""))[2:]:
            found[name] = "\n".join(hunks)
    return found


def _lines(value: JsonValue, as_text: bool) -> list[str]:
    return (str(value) if as_text else json.dumps(value, indent=2, ensure_ascii=False)).split("\n")
