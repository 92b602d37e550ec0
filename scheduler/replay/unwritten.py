"""Output on its way to the log: in bounded memory, and without secrets, even those that come in parts."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from gateway.util.secrets import Secrets
from scheduler.state.logs import KEPT_END, KEPT_START, Piece

_LONGEST_WORD = 4096


class Unwritten:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._room_at_start = KEPT_START
        self._start: list[Piece] = []
        self._end: deque[Piece] = deque()
        self._size_of_end = 0
        self._left_out = 0

    def add(self, piece: Piece) -> None:
        room = max(0, self._room_at_start)
        cut = room and (piece.text.find("\n", room - 1) + 1 or len(piece.text))
        self._room_at_start -= cut
        self._keep(replace(piece, text=piece.text[:cut]))
        self._keep(replace(piece, text=piece.text[cut:], is_of_the_end=True))
        while self._end and self._size_of_end - len(self._end[0].text) >= KEPT_END + _LONGEST_WORD:
            size = len(self._end.popleft().text)
            self._size_of_end -= size
            self._left_out += size

    def take(self, *, whole_words: bool) -> tuple[list[Piece], int]:
        """Also gives how many characters were dropped before the first piece of the end."""
        start, end, left_out = _joined(self._start), _joined(self._end), self._left_out
        self._start, self._end, self._size_of_end, self._left_out = [], deque(), 0, 0
        if left_out:
            left_out += self._widen_gap(start, end)
        else:
            start, end = [], start + end
        if whole_words:
            self._hold_back(end)
        return [*self._redacted(start), *self._redacted(end)], left_out

    def _keep(self, piece: Piece) -> None:
        if piece.text and piece.is_of_the_end:
            self._end.append(piece)
            self._size_of_end += len(piece.text)
        elif piece.text:
            self._start.append(piece)

    def _widen_gap(self, start: list[Piece], end: list[Piece]) -> int:
        """By the parts of a line or a secret that it has cut in two. Gives their size."""
        before, after = start[-1].text if start else "", end[0].text
        whole_lines = after[after.find("\n", 0, _LONGEST_WORD) + 1 :]
        safe_before, safe_after = self._secrets.redact_around_gap(before, whole_lines)
        if start:
            start[-1] = replace(start[-1], text=safe_before)
        end[0] = replace(end[0], text=safe_after)
        return len(after) - len(whole_lines)

    def _hold_back(self, pieces: list[Piece]) -> None:
        """What is still arriving may be the start of a secret, which may have several words or lines."""
        text = "".join(piece.text for piece in pieces)
        size = len(re.split(r"\s", text[-_LONGEST_WORD:])[-1])
        size += self._secrets.cut_off_at_end(text[: len(text) - size])
        held = []
        while size:
            last = pieces.pop()
            held.append(replace(last, text=last.text[-size:]))
            if len(last.text) > size:
                pieces.append(replace(last, text=last.text[:-size]))
            size -= len(held[-1].text)
        for piece in reversed(held):
            self._keep(piece)

    def _redacted(self, pieces: list[Piece]) -> list[Piece]:
        redact = self._secrets.redact
        whole: list[Piece] = []
        for piece in pieces:
            if whole and redact(both := whole[-1].text + piece.text) != redact(whole[-1].text) + redact(
                piece.text
            ):
                whole[-1] = replace(whole[-1], text=both)  # A secret lies across the two.
            elif piece.text:
                whole.append(piece)
        storable, redact_output = self._secrets.storable, self._secrets.redact_output
        return [replace(piece, text=storable(redact_output(piece.text))) for piece in whole]


def _joined(pieces: Iterable[Piece]) -> list[Piece]:
    alike = (list(group) for _, group in groupby(pieces, lambda piece: (piece.kind, piece.detail)))
    return [replace(group[0], text="".join(piece.text for piece in group)) for group in alike]
