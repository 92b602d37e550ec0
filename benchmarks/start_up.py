"""The commands that run at every step, and those that people type, from spawn to exit, beside replio's."""

import json
import time
from pathlib import Path
from statistics import median

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from benchmarks.engines.driver import Unsound
from benchmarks.programs import PEERS, SAYSO, output_of
from benchmarks.report import Ratio, Table, ms
from benchmarks.stores import add_job, open_app

_PEER = "replio jobs list"
_COMMANDS: dict[str, list[str | Path]] = {
    _PEER: [PEERS / "replio", "jobs", "list"],
    "sayso ask": [SAYSO, "ask", "--approval", "Deploy?", "--timeout", "1h"],
    "sayso step": [SAYSO, "step", "build", "--", "true"],
    "sayso hook": [SAYSO, "hook", "claude-code"],
}
_TYPED = {"--help": 2.5, "jobs list": 3.5}  # Each with its target.
_TOOL_CALL = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {}}).encode()
# By the end of the path. They come at once, so that only the command is timed.
_REPLIES = {
    "asks": {"status": "approved", "answer": None, "defaulted": False},
    "begin": {"action": "run"},
    "finish": {"action": "done"},
    "claude-code": {"decision": "allow"},
}


async def measure(folder: Path, quick: bool) -> list[Table]:
    return [await _in_a_run(folder, quick), await _typed(folder, quick)]


async def _typed(folder: Path, quick: bool) -> Table:
    async def seconds(program: Path, words: str) -> float:
        started = time.perf_counter()
        await output_of(program, *words.split(), cwd=folder, HOME=str(folder))
        return time.perf_counter() - started

    with open_app(folder) as app:
        app.store.write_now(add_job, app, "nightly", command="true")
    rows = []
    for words, limit in _TYPED.items():
        pairs = [
            (await seconds(SAYSO, words), await seconds(PEERS / "replio", words))
            for _ in range(4 if quick else 31)
        ]
        ours, theirs = zip(*pairs[1:], strict=True)
        ratio = Ratio.of_pairs(ours, theirs)
        rows.append((f"`{words}`", ms(median(ours)), ms(median(theirs)), *ratio.at_most(limit)))
    return Table("Commands that people type", ("Command", "Sayso", "replio", "Ratio", "Target", ""), rows)


async def _in_a_run(folder: Path, quick: bool) -> Table:
    async def reply(request: web.BaseRequest) -> web.Response:
        heard.append(request.url.name)
        return web.json_response(_REPLIES[request.url.name])

    heard: list[str] = []
    samples: dict[str, list[float]] = {name: [] for name in _COMMANDS}
    async with RawTestServer(reply) as server:
        in_a_run = {"SAYSO_URL": str(server.make_url("")), "SAYSO_TOKEN": "token", "SAYSO_RUN_ID": "run_1"}
        for _ in range(6 if quick else 31):
            for name, command in _COMMANDS.items():
                heard.clear()
                started = time.perf_counter()
                await output_of(*command, cwd=folder, stdin=_TOOL_CALL, HOME=str(folder), **in_a_run)
                samples[name].append(time.perf_counter() - started)
                if name != _PEER and not heard:
                    raise Unsound(f"`{name}` made no request")
    warm = {name: times[1:] for name, times in samples.items()}
    theirs = warm.pop(_PEER)
    rows = [
        (f"`{name}`", ms(median(ours)), *Ratio.of_pairs(ours, theirs).at_most(1))
        for name, ours in warm.items()
    ]
    peer = (f"`{_PEER}`", ms(median(theirs)), "", "", "")
    return Table("Start-up", ("Command", "Median", "Ratio", "Target", ""), [peer, *rows])
