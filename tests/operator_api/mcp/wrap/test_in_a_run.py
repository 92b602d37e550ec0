"""With a run's token. A script stands in for the agent's program, and lends the token."""

import json
from contextlib import asynccontextmanager

import pytest

from tests.operator_api.mcp.test_in_a_run import LEND_TOKEN
from tests.operator_api.mcp.wrap.hosts import PLAIN, bare_host, calls, words
from tests.support.waiting import until

pytestmark = pytest.mark.thorough


@pytest.fixture
async def turn(tree):
    tree.configure('[policies.bens]\napprovers = ["ben"]')
    tree.add_job(command=LEND_TOKEN)
    await tree.start()

    @asynccontextmanager
    async def one_turn(**options):
        (token,) = await until(lambda: tree.lines("token"), "the run's token")
        async with bare_host(tree.url, token, tree.path, **options) as host:
            yield host
        (tree.path / "token").unlink()
        (tree.path / "end").touch()

    return one_turn


@pytest.mark.parametrize("repeated", [7, 8], ids=["as it was", "as it was edited"])
async def test_the_run_parks_and_after_the_yes_one_repeat_is_forwarded(tree, turn, repeated):
    async with turn() as host:
        assert "End your turn" in await host.is_stopped("close", ticket=7)
        await host.is_stopped("close", ticket=7)
    ask = await tree.pending_ask()
    tree.respond(ask, decision="approve", arguments={"ticket": 8})
    async with turn() as host:
        assert "ana edited" in words(await host.runs("close", ticket=repeated))
        for ticket in (7, 8):
            await host.is_stopped("close", ticket=ticket)
    await tree.run_is("waiting_answer")
    assert (ask.run_id, calls(tree)) == (tree.run().id, [("close", {"ticket": 8})])


async def test_a_yes_within_the_wait_needs_no_parking(tree, turn):
    async with turn(wait=30, policy="bens") as host:
        call = host.start_call("purge")
        (ask,) = await until(tree.asks)
        tree.respond(ask, by="ben", decision="approve")
        assert "isError" not in await host.result(call)
    await tree.run_is("verified")
    assert ask.approvers == ["ben"]


async def test_a_yes_that_no_longer_holds_when_the_run_resumes_is_asked_again(tree, turn):
    async with turn() as host:
        await host.is_stopped("purge")
    ask = await tree.pending_ask()
    await tree.stop()
    tree.respond(ask, decision="approve")
    tree.configure('[policies.default]\napprovers = ["ben"]')
    await tree.start()
    async with turn() as host:
        await host.is_stopped("purge")
    tree.respond(await tree.pending_ask(), by="ben", decision="reject", comment="No")
    async with turn() as host:
        assert "rejected by ben: No" in await host.is_stopped("purge")
    assert (calls(tree), len(tree.asks())) == ([], 2)


async def test_a_grant_covers_the_same_call_of_the_same_server_only(tree, turn):
    async with turn() as host:
        await host.is_stopped("close", ticket=7)
    ask = await tree.pending_ask()
    assert list(ask.grants) == ["job"]
    tree.respond(ask, decision="approve", grant="job")
    async with turn() as host:
        for _ in range(3):
            await host.runs("close", ticket=7)
        await host.is_stopped("close", ticket=8)
        token = tree.lines("token")[0]
        for other in ({"command": [*PLAIN, "--other"]}, {"policy": "bens"}):
            async with bare_host(tree.url, token, tree.path, **other) as another:
                await another.is_stopped("close", ticket=7)
    assert (len(calls(tree)), tree.event_types("grant.used")) == (3, ["grant.used"] * 2)
    assert [each.text for each in tree.entries("job", "permission")] == ["allowed by a grant from ana"] * 2


async def test_a_step_that_met_an_open_ask_runs_again_and_a_finished_one_does_not(tree):
    (tree.path / "host.py").write_text(HOST % json.dumps(PLAIN))
    tree.add_job(
        command="; ".join(f"sayso step t{each} -- {PLAIN[0]} host.py {each} || exit" for each in (1, 2))
    )
    await tree.start()
    for _ in (1, 2):
        tree.respond(await tree.pending_ask(), decision="approve")
    await tree.run_is("verified")
    assert calls(tree) == [("close", {"ticket": 1}), ("close", {"ticket": 2})]


HOST = """
import json, sys
from subprocess import PIPE, Popen

params = {"name": "close", "arguments": {"ticket": int(sys.argv[1])}}
with Popen(["sayso", "mcp", "wrap", "--wait", "0", "--", *%s], stdin=PIPE, stdout=PIPE, text=True) as wrapper:
    print(json.dumps({"id": 1, "method": "tools/call", "params": params}), file=wrapper.stdin, flush=True)
    print(wrapper.stdout.readline())
"""
