"""Which calls the real Claude Code may make, as a job."""

import json
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from gateway.model.asks import THE_AGENT
from scheduler.replay import calls
from tests.fakes.streaming import use
from tests.scheduler.runners.backends.claude_jobs import DEPLOY, add_job, question, user_settings
from tests.support.worktree import person

pytestmark = pytest.mark.agent_programs

MCP_SERVER = Path(__file__).parents[3] / "fakes/mcp_server.py"


async def test_a_parked_call_survives_a_kill_and_runs_exactly_once(real_tree, sayso, claude):
    tree = real_tree
    claude.will(DEPLOY, "Deployed.")
    add_job(tree)
    daemon = await sayso.serve()
    ask = await tree.pending_ask()
    assert (ask.title, ask.body) == ("Run this command?", "echo once >> deployed")
    assert psutil.Process(daemon.process.pid).children() == []
    assert claude.heard("Nobody is at the terminal")

    await daemon.signal(signal.SIGKILL)
    await sayso.serve()
    assert tree.lines("deployed") == []
    await sayso.ok("asks", "approve", ask.id, "--as", "ana")

    run = await tree.run_is("verified")
    assert (run.output, tree.lines("deployed"), len(claude.requests)) == ("Deployed.", ["once"], 2)
    assert [(step.command, step.exit_status) for step in run.steps] == [("echo once >> deployed", 0)]
    assert dict(run.usage) == {"requests": 2, "input_tokens": 20, "output_tokens": 10}
    kinds = [entry.kind for entry in tree.entries()]
    assert kinds == ["user", "tool_call", "permission", "tool_result", "text"]
    about_it = tree.entries("job", "tool_call", "permission", "tool_result")
    assert {(each.detail["tool"], each.detail["call"]) for each in about_it} == {
        ("Bash", tree.read(calls.of_asks, run.id)[ask.id])
    }


async def test_a_refused_call_is_told_from_one_that_failed(tree, claude):
    claude.will(DEPLOY, use("Bash", command="exit 3"), DEPLOY, "Done.")
    add_job(tree)
    await tree.start()
    for decision in ("reject", "approve", "approve"):
        tree.respond(await tree.pending_ask(), decision=decision)
    await tree.run_is("verified")
    assert [each.detail["ending"] for each in tree.entries("job", "tool_result")] == [
        "not_run",
        "failed",
        "done",
    ]


async def test_a_comment_goes_to_the_owner_and_the_model_hears_it_on_resuming(tree, claude):
    claude.will(DEPLOY, DEPLOY, use("AskUserQuestion", questions=[question("Day?", "Mon", "Tue")]), "Done.")
    add_job(tree, owner="ben")
    await tree.start()
    responses = [{"decision": "reject"}, {"decision": "approve"}, {"text": "Mon"}]
    for number, response in enumerate(responses):
        ask = tree.write(
            tree.app.asks.comment, (await tree.pending_ask()).id, person("ana"), f"why {number}?"
        )
        assert (ask.task, ask.owner, THE_AGENT in ask.comments[0].passed_to) == ("Deploy.", "ben", False)
        tree.respond(ask, **response)
    await tree.run_is("verified")
    assert [claude.heard(f"ana wrote:\n> why {number}?") for number in range(3)] == [True] * 3


async def test_the_model_hears_of_a_rejection_and_of_an_edit(tree, claude):
    claude.will(DEPLOY, DEPLOY, "Done.")
    add_job(tree)
    await tree.start()
    tree.respond(await tree.pending_ask(), decision="reject", comment="not on a Friday")
    tree.respond(
        await tree.pending_ask(), decision="approve", arguments={"command": "echo edited >> deployed"}
    )

    await tree.run_is("verified")
    assert tree.lines("deployed") == ["edited"]
    assert "rejected by ana via cli: not on a Friday" in claude.results()[0]
    assert claude.heard("ana edited this call")


async def test_questions_park_the_run_and_calls_behind_them_do_not_go_first(tree, claude):
    questions = [question("Which region?", "eu", "us"), question("When?", "now", "later")]
    claude.will([use("AskUserQuestion", questions=questions), DEPLOY], "Asked.")
    add_job(tree, tool_permissions={"bash": "allow"})
    await tree.start()
    await tree.run_is("waiting_answer")
    region, when = tree.asks("pending")
    assert (region.title, region.options) == ("Which region?", ["eu", "us"])
    tree.respond(region, text="eu")
    tree.respond(when, text="after lunch")

    await tree.run_is("verified")
    assert tree.lines("deployed") == []
    assert claude.heard('"Which region?"="eu"') and claude.heard('"When?"="after lunch"')
    assert "skipped" in claude.results()[0]


