"""What a script pays for ten times the asks, when it waits in place."""

import json
from pathlib import Path
from statistics import median

import psutil
from aiohttp import ClientSession

from benchmarks.engines.driver import Unsound
from benchmarks.programs import daemon
from benchmarks.report import Ratio, Table, ms
from benchmarks.stores import add_job, admin_headers, open_app

_SCRIPT = 'set -e; for host in $(seq {asks}); do sayso step "deploy-$host" --approve --wait -- true; done'


async def measure(folder: Path, quick: bool) -> list[Table]:
    few, rounds = (2, 1) if quick else (10, 3)
    costs: dict[int, list[float]] = {few: [], few * 10: []}
    with open_app(folder) as app:
        for asks in (1, *costs):
            app.store.write_now(add_job, app, f"asks-{asks}", command=_SCRIPT.format(asks=asks), retries=0)
        headers = admin_headers(app)
    async with (
        daemon(folder) as sayso,
        ClientSession(sayso.url, headers=headers, raise_for_status=True) as http,
    ):
        await _run(http, 1)  # Statements are compiled at their first use.
        for _ in range(rounds):
            for asks, seconds in costs.items():
                before = _cpu_seconds(sayso.pid)
                await _run(http, asks)
                seconds.append(_cpu_seconds(sayso.pid) - before)
    short, long = costs.values()
    rows = [
        (f"{few} asks", ms(median(short)), "", "", ""),
        (f"{few * 10} asks", ms(median(long)), *Ratio.of_pairs(long, short).at_most(13)),
    ]
    return [Table("A script that asks often", ("Script", "CPU time", "Ratio", "Target", ""), rows)]


async def _run(http: ClientSession, asks: int) -> None:
    async with http.get("/v1/events", headers={"Accept": "text/event-stream"}) as stream:
        await http.post(f"/v1/jobs/asks-{asks}/run", json={})
        answered, kind = 0, b""
        async for line in stream.content:
            field, _, value = line.strip().partition(b": ")
            kind = value if field == b"event" else kind
            if field != b"data":
                continue
            if kind == b"run.waiting_answer":
                (ask,) = (await (await http.get("/v1/asks?status=pending")).json())["items"]
                await http.post(f"/v1/asks/{ask['id']}/answer", json={"decision": "approve"})
                answered += 1
            elif kind == b"run.verified" and answered == asks:
                return
            elif kind in (b"run.verified", b"run.failed"):
                raise Unsound(f"the run ended after {answered} of {asks} asks: {json.loads(value)}")
    raise Unsound("the event stream ended before the run")


def _cpu_seconds(pid: int) -> float:
    """With those of its children that have ended."""
    times = psutil.Process(pid).cpu_times()
    return float(times.user + times.system + times.children_user + times.children_system)
