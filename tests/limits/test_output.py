"""However much a command prints, little of it is held."""

import tracemalloc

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
