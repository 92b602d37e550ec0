"""The cycle on LangGraph, with its SQLite saver and each checkpoint written before the next node."""

import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from itertools import count
from pathlib import Path
from typing import Any, TypedDict

import aiosqlite
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from benchmarks.engines.driver import ANSWER, Engine, Unsound, main, on_threads


class State(TypedDict, total=False):
    answer: str
    resumed_at: float


def before(state: State) -> State:
    return {}


def question(state: State) -> State:
    return {"answer": interrupt("Which colour?")}


def after(state: State) -> State:
    return {"resumed_at": time.perf_counter()}


@asynccontextmanager
async def synchronous(folder: Path) -> AsyncIterator[Engine]:
    def cycle(lane: int) -> float:
        thread = next(threads)
        _require_parked(graph.invoke({}, thread, durability="sync"))
        answered_at = time.perf_counter()
        return (
            float(graph.invoke(Command(resume=ANSWER), thread, durability="sync")["resumed_at"]) - answered_at
        )

    async def completed() -> int:
        return _completed(path)

    path, threads = folder / "langgraph.db", _threads()
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        saver = SqliteSaver(connection)
        saver.setup()
        graph = _graph(saver, before, question, after)
        yield Engine(on_threads(cycle), completed, connection.execute("PRAGMA synchronous").fetchone()[0])


@asynccontextmanager
async def asynchronous(folder: Path) -> AsyncIterator[Engine]:
    async def cycle(lane: int) -> float:
        thread = next(threads)
        _require_parked(await graph.ainvoke({}, thread, durability="sync"))
        answered_at = time.perf_counter()
        state = await graph.ainvoke(Command(resume=ANSWER), thread, durability="sync")
        return float(state["resumed_at"]) - answered_at

    async def completed() -> int:
        return _completed(path)

    path, threads = folder / "langgraph.db", _threads()
    async with aiosqlite.connect(path) as connection:
        saver = AsyncSqliteSaver(connection)
        await saver.setup()
        graph = _graph(saver, *map(_as_coroutine, (before, question, after)))
        ((level,),) = await connection.execute_fetchall("PRAGMA synchronous")
        yield Engine(cycle, completed, level)


def _as_coroutine(node: Any) -> Any:
    """A plain function would cost the asynchronous graph a trip to a thread."""

    async def run(state: State) -> Any:
        return node(state)

    return run


def _graph(saver: Any, *nodes: Any) -> Any:
    builder = StateGraph(State).add_sequence(list(zip(("before", "question", "after"), nodes, strict=True)))
    return builder.add_edge(START, "before").compile(checkpointer=saver)


def _thread(number: int) -> dict[str, Any]:
    return {"configurable": {"thread_id": str(number)}}


def _threads() -> Iterator[dict[str, Any]]:
    return map(_thread, count())


def _require_parked(state: dict[str, Any]) -> None:
    if "__interrupt__" not in state:
        raise Unsound("the graph did not stop at its question")


def _completed(path: Path) -> int:
    with closing(sqlite3.connect(path)) as connection:
        saver = SqliteSaver(connection)
        numbers = connection.execute("SELECT DISTINCT thread_id FROM checkpoints").fetchall()
        states = [saver.get(_thread(number))["channel_values"] for (number,) in numbers]
    return sum(state.get("answer") == ANSWER and "resumed_at" in state for state in states)


if __name__ == "__main__":
    main({"sync": synchronous, "async": asynchronous})
