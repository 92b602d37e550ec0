"""A job's one schedule: cron, an interval, a single time, after another job, or none."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from gateway.util.durations import format_duration
from gateway.util.errors import Invalid
from gateway.util.fields import ANY_CASE, Duration, Input, Name, View
from gateway.util.zones import ZoneName
from scheduler.timing.cron import Cron
from scheduler.timing.moments import doubtful_offset, parse_moment

_SHORTEST_INTERVAL = 60


def _cron(expression: str) -> str:
    Cron(expression)
    return " ".join(expression.split())


def _interval(seconds: float) -> float:
    if seconds < _SHORTEST_INTERVAL:
        raise ValueError(f"{seconds:g} seconds is too short; the shortest interval is {_SHORTEST_INTERVAL}")
    return seconds


CronExpression = Annotated[str, Field(max_length=500), AfterValidator(_cron)]
AfterStatus = Annotated[Literal["verified", "failed", "any"], ANY_CASE]
When = Annotated[str, Field(max_length=100, examples=["2027-01-05T02:00:00Z", "now", "in 10m"])]


@lru_cache(1024)
def _occurrence_after(cron: str, zone: str, minute: datetime) -> datetime:
    """Slow to work out, and the same for all that happens to a job within one minute."""
    return Cron(cron).next_after(minute, ZoneInfo(zone))


class Schedule(View):
    cron: str | None = Field(None, exclude_if=lambda value: value is None)
    interval: float | None = Field(None, exclude_if=lambda value: value is None)
    at: datetime | None = Field(None, exclude_if=lambda value: value is None)
    manual: bool = Field(False, exclude_if=lambda value: not value)
    after: str | None = Field(None, exclude_if=lambda value: value is None)
    after_status: AfterStatus = Field("verified", exclude_if=lambda value: value == "verified")
    timezone: str

    @property
    def is_timed(self) -> bool:
        return not (self.manual or self.after)

    def next_after(self, moment: datetime) -> datetime | None:
        """The occurrence that follows a run which ended at `moment`. Missed ones are not made up."""
        if self.cron:
            try:
                return _occurrence_after(
                    self.cron, self.timezone, moment.astimezone(UTC).replace(second=0, microsecond=0)
                )
            except ValueError as error:
                raise Invalid(f"{self.cron!r}: {error}") from None
        return moment + timedelta(seconds=self.interval) if self.interval else None

    def __str__(self) -> str:
        if self.manual:
            return "only when started"
        if self.after:
            ending = {"verified": "succeeds", "failed": "fails", "any": "succeeds or fails"}[
                self.after_status
            ]
            return f"after {self.after} {ending}"
        if self.at:
            return f"once at {self.at.astimezone(ZoneInfo(self.timezone)):%Y-%m-%d %H:%M:%S %Z}"
        if self.interval:
            return f"every {format_duration(self.interval)}"
        return f"{self.cron} ({self.timezone})"


class ScheduleRequest(Input):
    cron: CronExpression | None = None
    interval: Annotated[Duration, AfterValidator(_interval)] | None = None
    at: When | None = None
    manual: bool = Field(False, description="It runs only when it is started.")
    after: Name | None = Field(None, description="It runs when a run of this job ends.")
    after_status: AfterStatus = Field("verified", description="How that run must end.")
    timezone: ZoneName | None = None
    _typed_interval: str = PrivateAttr("")

    @model_validator(mode="wrap")
    @classmethod
    def _note_as_typed(cls, data: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        request = validate(data)
        if isinstance(data, dict) and isinstance(typed := data.get("interval"), str):
            request._typed_interval = typed.strip()
        return request

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if (
            sum(
                value is not None
                for value in (self.cron, self.interval, self.at, self.manual or None, self.after)
            )
            != 1
        ):
            raise ValueError("give exactly one of cron, interval, at, manual and after")
        if self.after_status != "verified" and not self.after:
            raise ValueError("after_status goes with after; name the job to run after, or drop it")
        return self

    def warnings(self) -> list[str]:
        """What was understood, wherever its writer may have meant something else."""
        found = []
        if self.cron and (cron := Cron(self.cron)).differs_from_classic:
            found.append(
                f"{self.cron!r} fires only when the day of the month is {cron.days} and the weekday is also "
                f"{cron.weekdays}; classic cron fires on either. For that, use two schedules"
            )
        if self.interval and re.fullmatch(r"[\d.]+\s*M", self._typed_interval):
            found.append(
                f"{self._typed_interval!r} means every {format_duration(self.interval)}: M is minutes. "
                'For months, use a cron expression such as "@monthly"'
            )
        if self.at and (offset := doubtful_offset(self.at)):
            found.append(f"in {self.at!r}, {offset} is read as an offset from UTC, not as the end of a range")
        return found

    def resolve(self, default_zone: str, now: datetime) -> Schedule:
        zone = self.timezone or default_zone
        at = None if self.at is None else parse_moment(self.at, ZoneInfo(zone), now)
        return Schedule(**dict(self) | {"at": at, "timezone": zone})


class Preview(Input):
    """A request for the next times at which a cron expression fires."""

    cron: CronExpression
    timezone: ZoneName | None = None
    after: When = "now"
    count: int = Field(5, ge=1, le=100)

    def instants(self, default_zone: str, now: datetime) -> list[datetime]:
        schedule = Schedule(cron=self.cron, timezone=self.timezone or default_zone)
        moment = parse_moment(self.after, ZoneInfo(schedule.timezone), now)
        instants: list[datetime] = []
        while len(instants) < self.count and (following := schedule.next_after(moment)):
            instants.append(moment := following)
        return instants
