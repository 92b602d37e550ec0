"""Jobs and messages through MCP."""

import pytest

from tests.operator_api.mcp.agent import connected
from tests.support.worktree import ANA, BEN, telegram_table


@pytest.mark.parametrize("scope", ["agent", "admin"])
@pytest.mark.thorough
async def test_a_job_runs_only_as_a_person_has_approved_it(tree, scope):
    await tree.start()
    async with connected(tree.url, tree.token(scope, "ana")) as agent:
        assert (await agent("create_job", name="job", command="echo one"))["status"] == "proposed"
        assert "update_job" in await agent.error("create_job", name="job", command="echo one")
        tree.respond(await tree.pending_ask(), decision="reject", comment="Say two")
        proposal = (await agent("get_job", name="job"))["proposal"]
        assert proposal == {"status": "rejected", "decided_by": ["ana"], "comment": "Say two"}

        for _ in range(2):
            await agent("update_job", name="job", command="echo two")
        assert (len(tree.asks()), tree.runs()) == (2, [])
        ask = await tree.pending_ask()
        assert "echo two" in ask.body
        tree.respond(ask, decision="approve")
        await tree.run_is("verified")
        (run,) = (await agent("get_job", name="job"))["runs"]
        assert (await agent("get_run", id=run["id"]))["output"] == "two\n"

        assert (await agent("update_job", name="job", interval="1h"))["status"] == "proposed"
        assert [job["name"] for job in (await agent("list_jobs"))["items"]] == ["job"]
        cancelled = await agent("cancel_job", name="job")
    assert (cancelled["enabled"], cancelled["proposal"]["status"], len(tree.runs())) == (
        False,
        "cancelled",
        1,
    )


async def test_a_job_for_a_backend_shows_its_approvers_where_it_will_run(tree):
    (tree.path / "site").mkdir()
    await tree.start()
    async with connected(tree.url, tree.token("agent")) as agent:
        await agent(
            "create_job", name="job", prompt="Tidy", backend="codex", path="site", continuity="resume"
        )
    assert "Backend: codex\nFolder: site\nContinuity: resume" in (await tree.pending_ask()).body


@pytest.mark.thorough
async def test_a_job_can_name_files_for_each_runs_yes_to_cover(tree):
    await tree.start()
    async with connected(tree.url, tree.token("agent")) as agent:
        await agent("create_job", name="job", command="true", require_approval=True, covers=["lib"])
        assert "Covers: lib" in (await tree.pending_ask()).body
        await agent("update_job", name="job", covers=["src"])
    assert tree.job().covers == ["src"]


@pytest.mark.thorough
async def test_cancelling_a_job_ends_its_run(tree):
    await tree.start()
    async with connected(tree.url, tree.token("agent")) as agent:
        await agent("create_job", name="job", command="sleep 60")
        tree.respond(await tree.pending_ask(), decision="approve")
        await tree.run_is("running")
        job = await agent("cancel_job", name="job")
    assert job["runs"][0]["status"] == "cancelled"
    assert job["effects"] == [f"The run under way is cancelled ({tree.run().id})."]


@pytest.mark.thorough
async def test_messages_reach_people_and_say_who_sent_them(tree, telegram):
    tree.configure(telegram_table(telegram))
    await tree.start()
    async with connected(tree.url, tree.token("agent", "ana", name="claude")) as agent:
        assert (await agent("notify", text="Built <b>all</b>"))["to"] == ["ana via telegram"]
        await telegram.message("From token claude", ANA)
        await telegram.message("Built <b>all</b>", ANA)
        assert "the config names ana, ben" in await agent.error("notify", text="Hi", person="cy")

        await agent("schedule_message", text="Check CI", person="Ben", at="in 10m")
        weekly = await agent("schedule_message", text="Review", cron="@weekly")
        await agent("cancel_scheduled_message", id=weekly["id"])
        tree.advance(600)
        await telegram.message("Reminder from token claude", BEN)
        listed = (await agent("list_scheduled_messages"))["items"]
        assert [(each["person"], each["status"]) for each in listed] == [
            ("ana", "cancelled"),
            ("ben", "sent"),
        ]
    async with connected(tree.url, tree.token("agent")) as nobodys:
        assert (await nobodys("notify", text="Hi"))["to"] == ["ana via telegram", "ben via telegram"]
        assert (await nobodys("list_scheduled_messages"))["items"] == []
        assert "no reminder" in await nobodys.error("cancel_scheduled_message", id=weekly["id"])


@pytest.mark.parametrize("scope", ["trigger", "admin"])
@pytest.mark.thorough
async def test_a_job_with_parameters_is_proposed_and_then_started_without_a_yes(tree, scope):
    await tree.start()
    async with connected(tree.url, tree.token("agent")) as agent:
        fields = {"manual": True, "params": {"version": {}}, "require_approval": True}
        await agent("create_job", name="job", command="true", **fields)
        tree.respond(await tree.pending_ask(), decision="approve")
        assert "trigger" in await agent.error("start_job", name="job", params={"version": "2"})
    token = tree.token(scope, "ana", jobs=["job"] if scope == "trigger" else [])
    async with connected(tree.url, token) as agent:
        assert "version is required" in await agent.error("start_job", name="job")
        first, again = [await agent("start_job", name="job", params={"version": "2"}, key="é") for _ in "ab"]
        assert first == again == await agent("get_run", id=first["id"])
    assert (first["status"], first["params"]) == ("waiting_approval", {"version": "2"})