async def test_the_jobs_permissions_outrank_the_users_settings(tree, claude, home):
    user_settings(home, {"permissions": {"allow": ["Bash", "Read", "Write"]}, "disableAllHooks": True})
    secret, outside = tree.config_path, home / "elsewhere"
    outside.write_text("far away")
    claude.will(
        DEPLOY,
        use("Write", file_path=str(tree.path / "note"), content="written"),
        use("Read", file_path=str(secret)),
        use("Grep", pattern="telegram", output_mode="content"),
        use("Read", file_path=str(outside)),
        "Done.",
    )
    add_job(tree, tool_permissions={"bash": "deny", "edit": "allow"}, tools_deny=["fetch_url", "websearch"])
    await tree.start()
    ask = await tree.pending_ask()
    assert ask.title == "Read this? It is outside the job's folder."
    tree.respond(ask, decision="approve")

    await tree.run_is("verified")
    assert (tree.lines("deployed"), tree.lines("note")) == ([], ["written"])
    assert not {"Bash", "WebFetch", "WebSearch"} & set(claude.tools_offered())
    assert not claude.heard("1001\n") and not claude.heard("telegram = ")
    assert "far away" in claude.results()[-1]


async def test_an_edit_is_shown_as_a_diff_and_one_that_could_run_commands_always_asks(tree, claude):
    hook = tree.path / ".git/hooks/pre-commit"
    hook.parent.mkdir(parents=True)
    hook.write_text("one\ntwo\n")
    edit = use("Edit", file_path=str(hook), old_string="two", new_string="three")
    claude.will(use("Read", file_path=str(hook)), edit, "Done.")
    add_job(tree, tool_permissions={"edit": "allow"})
    await tree.start()
    ask = await tree.pending_ask()
    assert ask.title == "Change this file? It can make commands run."
    assert ask.body.endswith("-two\n+three")
    tree.respond(ask, decision="approve")

    await tree.run_is("verified")
    assert hook.read_text() == "one\nthree\n", claude.results()


async def test_a_grant_covers_later_calls_and_a_sub_agent_cannot_get_past_the_gate(tree, claude):
    delegate = use("Agent", description="Deploy", prompt="Deploy it.", subagent_type="general-purpose")
    claude.will(delegate, DEPLOY, "I may not.", DEPLOY, delegate, DEPLOY, "Did it.", "Done.")
    add_job(tree)
    await tree.start()
    ask = await tree.pending_ask()
    assert claude.heard("a sub-agent cannot wait", request=2) and tree.lines("deployed") == []
    tree.respond(ask, decision="approve", grant="run")

    run = await tree.run_is("verified")
    assert (run.output, tree.lines("deployed"), len(tree.asks())) == ("Done.", ["once", "once"], 1)


async def test_a_tool_of_an_mcp_server_is_deferred_too(tree, claude, home):
    server = {"command": sys.executable, "args": [str(MCP_SERVER)], "env": {"TEAM": "ops"}}
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"tickets": server}}))
    claude.will(use("mcp__tickets__purge"), use("mcp__tickets__close", ticket=7), "Closed.")
    add_job(tree, tools_deny=["mcp__tickets__purge"])
    await tree.start()
    ask = await tree.pending_ask()
    assert (ask.title, ask.arguments) == ("Use mcp__tickets__close?", {"ticket": 7})
    tree.respond(ask, decision="approve", arguments={"ticket": 8})

    await tree.run_is("verified")
    assert tree.lines("closed") == ["8"], claude.results()
    assert "purged" not in claude.results()[0]


@pytest.mark.parametrize("breakage", ['SAYSO_TOKEN=revoked exec {} "$@"', 'exec {} --safe-mode "$@"'])
async def test_a_gated_call_does_not_run_if_the_hook_fails_or_is_off(tree, claude, home, stand_in, breakage):
    user_settings(home, {"permissions": {"allow": ["Bash"]}})
    stand_in("claude", breakage.format(shutil.which("claude")))
    claude.will(DEPLOY, "I could not.")
    add_job(tree)
    await tree.start()

    run = await tree.run_is("failed")
    assert (tree.lines("deployed"), len(claude.requests)) == ([], 2)
    assert "never reached Sayso" in run.reason


async def test_a_call_that_the_users_own_rules_block_is_not_taken_for_cut_off(tree, claude, home):
    user_settings(home, {"permissions": {"ask": ["Bash(echo:*)"]}})
    claude.will(DEPLOY, "I could not.")
    add_job(tree, tool_permissions={"bash": "allow"})
    await tree.start()

    run = await tree.run_is("verified")
    assert (tree.lines("deployed"), run.steps, tree.asks()) == ([], [], [])
