"""Recognising a finished step's output as `sayso step` prints it again. The log has it already."""

import codecs
from os.path import commonprefix

_TELLING = 200


class ReplayedOutput:
    """It goes by the text, since other processes may print between its pieces."""

    def __init__(self, step: str, start: bytes, size: int) -> None:
        """Of a large output, only the `start` is compared, and the rest is counted."""
        self.step = step
        self._expected = codecs.getincrementaldecoder("utf-8")("replace").decode(start, len(start) == size)
        self._beyond = size - _bytes_in(self._expected) if len(start) < size else 0
        self._has_begun = False

    @property
    def is_over(self) -> bool:
        return not self._expected and self._beyond <= 0

    def remove_from(self, text: str) -> str:
        if not self._expected:
            return self._count_off(text)
        goes_on = self._has_begun and self._expected.startswith(text)
        at = 0 if goes_on else text.find(self._expected[:_TELLING])
        if at < 0:
            return text
        same = len(commonprefix([text[at:], self._expected]))  # noqa: RUF071  # These are no paths.
        self._expected, self._has_begun = self._expected[same:], True
        rest = text[at + same :]
        return text[:at] + (rest if self._expected else self._count_off(rest))

    def _count_off(self, text: str) -> str:
        rest = text.encode()[self._beyond :] if self._beyond < _bytes_in(text) else b""
        self._beyond = max(0, self._beyond - _bytes_in(text))
        return rest.decode(errors="ignore")


def _bytes_in(text: str) -> int:
    """A replacement character stands for one byte or more."""
    return len(text.encode()) - 2 * text.count("\ufffd")
