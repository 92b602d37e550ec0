"""Cron against an oracle that looks at the wall clock, minute by minute."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler.timing.cron import Cron

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
MONTHS = dict(
    enumerate(["jan", "FEB", "March", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "december"], 1)
)
WEEKDAYS = dict(enumerate(["sun", "Mon", "tuesday", "wed", "thu", "fri", "sat"]))
CLOCK_CHANGES = [
    ("Europe/Berlin", "2027-03-28T01:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00Z"),
    ("America/New_York", "2027-11-07T06:00Z"),
    ("America/Santiago", "2027-04-04T03:00Z"),  # back, across midnight
    ("America/Santiago", "2027-09-05T04:00Z"),  # no midnight
    ("Australia/Lord_Howe", "2027-10-02T15:30Z"),  # by half an hour
    ("Antarctica/Troll", "2027-10-31T01:00Z"),  # by two
    ("Asia/Kathmandu", "2028-02-29T00:00Z"),  # none, but a leap day
]


@st.composite
def terms(draw, low, high, names):
    """A term, and the values that it stands for."""
    first = draw(st.integers(low, high))
    last, step = draw(st.integers(first, high)), draw(st.integers(1, high))
    a, b = (
        draw(st.sampled_from([str(each), f"{each:02}", names.get(each, str(each))])) for each in (first, last)
    )
    meanings = {
        a: [first],
        f"{a}-{b}": range(first, last + 1),
        f"{a}-{b}/{step}": range(first, last + 1, step),
        f"{a}/{step}": range(first, high + 1, step),
        f"*/{step}": range(low, high + 1, step),
    }
    return draw(st.sampled_from(list(meanings.items())))


def fields(low, high, names=None):
    return st.lists(terms(low, high, names or {}), min_size=1, max_size=2).map(
        lambda parts: (",".join(text for text, _ in parts), {each for _, values in parts for each in values})
    )


def every(low, high):
    return st.just(("*", set(range(low, high + 1))))


TIMES = st.tuples(
    fields(0, 59), every(0, 23) | fields(0, 23) | fields(0, 3).filter(lambda field: "/" not in field[0])
)
DATES = st.tuples(every(1, 31), every(1, 12), every(0, 7)) | st.tuples(
    every(1, 31) | fields(1, 31), every(1, 12) | fields(1, 12, MONTHS), every(0, 7) | fields(0, 7, WEEKDAYS)
)


def oracle(schedule, after, zone):
    """None if it does not fire within 45 years."""
    (minute_text, minutes), (hour_text, hours), (_, days), (_, months), (_, weekdays) = schedule
    once_a_day = not minute_text.startswith("*") and not hour_text.startswith("*")

    def on_its_day(wall):
        return (
            wall.day in days and wall.month in months and wall.isoweekday() % 7 in {d % 7 for d in weekdays}
        )

    def matches(wall):
        return wall.minute in minutes and wall.hour in hours and on_its_day(wall)

    def wall_at(instant):
        return instant.astimezone(zone).replace(tzinfo=None)

    instant = after.replace(second=0) + MINUTE
    while instant.year < after.year + 45:
        wall = wall_at(instant)
        if not (on_its_day(wall - 3 * HOUR) or on_its_day(wall + 3 * HOUR)):
            far_off = not (on_its_day(wall + DAY) or on_its_day(wall + 2 * DAY))
            instant += 20 * HOUR if far_off else HOUR / 2
            continue
        before = wall_at(instant - MINUTE)
        jumped_over = [before + step * MINUTE for step in range(1, (wall - before) // MINUTE)]
        if once_a_day and any(map(matches, jumped_over)):
            return instant
        if matches(wall) and not (once_a_day and wall.fold):
            return instant
        instant += MINUTE
    return None


@pytest.mark.parametrize("examples", [20, pytest.param(250, marks=pytest.mark.thorough)])
def test_the_next_time_is_the_oracles(examples):
    @settings(max_examples=examples)
    @given(TIMES, DATES, st.sampled_from(CLOCK_CHANGES), st.integers(-3 * 3600, 3 * 3600))
    def check(times, dates, change, seconds):
        schedule, zone = (*times, *dates), ZoneInfo(change[0])
        after = datetime.fromisoformat(change[1]).astimezone(UTC) + timedelta(seconds=seconds)
        expression = " ".join(text for text, _ in schedule)
        if expected := oracle(schedule, after, zone):
            assert Cron(expression).next_after(after, zone) == expected
        else:
            with pytest.raises(ValueError, match="never fires"):
                Cron(expression)

    check()
