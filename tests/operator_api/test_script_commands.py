"""`sayso ask` and `sayso step` outside a run."""

import signal

import pytest

from gateway.people import OPERATOR
from tests.fakes.server import LoopbackServer


@pytest.fixture
async def access(tree):
    await tree.start()
    return {"SAYSO_URL": tree.url, "SAYSO_TOKEN": tree.token("ask")}


@pytest.mark.parametrize(
    ("flags", "close", "status", "printed"),
    [
        ((), lambda tree, ask: tree.respond(ask, text="two\nlines"), 0, "two\nlines\n"),
        (("--approval",), lambda tree, ask: tree.respond(ask, decision="approve"), 0, "approved\n"),
        (("--approval",), lambda tree, ask: tree.respond(ask, decision="reject"), 1, "rejected\n"),
        (("--timeout", "1h"), lambda tree, ask: tree.advance(3600), 3, ""),
        ((), lambda tree, ask: tree.write(tree.app.asks.cancel, ask.id, OPERATOR), 3, ""),
    ],
)
async def test_ask_waits_and_its_status_tells_the_outcome(tree, sayso, access, flags, close, status, printed):
    asking = await sayso.start("ask", "Well?", *flags, **access)
    close(tree, await tree.pending_ask())
    result = await asking.result()
    assert (result.status, result.out) == (status, printed)


async def test_ask_waits_through_a_restart(tree, sayso):
    async with LoopbackServer() as reserved:
        await reserved.stop()
        tree.configure(listen=f"127.0.0.1:{reserved.port}")
        await tree.start()
        asking = await sayso.start("ask", "Well?", SAYSO_URL=tree.url, SAYSO_TOKEN=tree.token("ask"))
        await asking.says("Waiting for an answer")
        await tree.stop()
        await asking.says("still waiting")
        await tree.start()
        tree.respond(await tree.pending_ask(), text="fine")
        assert (await asking.result()).out == "fine\n"


async def test_an_ask_that_is_interrupted_is_withdrawn(tree, sayso, access):
    asking = await sayso.start("ask", "Well?", **access)
    await asking.says("Waiting for an answer")
    assert ((await asking.signal(signal.SIGTERM)).status, tree.asks()[0].status) == (130, "cancelled")


async def test_trouble_is_never_mistaken_for_a_persons_no(sayso, access):
    assert (await sayso.run("ask", "Well?", **access | {"SAYSO_TOKEN": "wrong"})).status == 2
    async with LoopbackServer() as reserved:
        await reserved.stop()
        result = await sayso.run("ask", "Well?", **access | {"SAYSO_URL": reserved.url})
    assert (result.status, "cannot reach Sayso" in result.err) == (4, True)


async def test_outside_a_run_a_step_is_just_its_command(sayso):
    result = await sayso.run(
        "step", "a", "--", "sh", "-c", 'echo "$@"; sleep 5 & exit 7', "sh", "--help", "--"
    )
    assert (result.status, result.out) == (7, "--help --\n")
    assert (await sayso.run("step", "a", "--", "no-such-program")).status == 127
