"""The benchmarks still run, and refuse to give a figure for work that was not done."""

from dataclasses import replace

import pytest

from benchmarks import retention
from benchmarks.engines import sayso
from benchmarks.engines.driver import Unsound, drive


async def test_cycles_complete_and_only_those_count(tmp_path):
    async def pretend(lane):
        return 0.0

    async with sayso.opened(tmp_path) as engine:
        result = await drive(engine, tmp_path, seconds=0, answers=2, at_once=3)
        assert len(result.resumed_after) == 2
        assert result.commits_alone >= 4
        assert await engine.completed() == 8

        with pytest.raises(Unsound, match="2 cycles were counted, but the store shows 8"):
            await drive(replace(engine, cycle=pretend), tmp_path, seconds=0, answers=0, at_once=1)
        with pytest.raises(Unsound, match="not flushed"):
            await drive(replace(engine, synchronous=1), tmp_path, seconds=0, answers=0)


@pytest.mark.thorough
async def test_a_pruned_run_leaves_at_most_4_kb(tmp_path):
    assert 0 < await retention.bytes_left_by_a_run(tmp_path / "site", "[scheduler]\nkeep_runs = 1", 3) <= 4096
