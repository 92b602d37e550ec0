"""Cycles per second and the time to resume, beside the peers; and how far each is from the disk's floor."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from benchmarks import floor
from benchmarks.engines.driver import AT_ONCE, Round
from benchmarks.programs import PEERS, output_of
from benchmarks.report import Ratio, Table, ms, p99

_Statistic = Callable[[Sequence[float]], float]


@dataclass
class Contender:
    name: str
    module: str
    variant: str
    answers: int
    """Timed one by one in each round."""
    rounds: list[Round] = field(default_factory=list)

    async def run_round(self, seconds: float, answers: int) -> None:
        python = sys.executable if self.module == "sayso" else PEERS / "python"
        module = f"benchmarks.engines.{self.module}"
        said = await output_of(
            python, "-m", module, self.variant, f"--seconds={seconds}", f"--answers={answers}"
        )
        self.rounds.append(Round(**json.loads(said)))

    def each(self, figure: str) -> list[float]:
        return [getattr(one, figure) for one in self.rounds]

    def typical(self, figure: str) -> float:
        return median(self.each(figure))

    def resumed(self, statistic: _Statistic) -> float:
        return statistic([sample for one in self.rounds for sample in one.resumed_after])

    def resumed_each(self, statistic: _Statistic) -> list[float]:
        return [statistic(one.resumed_after) for one in self.rounds]


async def measure(folder: Path, quick: bool) -> list[Table]:
    everyone = [
        Contender("Sayso", "sayso", "sayso", 100),
        Contender("LangGraph, threads", "langgraph", "sync", 100),
        Contender("LangGraph, asyncio", "langgraph", "async", 100),
        Contender("DBOS, threads, 1 ms polls", "dbos", "sync-1ms", 30),
        Contender("DBOS, threads, 50 ms polls", "dbos", "sync-50ms", 10),
        Contender("DBOS, asyncio, 50 ms polls", "dbos", "async-50ms", 10),
    ]
    for number in range(1 if quick else 5):
        for contender in everyone[:: -1 if number % 2 else 1]:
            await contender.run_round(*((0.5, 10) if quick else (2, contender.answers)))
    sayso, *peers = everyone
    columns = ("Engine", f"Cycles a second, {AT_ONCE} at once", "CPU a cycle", "Answer to resumed", "p99")
    return [
        Table("The cycle", columns, map(_figures, everyone)),
        Table("Against the best peer", ("Measure", "Peer", "Ratio", "Target", ""), _ratios(sayso, peers)),
        floor.table({each.name: each.rounds for each in everyone}, folder),
    ]


def _figures(contender: Contender) -> Sequence[str]:
    rate, cpu = contender.typical("cycles_per_second"), contender.typical("cpu_per_cycle")
    return contender.name, f"{rate:.1f}", ms(cpu), ms(contender.resumed(median)), ms(contender.resumed(p99))


def _ratios(sayso: Contender, peers: list[Contender]) -> Iterator[Sequence[str]]:
    best = max(peers, key=lambda peer: peer.typical("cycles_per_second"))
    ratio = Ratio.of_pairs(sayso.each("cycles_per_second"), best.each("cycles_per_second"))
    yield "Cycles a second", best.name, *ratio.at_least(2.5)
    yield "Answer to resumed, median", *_resuming(sayso, peers, median, 0.8)
    yield "Answer to resumed, p99", *_resuming(sayso, peers, p99, 1)


def _resuming(
    sayso: Contender, peers: list[Contender], statistic: _Statistic, target: float
) -> Sequence[str]:
    best = min(peers, key=lambda peer: peer.resumed(statistic))
    by_round = Ratio.of_pairs(sayso.resumed_each(statistic), best.resumed_each(statistic))
    overall = replace(by_round, value=sayso.resumed(statistic) / best.resumed(statistic))
    return best.name, *overall.at_most(target)
