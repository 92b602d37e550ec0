"""How far back to look, as people write it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from gateway.util.durations import parse_duration
from gateway.util.errors import Invalid
from gateway.util.text import clip
from scheduler.timing.moments import parse_moment

_DAYS_BACK = {"today": 0, "yesterday": 1}
_TIME_OF_DAY = r"\d{1,2}(:\d\d){1,2}\s*([ap]m)?|\d{1,2}\s*[ap]m"
_DAY_AND_MONTH = r"[a-z]{3,9}\.? \d{1,2}(st|nd|rd|th)?|\d{1,2}(st|nd|rd|th|\.)? [a-z]{3,9}"
_CLOCKS_DIFFER = timedelta(minutes=5)


def parse_since(typed: str, zone: ZoneInfo, now: datetime) -> datetime:
    if re.fullmatch(r"[1-9]\d?", number := typed.strip()):  # Few who write that mean seconds.
        raise Invalid(f"since: {number} needs a unit; write for example {number}m, {number}h or {number}d")
    moment = _parse(typed, zone, now)
    if moment > now + _CLOCKS_DIFFER:
        raise Invalid(
            f"since: {clip(typed, 100)!r} is in the future, as it is now "
            f"{now.astimezone(zone):%Y-%m-%d %H:%M %Z}; write for example 12h, 7d or yesterday"
        )
    return moment


def _parse(typed: str, zone: ZoneInfo, now: datetime) -> datetime:
    text = " ".join(typed.lower().split())
    if not re.fullmatch(r"\d{8}", text):  # That is a date, rather than seconds.
        with suppress(ValueError):
            return now - timedelta(seconds=parse_duration(re.sub(r"^(-|last )| ago$", "", text)))
    with suppress(Invalid, ValueError, OverflowError):
        if latest := _latest(text, now.astimezone(zone)):
            return latest.astimezone(UTC)
        # In a URL, an offset's plus sign turns into a space.
        moment = parse_moment(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text), zone, now)
        if not text.startswith(("in ", "+")):
            return moment
    raise Invalid(
        f"since: {clip(typed, 100)!r} is not one certain time in the past; "
        "write for example 12h, 7d, yesterday, monday, 08:00 or 2027-01-05"
    )


def _latest(text: str, now: datetime) -> datetime | None:
    """For what comes round again: the last time that it did."""
    from dateutil import parser  # Every command loads this module, and few read a date.
    from dateutil.relativedelta import relativedelta

    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    day, _, time = text.partition(" ")
    weekday = parser.parserinfo().weekday(day)
    days_back = _DAYS_BACK.get(day) if weekday is None else (now.weekday() - weekday) % 7
    if days_back is not None and (not time or re.fullmatch(_TIME_OF_DAY, time)):
        return parser.parse(time or "00:00", default=midnight - timedelta(days=days_back))
    for pattern, period in ((_TIME_OF_DAY, relativedelta(days=1)), (_DAY_AND_MONTH, relativedelta(years=1))):
        if re.fullmatch(pattern, text):
            moment = parser.parse(text, default=midnight)
            return moment if moment <= now else moment - period
    return None
