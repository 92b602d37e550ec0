"""However much a command prints, little of it is held."""

import asyncio
import os
import re
import tracemalloc
from pathlib import Path

import pytest

from gateway.util.errors import SaysoError
from gateway.util.secrets import Secrets
from scheduler.process.shell import Shell

MEGABYTES = 64


async def test_much_output_does_not_grow_the_daemon(tree):
    await tree.start()
    tree.add_job("warm-up")
    await tree.run_is("verified", "warm-up")
    tracemalloc.start()
    try:
        tree.add_job(command=f"yes 'a line of the log' | head -c {MEGABYTES}000000")
        run = await tree.run_is("verified")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "63,967,232 bytes left out" in run.output
    assert peak < MEGABYTES * 10**6 / 4


def conversing(folder, script):
    async def nothing(*_):
        return None

    return Shell(folder, os.environ, nothing, nothing, print, Secrets()).converse(["sh", "-c", script])


async def test_a_backend_that_outruns_its_reader_waits_and_loses_nothing(tmp_path):
    line, count = "x" * 999, 0
    tracemalloc.start()
    try:
        async with conversing(tmp_path, f"yes {line} | head -n 16000") as dialogue:
            async for each in dialogue.lines():
                count += each == line
                await asyncio.sleep(0)  # as when it records the line
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 16_000
    assert peak < 4 * 10**6


async def test_an_endless_line_from_a_backend_is_refused(tmp_path):
    async with conversing(tmp_path, "cat /dev/zero") as dialogue:
        with pytest.raises(SaysoError, match="a line of over 64 MiB"):
            await anext(dialogue.lines())


@pytest.mark.thorough
@pytest.mark.one_machine
@pytest.mark.parametrize("around", ["{}", 'sayso step print -- sh -c "{}"'], ids=["command", "step"])
async def test_a_gigabyte_of_output_leaves_a_real_daemon_its_size(real_tree, sayso, cli, around):
    daemon = await sayso.serve()

    def peak_megabytes():
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1])
            / 1024
        )

    real_tree.add_job("warm-up")
    await real_tree.run_is("verified", "warm-up")
    before = peak_megabytes()
    real_tree.add_job(command=around.format("yes 'a line of the log' | head -c 1000000000"))
    run = await real_tree.run_is("verified")
    assert "999,967,232 bytes left out" in run.output
    assert peak_megabytes() - before < 50
    log = cli("runs", "logs", run.id).out
    assert "characters left out" in log and 10**6 <= len(log) < 2 * 10**6
