"""What we sent, by which a quote of it can be told from words that were typed into the quote."""

import re
from collections.abc import Iterable

from connectors.email.reading.marks import CLOSING, OPENINGS

# Clients write out the targets of links, and wrap them anywhere.
_LINK = re.compile(r"<[^<>\s]*[@:/][^<>\s]*>?|\]\([^()\s]*\)?|(?:https?|mailto):\S+")
_QUERY = re.compile("%[0-9A-F]{2}|subject=")
_LINK_OR_ITS_REST = re.compile(rf"{_LINK.pattern}|\S*(?:{_QUERY.pattern})\S*")
_LONGEST_WORD = 300


class Original:
    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = [
            f" {' '.join(words_in(line) for line in text.splitlines() if words_in(line))} " for text in texts
        ]

    def holds(self, line: str) -> bool:
        """Whether these words are in it, in this order. Clients wrap lines, and change spaces and signs."""
        words = words_in(line)
        return not words or any(f" {words} " in text for text in self._texts)

    @staticmethod
    def is_among(lines: list[str]) -> bool:
        text = words_in(" ".join(lines))
        return any(words_in(mark) in text for mark in (CLOSING, *OPENINGS.values()))


def words_in(line: str) -> str:
    tokens = (
        _without_links(token) if len(token) < _LONGEST_WORD or "%" not in token else ""
        for token in _split(line)
    )
    return " ".join(re.findall(r"[^\W_]+|[❌⛔🛑🚫👎]", " ".join(tokens).casefold()))


def _without_links(token: str) -> str:
    # The longer pattern is slow to fail.
    return (_LINK_OR_ITS_REST if _QUERY.search(token) else _LINK).sub(" ", token)


def _split(line: str) -> list[str]:
    """In pieces of bounded length, since a pattern's time on one grows with its square."""
    return re.findall(rf"<?[^\s<]{{1,{_LONGEST_WORD}}}", line)
