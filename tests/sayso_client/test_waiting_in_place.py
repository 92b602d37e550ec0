"""`wait=True`: a Python job stays alive, and goes on from its call."""

import pytest

from tests.sayso_client.deciding import answer, decide
from tests.support.waiting import until

pytestmark = pytest.mark.thorough


async def test_asks_and_gated_calls_go_on_in_one_process_with_their_edits(tree, job):
    await job("""
        @sayso.gated(wait=True)
        def restart(host):
            effect(host)

        effect("start")
        effect(sayso.ask("Colour?", wait=True))
        effect(sayso.approve("Scale?", arguments={"to": 1}, wait=True).arguments["to"])
        restart("a")
    """)
    await answer(tree, "teal")
    await decide(tree, arguments={"to": 2})
    await decide(tree, arguments={"host": "b"})
    await tree.run_is("verified")
    assert tree.lines("effects") == ["start", "teal", "2", "b"]


async def test_parallel_calls_ask_in_turn_and_keep_their_own_yes(tree, job):
    await job("""
        @sayso.gated(wait=True)
        async def gate(host):
            effect(host)

        @sayso.step
        async def restart(host):
            try:
                await gate(host)
            except sayso.Rejected:
                pass

        async def main():
            await asyncio.gather(*map(restart, "abc"))

        effect("start")
        asyncio.run(main())
    """)
    asks = [await decide(tree, decision) for decision in ("approve", "reject", "approve")]
    await tree.run_is("verified")
    assert sorted(tree.lines("effects")) == sorted(["start", *(ask.arguments["host"] for ask in asks[::2])])


async def test_a_wait_that_is_cancelled_parks_the_run(tree, job):
    await job("""
        async def main():
            asking = asyncio.create_task(sayso.AsyncClient().ask("Colour?", wait=True))
            while not (asking.done() or os.path.exists("cancel")):
                await asyncio.sleep(0.01)
            if not asking.done():
                os.remove("cancel")
                asking.cancel()
            effect(*await asyncio.gather(asking, return_exceptions=True))

        effect("start")
        asyncio.run(main())
    """)
    await tree.pending_ask()
    (tree.path / "cancel").touch()
    await until(lambda: "run.running" in tree.event_types("run.")[2:], "the wait to end")
    await answer(tree, "teal")
    await tree.run_is("verified")
    assert tree.lines("effects") == ["start", "start", "teal"]
