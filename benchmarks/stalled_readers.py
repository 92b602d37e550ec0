"""What readers of the event stream cost `sayso serve` when they stop reading, against having none."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

import psutil
from aiohttp import ClientResponse, ClientSession

from benchmarks.engines.driver import Unsound
from benchmarks.programs import daemon
from benchmarks.report import Table, verdict
from benchmarks.stores import admin_headers, open_app

_READERS = 20
_LARGE_ASK = {"kind": "approval", "title": "Apply this plan?", "body": "x" * 190_000}
_TARGET_MIB = 50


async def measure(folder: Path, quick: bool) -> list[Table]:
    asks = 30 if quick else 150
    without, stalled = [await _peak(folder / str(readers), readers, asks) for readers in (0, _READERS)]
    more = stalled - without
    figures = (f"{without:.0f} MiB", f"{stalled:.0f} MiB", f"{more:+.0f} MiB")
    row = (f"{asks} asks of 190 KB", *figures, f"at most +{_TARGET_MIB} MiB", verdict(more <= _TARGET_MIB))
    return [Table("Stalled readers", ("Peak memory", "None", str(_READERS), "Compared", "Target", ""), [row])]


async def _peak(folder: Path, readers: int, asks: int) -> float:
    """Half of the readers stall as the asks arrive. The rest come late, and stall on all there are."""
    with open_app(folder) as app:
        headers = admin_headers(app)
    async with (
        daemon(folder) as sayso,
        ClientSession(sayso.url, headers=headers, raise_for_status=True) as http,
        AsyncExitStack() as streams,
    ):

        async def connect() -> list[ClientResponse]:
            each = range(readers // 2)
            return [await streams.enter_async_context(http.get("/v1/events?after=0")) for _ in each]

        def resident() -> float:
            return psutil.Process(sayso.pid).memory_info().rss / 2**20

        stalled, samples = await connect(), []
        for _ in range(asks):
            await (await http.post("/v1/asks", json=_LARGE_ASK)).read()
            samples.append(resident())
        stalled += await connect()
        for stream in stalled:
            await _catch_up(stream, asks)
            samples.append(resident())
        return max(samples)


async def _catch_up(stream: ClientResponse, asks: int) -> None:
    try:
        async with asyncio.timeout(120):
            while asks and (line := await stream.content.readline(max_line_length=2**20)):
                asks -= line == b"event: ask.created\n"
    except TimeoutError:
        pass
    if asks:
        raise Unsound(f"a reader that woke up missed {asks} asks")
