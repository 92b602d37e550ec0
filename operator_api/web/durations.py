"""How long runs have worked, without their waits for people and between attempts."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from scheduler.state.models import Run


@dataclass(frozen=True)
class Chart:
    bars: list[tuple[Run, float]]
    """Oldest first."""
    shortest: float
    median: float
    longest: float


def chart(newest_first: Sequence[Run]) -> Chart | None:
    """None if there is nothing to compare."""
    ended = (run for run in reversed(newest_first) if run.finished_at and run.history)
    bars = [(run, sum(attempt.worked for attempt in run.history)) for run in ended]
    times = [seconds for _, seconds in bars]
    return Chart(bars, min(times), median(times), max(times)) if len(times) > 1 and any(times) else None
