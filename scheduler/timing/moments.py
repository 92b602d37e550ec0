"""Points in time as people write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from gateway.util.durations import parse_duration
from gateway.util.errors import Invalid

_HINT = "write it as 2027-01-05T02:00 (with Z or an offset if you like), as `now`, or as `in 10m`"
_TIME = r"\d{1,2}(?::\d\d){1,2}(?:\s*[AP]M)?|\d{1,2}\s*[AP]M"
_SIGNED = re.compile(r"[+-]\s*\d{1,2}(?::?\d\d)?\s*(?:\(\w+\))?$")
_TWO_TIMES = re.compile(rf"(?<![\d:])(?:{_TIME})(?![\d:]).*?(?<![\d:])(?:{_TIME})")
# A time to the minute, and a dash that only might be an offset's sign. ISO 8601's T leaves no doubt.
_DASHED = re.compile(
    r"(?<![\d:])(?!(?<=T)\d\d:\d\d-\d\d)"
    r"(?P<start>\d{1,2}:\d\d(?:\s*[AP]M)?|\d{1,2}\s*[AP]M)(?:-|\s*-\s+|\s+-(?=\d(?::|$)))"
    r"(?P<end>\d{1,2}(?::?\d\d)?)$"
)


def instants_showing(local: datetime, zone: ZoneInfo) -> list[datetime]:
    """When the zone's clocks show this time: never in a spring gap, twice in a repeated hour."""
    candidates = {local.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    return sorted(instant for instant in candidates if instant.astimezone(zone).replace(tzinfo=None) == local)


def parse_moment(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    text = text.strip()
    if text.lower() == "now":
        return now
    if delay := re.fullmatch(r"(?:in\s+|\+)?(\d.*[a-z])", text, re.IGNORECASE):
        with suppress(ValueError):
            return now + timedelta(seconds=parse_duration(delay[1]))
    moment = _written_date(text)
    if not 1970 <= moment.year < 3000:
        raise Invalid(f"{text!r} is outside the years 1970 to 2999; {_HINT}")
    if moment.tzinfo:
        return moment.astimezone(UTC)
    instants = instants_showing(moment, zone)
    if len(instants) != 1:
        happens = "happens twice" if instants else "does not exist"
        raise Invalid(
            f"{text!r} {happens} in {zone.key}, as the clocks change then; add an offset such as +01:00"
        )
    return instants[0]


def doubtful_offset(text: str) -> str | None:
    """An offset that its writer may have meant as the end of a range, as in 22:00-02:00."""
    match = _DASHED.search(text.strip().upper())
    return f"-{match['end']}" if match else None


def _is_a_range(text: str) -> bool:
    """dateutil would take the second time as an offset, or in place of the first."""
    if match := _DASHED.search(text):
        start, end = match["start"], match["end"]
        is_iso = re.fullmatch(r"\d\d:\d\d", start) and re.fullmatch(r"\d\d(:?\d\d)?", end)
        return not is_iso or (len(end) != 4 and end > start)
    return bool(_TWO_TIMES.search(_SIGNED.sub("", text)))


def _written_date(text: str) -> datetime:
    from dateutil import parser  # Every command loads this module, and few read a date.

    if _is_a_range(text.upper()):
        raise Invalid(
            f"{text!r} looks like a range of times; give one time. "
            "For an offset from UTC, write it as 2027-01-05T09:00-10:00"
        )
    # dateutil reads "UTC+2" the POSIX way, as two hours behind.
    plain = re.sub(r"(?:UTC|GMT)\s*(?=[+-])", "", text.upper())
    year_first = bool(re.match(r"\d{4}", plain))
    try:
        # Whatever changes with the default or with the order of day and month was not really written.
        readings = {
            parser.parse(plain, default=default, dayfirst=day_first and not year_first, tzinfos=_zone_of)
            for default, day_first in ((datetime(2000, 1, 1), False), (datetime(2004, 3, 3), True))  # noqa: DTZ001
        }
    except (ValueError, OverflowError):
        raise Invalid(f"{text!r} is not a time; {_HINT}") from None
    if len(readings) > 1:
        raise Invalid(f"{text!r} could mean more than one date; {_HINT}")
    return readings.pop()


def _zone_of(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:
        raise Invalid(
            f"{name!r} is not a time zone that can be told for certain; give an offset or --timezone"
        )
    return None if offset is None else timezone(timedelta(seconds=offset))
