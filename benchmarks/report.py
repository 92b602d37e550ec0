"""Figures, targets and Markdown tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import median, quantiles
from typing import Self


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[str]]

    def __str__(self) -> str:
        heading, *rows = (f"| {' | '.join(row)} |" for row in (self.columns, *self.rows))
        return "\n".join([f"### {self.title}", "", heading, "|---" * len(self.columns) + "|", *rows, ""])


@dataclass(frozen=True)
class Ratio:
    value: float
    low: float
    high: float

    @classmethod
    def of_pairs(cls, ours: Sequence[float], theirs: Sequence[float]) -> Self:
        """Each pair was measured back to back. The spread is all of a few, and the middle half of many."""
        ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
        low, *_, high = quantiles(ratios) if len(ratios) >= 10 else (min(ratios), max(ratios))
        return cls(median(ratios), low, high)

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"

    def at_most(self, limit: float) -> tuple[str, str, str]:
        return str(self), f"at most {limit:g}", verdict(self.value <= limit)

    def at_least(self, limit: float) -> tuple[str, str, str]:
        return str(self), f"at least {limit:g}", verdict(self.value >= limit)


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def p99(samples: Sequence[float]) -> float:
    return sorted(samples)[ceil(len(samples) * 0.99) - 1]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if seconds < 0.001 else 1}f} ms"
