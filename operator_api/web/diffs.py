"""Finding the unified diffs in a text, to colour them. No character is added or left out."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Literal

Kind = Literal["plain", "file", "hunk", "added", "removed"]

_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_IN_A_HUNK: dict[str, Kind] = {"+": "added", "-": "removed", " ": "plain", "\n": "plain"}


def passages(text: str) -> list[tuple[Kind, str]]:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    runs = groupby(zip(_kinds(lines), lines, strict=True), itemgetter(0))
    return [(kind, "".join(line for _, line in run)) for kind, run in runs]


def _kinds(lines: list[str]) -> Iterator[Kind]:
    # A hunk's header counts its lines. That tells a removed "-- comment" from the name of the next file.
    old = new = 0
    previous = ""
    for line, following in pairwise([*lines, ""]):
        if (old > 0 or new > 0) and line[0] in _IN_A_HUNK:
            old -= line[0] != "+"
            new -= line[0] != "-"
            yield _IN_A_HUNK[line[0]]
        elif hunk := _HUNK.match(line):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
            yield "hunk"
        elif line.startswith("diff --git ") or _name_files(line, following) or _name_files(previous, line):
            yield "file"
        else:
            yield "plain"
        previous = line


def _name_files(first: str, second: str) -> bool:
    return first.startswith("--- ") and second.startswith("+++ ")
