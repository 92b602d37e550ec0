"""Drives one engine through one round, the same way for all.

A cycle: start a run, a step, park on a question, answer it, a second step, a durable end.
"""

import argparse
import asyncio
import gc
import json
import struct
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, dataclass
from pathlib import Path

AT_ONCE = 32
ANSWER = "blue"
_FULL = 2


@dataclass(frozen=True)
class Engine:
    cycle: Callable[[int], Awaitable[float]]
    """One cycle in this lane. Gives the seconds from handing over the answer to the second step's body."""
    completed: Callable[[], Awaitable[int]]
    """How many runs the engine's own store shows as ended well, with the answer."""
    synchronous: int
    """`PRAGMA synchronous`, read from a connection that the engine writes with."""


@dataclass(frozen=True)
class Round:
    cycles_per_second: float
    cpu_per_cycle: float
    commits_per_cycle: float
    resumed_after: list[float]
    """This and the rest are of cycles that ran one at a time."""
    seconds_alone: float
    commits_alone: float


Opener = Callable[[Path], AbstractAsyncContextManager[Engine]]


class Unsound(Exception):
    """What was timed is not what was meant to be, so there is no figure."""


def on_threads(cycle: Callable[[int], float]) -> Callable[[int], Awaitable[float]]:
    threads = ThreadPoolExecutor(AT_ONCE)
    return lambda lane: asyncio.wrap_future(threads.submit(cycle, lane))


async def drive(engine: Engine, folder: Path, seconds: float, answers: int, at_once: int = AT_ONCE) -> Round:
    if engine.synchronous < _FULL:
        raise Unsound(f"commits are not flushed to disk: PRAGMA synchronous is {engine.synchronous}")
    warm_up = await _keep_cycling(engine, at_once, 0)
    commits_at_start = _commits(folder)
    started, cpu_before = time.perf_counter(), time.process_time()
    cycles = await _keep_cycling(engine, at_once, seconds)
    elapsed, cpu = time.perf_counter() - started, time.process_time() - cpu_before
    commits_midway = _commits(folder)
    started = time.perf_counter()
    resumed_after = [await engine.cycle(0) for _ in range(answers)]
    elapsed_alone = time.perf_counter() - started
    if (stored := await engine.completed()) != (counted := warm_up + cycles + answers):
        raise Unsound(f"{counted} cycles were counted, but the store shows {stored} as complete")
    return Round(
        cycles_per_second=cycles / elapsed,
        cpu_per_cycle=cpu / cycles,
        commits_per_cycle=(commits_midway - commits_at_start) / cycles,
        resumed_after=resumed_after,
        seconds_alone=elapsed_alone / max(answers, 1),
        commits_alone=(_commits(folder) - commits_midway) / max(answers, 1),
    )


def _commits(folder: Path) -> int:
    """SQLite counts the commits that wrote anything in the header of its WAL index. Each is one flush."""
    (index,) = folder.rglob("*.db-shm")
    # Closing the file in this process would drop SQLite's locks on it.
    header = subprocess.check_output(["head", "-c", "12", index])
    return int(struct.unpack("=8xI", header)[0])


async def _keep_cycling(engine: Engine, lanes: int, seconds: float) -> int:
    async def fill(lane: int) -> int:
        cycles = 0
        while not cycles or time.perf_counter() < deadline:
            await engine.cycle(lane)
            cycles += 1
        return cycles

    deadline = time.perf_counter() + seconds
    return sum(await asyncio.gather(*map(fill, range(lanes))))


def main(variants: dict[str, Opener]) -> None:
    parser = argparse.ArgumentParser(description="Run one round on a new store, and print it as JSON.")
    parser.add_argument("variant", choices=variants, nargs="?", default=next(iter(variants)))
    parser.add_argument("--seconds", type=float, default=2, help="how long to keep the lanes busy")
    parser.add_argument("--answers", type=int, default=0, help="how many cycles to time one by one")
    parser.add_argument("--at-once", type=int, default=AT_ONCE, choices=range(1, AT_ONCE + 1), metavar="N")
    options = parser.parse_args()
    gc.set_threshold(100_000)  # The `sayso` command does, so every engine gets it.

    async def one_round(folder: Path) -> Round:
        async with variants[options.variant](folder) as engine:
            return await drive(engine, folder, options.seconds, options.answers, options.at_once)

    with tempfile.TemporaryDirectory(prefix="sayso-bench-") as folder:
        print(json.dumps(asdict(asyncio.run(one_round(Path(folder))))))
