"""A replay does not count against the timeout, but cannot escape it."""

import pytest

from tests.sayso_client.deciding import answer

pytestmark = pytest.mark.thorough

SLOW_START = "sleep 2; sayso ask One? && sayso ask Two?"


@pytest.mark.parametrize("script", [SLOW_START, f"sayso step outer -- sh -c '{SLOW_START}'"])
async def test_what_is_done_again_is_not_counted_again(running, script):
    running.add_job(command=script, timeout=5, retries=0)
    await answer(running, "1")
    await answer(running, "2")
    assert 2 < (await running.run_is("verified")).history[0].worked < 5


async def test_a_script_that_hangs_in_its_replay_times_out(running):
    script = "[ -e hang ] && while sayso step a -- true; do :; done; sayso step a -- true; sayso ask One?"
    running.add_job(command=script, timeout=3, retries=0)
    await running.pending_ask()
    (running.path / "hang").touch()
    await answer(running, "1")
    assert "timed out after 3s" in (await running.run_is("failed")).reason
