"""`[retention]`."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from gateway.util.durations import format_duration, parse_duration
from gateway.util.fields import Input

_NUMBER = r"[\d.]{1,12}"


def _period(written: object) -> float | None:
    """Stricter than other durations, since what a slip removes cannot be brought back."""
    text = str(written).strip().lower()
    if text == "keep":
        return None
    if re.fullmatch(r"[0.]+\s*[a-z]*", text):
        raise ValueError('would keep nothing; write for example "90d", or "keep" to remove nothing')
    if re.fullmatch(_NUMBER, text):
        raise ValueError(f'has no unit; for days, write "{text}d"')
    if match := re.fullmatch(rf"({_NUMBER})\s*m", text):
        raise ValueError(
            f'"{text}" could be months or minutes; write months as days, such as "90d", '
            f'or minutes as "{match[1]}min"'
        )
    if re.search(r"\d\s*(mo|y)", text):
        raise ValueError('write months and years as days, such as "90d" or "365d"')
    try:
        return parse_duration(written)
    except ValueError as error:
        raise ValueError(f'{str(error).partition(";")[0]}; write for example "90d", or "keep"') from None


_Period = Annotated[float | None, BeforeValidator(_period)]


class Retention(Input):
    """For each kind of record, the seconds for which it is kept. None keeps it for good."""

    runs: _Period = None
    asks: _Period = None
    events: _Period = None
    audit: _Period = None

    @property
    def periods(self) -> dict[str, float]:
        return {kind: seconds for kind, seconds in self if seconds}

    def __str__(self) -> str:
        limited = (f"{kind} for {format_duration(seconds)}" for kind, seconds in self.periods.items())
        return ", ".join(limited) or "everything for good"
