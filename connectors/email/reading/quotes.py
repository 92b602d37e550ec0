"""Taking the quoted original out of a reply."""

import re

from connectors.email.reading.marks import CLOSING, OPENINGS, STOP
from connectors.email.reading.phrases import ATTRIBUTION_START, FROM_LABEL, HEDGE, WROTE

_LABELLED = re.compile(r"\s*\*{0,2}\w[\w .-]{0,24}\*{0,2}\s?[:：]")
_RULE = re.compile(
    r"\s*(?:[_=-]{5,}|-{2,}\s?\w[\w ']{2,40}\s?-{2,}|begin forwarded message:)\s*", re.IGNORECASE
)
_ADDRESS = re.compile(r"\w@\w")
_DATE = re.compile(r"(?<!\d)20\d\d(?!\d)|\b\d{1,2}[./]\d{1,2}[./]\d\d\b")
_TIME = re.compile(r"\d[:.h]\d\d")
_LONGEST_ATTRIBUTION = 300
_WRAPS_AT = 68


def own_passages(lines: list[str]) -> list[list[str]]:
    """The runs of lines above, between and below the quotes."""
    passages: list[list[str]] = [[]]
    position = 0
    while position < len(lines) and lines[position].strip() != STOP:
        line = lines[position]
        if _is_quoted(line):
            if passages[-1]:
                passages.append([])
            position += 1
        elif length := _introduction(lines, position):
            passages.append([])
            position = _after_original(lines, position + length)
        else:
            passages[-1].append(line)
            position += 1
    return [_without_rule(passage) for passage in passages]


def _is_quoted(line: str) -> bool:
    return line.lstrip().startswith(">")


def _introduction(lines: list[str], start: int) -> int:
    """How many lines here announce the original; 0 if none do."""
    if lines[start].strip().startswith(tuple(OPENINGS.values())) or _is_header_block(
        lines[start : start + 8]
    ):
        return 1
    for length in (1, 2, 3):
        text = " ".join(line.strip() for line in lines[start : start + length])
        if len(text) > _LONGEST_ATTRIBUTION or not ATTRIBUTION_START.match(text):
            return 0
        if _is_attribution(text):
            return length
        if not _wraps(lines[start + length - 1 : start + length + 1]):
            return 0
    return 0


def _wraps(pair: list[str]) -> bool:
    """Whether a line ends only because the next word did not fit."""
    following = pair[1].split() if len(pair) == 2 and not _is_quoted(pair[1][:1]) else []
    return bool(following) and len(pair[0]) + len(following[0]) >= _WRAPS_AT


def _is_attribution(text: str) -> bool:
    signs = (_ADDRESS.search(text), WROTE.search(text), _DATE.search(text) and _TIME.search(text))
    ends_like_one = text.endswith((":", "：", "wrote ---", "wrote ----"))
    return ends_like_one and sum(map(bool, signs)) >= 2 and not HEDGE.search(re.sub(r"\S+@\S+", "", text))


def _is_header_block(lines: list[str]) -> bool:
    """Outlook's From, Sent, To and Subject lines. A person's own lack the sender or the date."""
    if not FROM_LABEL.match(lines[0]) or not (_ADDRESS.search(" ".join(lines[:2])) or "Sayso" in lines[0]):
        return False
    block = []
    for line in lines[1:]:
        if not line.strip() or FROM_LABEL.match(line):
            break
        block.append(line)
    labelled = [line for line in block if _LABELLED.match(line)]
    return len(labelled) >= 2 and any(_DATE.search(line) and _TIME.search(line) for line in labelled)


def _after_original(lines: list[str], start: int) -> int:
    """Where the person's own text may go on."""
    first = next((index for index in range(start, len(lines)) if lines[index].strip()), len(lines))
    if first < len(lines) and _is_quoted(lines[first]):
        return first
    # With no ">" marks, it runs to our last line; or, if that is not there, to the end.
    closings = [index for index in range(first, len(lines)) if CLOSING in lines[index]]
    return closings[-1] + 1 if closings else len(lines)


def _without_rule(passage: list[str]) -> list[str]:
    end = len(passage)
    while end and (
        not passage[end - 1].strip()
        or (_RULE.fullmatch(passage[end - 1]) and not HEDGE.search(passage[end - 1]))
    ):
        end -= 1
    return passage[:end]
