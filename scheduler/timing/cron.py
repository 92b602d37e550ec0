"""Five-field cron expressions.

croniter walks the calendar, in naive local time. The grammar and daylight saving are ours: it accepts
expressions that mean something else than they say, and fires twice in a repeated hour.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from scheduler.timing.moments import instants_showing

_ALIASES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d{1,4}))?", re.ASCII)
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


@dataclass(frozen=True)
class _Field:
    name: str
    low: int
    high: int
    words: str = ""

    def expand(self, text: str) -> set[int]:
        return {value for term in text.split(",") for value in self._range(term)}

    def _range(self, term: str) -> range:
        match = _TERM.fullmatch(term)
        if not match:
            raise ValueError(f"{term!r} is no {self.name}; use *, a value, a-b, a list a,b or a /step")
        first = self._value(match["first"]) if match["first"] else self.low
        if match["last"]:
            last = self._value(match["last"])
        else:
            last = first if match["first"] and not match["step"] else self.high
        if self is _WEEKDAY and last == 0 < first:
            last = 7  # fri-sun
        if first > last:
            raise ValueError(f"the {self.name} range {term!r} runs backwards; split it in two with a comma")
        step = int(match["step"] or 1)
        if not 1 <= step <= self.high + 1:
            raise ValueError(f"the step in {term!r} must be 1 to {self.high + 1}; or use an interval")
        return range(first, last + 1, step)

    def _value(self, text: str) -> int:
        for value, word in enumerate(self.words.split(), self.low):
            if text in (word, word[:3]):
                return value
        if text.isdigit() and self.low <= int(text) <= self.high:
            return int(text)
        raise ValueError(f"{text!r} is no {self.name}; use {self.low} to {self.high}")


_WEEKDAY = _Field("day of the week", 0, 7, "sunday monday tuesday wednesday thursday friday saturday")
_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field(
        "month",
        1,
        12,
        "january february march april may june july august september october november december",
    ),
    _WEEKDAY,
)


class Cron:
    def __init__(self, expression: str) -> None:
        """Raises ValueError for bad syntax, and for a schedule that never fires."""
        text = re.sub(r"\s*,\s*", ",", expression.strip().lower())
        parts = _ALIASES.get(text, text).split()
        if len(parts) != len(_FIELDS):
            raise ValueError(
                f"{expression!r} is not a cron expression; give five fields (minute hour day month weekday) "
                f'such as "0 2 * * *", or one of {", ".join(_ALIASES)}'
            )
        minutes, hours, days, months, weekdays = map(_Field.expand, _FIELDS, parts)
        if all(min(days) > _LONGEST_MONTHS[month - 1] for month in months):
            raise ValueError(f"{expression!r} never fires: none of its months has such a day")
        fields = (minutes, hours, days, months, {day % 7 for day in weekdays})
        self._lists = " ".join(",".join(map(str, sorted(values))) for values in fields)
        # With no star in a day field, classic cron fires when either matches. Here both must.
        is_daily = len(days) == 31 and len(fields[4]) == 7
        self.differs_from_classic = not (parts[2].startswith("*") or parts[4].startswith("*") or is_daily)
        self.days, self.weekdays = parts[2], parts[4]
        # As in Debian's cron: a fixed time runs once a day whatever the clocks do; others follow the clock.
        self._fixed_time = not parts[0].startswith("*") and not parts[1].startswith("*")

    def next_after(self, after: datetime, zone: ZoneInfo) -> datetime:
        # In a repeated hour, a later instant can show an earlier time. So start early, and look on a little.
        offsets = [
            (after + timedelta(days=days)).astimezone(zone).utcoffset() or timedelta() for days in (0, 1)
        ]
        start = after.astimezone(UTC).replace(tzinfo=None) + min(offsets)
        found: list[datetime] = []
        for local in self._local_times(start):
            instants = self._instants(local, zone)
            found += [instant for instant in instants if instant > after]
            if instants and instants[0] > after:
                return min(found)
        raise ValueError("the schedule does not fire within 50 years of that time")

    def _local_times(self, start: datetime) -> Iterator[datetime]:
        from croniter import CroniterBadDateError, croniter  # Most commands only check an expression.

        calendar = croniter(self._lists, start, day_or=False, max_years_between_matches=50)
        try:
            while (local := calendar.get_next(datetime)).year < start.year + 50:
                yield local
        except CroniterBadDateError:
            return

    def _instants(self, local: datetime, zone: ZoneInfo) -> list[datetime]:
        if not self._fixed_time:
            return instants_showing(local, zone)
        while not (instants := instants_showing(local, zone)):
            local += timedelta(minutes=1)
        return instants[:1]
