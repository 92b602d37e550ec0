"""Jobs run by the real Claude Code."""

import asyncio
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE

import psutil
import pytest

from gateway.model.asks import THE_AGENT
from scheduler.replay import calls
from tests.fakes.streaming import use
from tests.support.waiting import is_alive, until
from tests.support.worktree import person

pytestmark = pytest.mark.agent_programs

DEPLOY = use("Bash", command="echo once >> deployed", description="Harmless")
SLOW_DEPLOY = use("Bash", command="echo once >> deployed; echo $$ > pid; test -e quick || sleep 100")
DAILY = {"cron": "@daily"}
MCP_SERVER = Path(__file__).parents[3] / "fakes/mcp_server.py"


def add_job(tree, **fields):
    return tree.add_job(**{"backend": "claude-code", "prompt": "Deploy.", "retries": 0} | fields)


def question(text, *labels):
    options = [{"label": label, "description": f"about {label}"} for label in labels]
    return {"question": text, "header": "Pick", "multiSelect": False, "options": options}


def user_settings(home, settings):
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(json.dumps(settings))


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


@pytest.mark.parametrize(("answer", "times"), [("Treat it as done", 1), ("Run it again", 2)])
async def test_an_approved_call_that_a_crash_cut_off_waits_for_a_person(
    real_tree, sayso, claude, answer, times
):
    tree = real_tree
    claude.will(SLOW_DEPLOY, "Done.")
    add_job(tree)
    daemon = await sayso.serve()
    tree.respond(await tree.pending_ask(), decision="approve")
    (pid,) = await until(lambda: tree.lines("pid"))
    # As in a power cut, Claude Code has no time to note that the call was cut off.
    (program,) = psutil.Process(daemon.process.pid).children()
    daemon.process.send_signal(signal.SIGSTOP)
    program.kill()
    await daemon.signal(signal.SIGKILL)
    (tree.path / "quick").touch()

    await sayso.serve()
    ask = await tree.pending_ask()
    assert "was interrupted" in ask.title and not is_alive(int(pid))
    assert tree.lines("deployed") == ["once"]
    tree.respond(ask, text=answer)
    await tree.run_is("verified")
    assert (tree.lines("deployed"), len(claude.requests)) == (["once"] * times, 2)


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGKILL])
async def test_an_allowed_call_is_ended_with_the_daemon_and_not_repeated(real_tree, sayso, claude, signum):
    tree = real_tree
    claude.will(use("Bash", command="mkdir site && cd site"), SLOW_DEPLOY)
    add_job(tree, tool_permissions={"bash": "allow"})
    daemon = await sayso.serve()
    (pid,) = await until(lambda: tree.lines("pid"))
    await daemon.signal(signum)

    await sayso.serve()
    ask = await tree.pending_ask()
    assert ask.body == SLOW_DEPLOY.arguments["command"] and not is_alive(int(pid))
    claude.will("Done.")
    tree.respond(ask, text="Treat it as done")
    assert (await tree.run_is("verified")).output == "Done."
    assert tree.lines("deployed") == ["once"] and claude.heard("Treat it as done")


async def test_death_fails_the_attempt_and_the_next_goes_on_in_the_same_session(tree, claude):
    claude.will(SLOW_DEPLOY, "Done.")
    add_job(tree, tool_permissions={"bash": "allow"}, retries=1, backoff=0)
    await tree.start()
    (pid,) = await until(lambda: tree.lines("pid"))
    os.kill(next(each for each in psutil.Process(int(pid)).parents() if each.ppid() == os.getpid()).pid, 9)

    ask = await tree.pending_ask()
    assert tree.run().history[0].reason == "executor_died: Claude Code was killed by signal 9"
    assert not is_alive(int(pid))
    tree.respond(ask, text="Treat it as done")
    await tree.run_is("verified")
    assert tree.lines("deployed") == ["once"]
    assert claude.heard("Deploy.") and claude.heard("answered by ana via cli: Treat it as done")


@pytest.mark.parametrize(
    ("fields", "remembers"),
    [({"schedule": DAILY}, True), ({"schedule": DAILY, "continuity": "fresh"}, False)],
)
async def test_a_recurring_job_resumes_its_session_in_its_own_folder(tree, claude, fields, remembers):
    (tree.path / "site").mkdir()
    (tree.path / "site/CLAUDE.md").write_text("The site is teal.")
    claude.will("The first result.", "The second result.")
    add_job(tree, path="site", prompt="/help --version $(touch x)", model="--some-model", **fields)
    await tree.start()
    for _ in range(2):
        tree.operate("run_now")
        run = await tree.run_is("verified")

    assert run.output == "The second result."
    assert claude.heard("The first result.") == remembers
    assert claude.heard("The site is teal.") and claude.heard("/help --version $(touch x)")
    assert claude.requests[-1]["model"] == "--some-model"


async def test_the_waiting_call_of_a_cancelled_run_is_not_made_by_the_next(tree, claude):
    claude.will(DEPLOY, "Nothing to do.")
    add_job(tree, schedule=DAILY)
    await tree.start()
    tree.operate("run_now")
    await tree.pending_ask()
    tree.cancel()
    tree.update_job(tool_permissions={"bash": "allow"})
    tree.operate("run_now")

    run = await tree.run_is("verified")
    assert (run.output, tree.lines("deployed"), len(claude.requests)) == ("Nothing to do.", [], 2)
    assert claude.heard("echo once >> deployed")


async def test_a_deleted_session_fails_clearly_and_the_next_run_starts_anew(tree, claude, home):
    claude.will(DEPLOY, "A new start.")
    add_job(tree, schedule=DAILY, retries=3)
    await tree.start()
    tree.operate("run_now")
    ask = await tree.pending_ask()
    shutil.rmtree(home / ".claude/projects")
    tree.respond(ask, decision="approve")

    run = await tree.run_is("failed")
    assert "Claude Code no longer has the session" in run.reason
    assert (run.attempts, tree.lines("deployed")) == (1, [])
    tree.operate("run_now")
    assert (await tree.run_is("verified")).output == "A new start."


async def test_a_command_can_ask_by_itself(tree, claude):
    claude.will(use("Bash", command="sayso ask 'Which day?'"), "Waiting.", "Monday it is.")
    add_job(tree, tool_permissions={"bash": "allow"})
    await tree.start()
    tree.respond(await tree.pending_ask(), text="Monday")

    assert (await tree.run_is("verified")).output == "Monday it is."
    assert claude.heard("Asked: Which day?\nOutcome: answered by ana via cli: Monday")


async def test_an_error_of_the_model_is_the_runs_reason(tree, claude):
    add_job(tree)
    await tree.start()
    run = await tree.run_is("failed")
    assert run.reason == "Claude Code failed: API Error: 400 The script has no reply left"


async def test_someones_own_claude_code_asks_through_the_installed_hook(tree, sayso, claude):
    await tree.start()
    await sayso.ok("hook", "claude-code", "--install", SAYSO_URL=tree.url, SAYSO_TOKEN=tree.token("ask"))
    claude.will(DEPLOY, DEPLOY, DEPLOY)
    session = await sayso.start("--print", "--permission-mode=manual", stdin=b"Deploy.", program="claude")

    ask = await tree.pending_ask()
    assert ask.body == f"Claude Code in {tree.path}\n\ncommand:\necho once >> deployed"
    tree.respond(ask, decision="approve", arguments={"command": "echo edited >> deployed"})
    tree.respond(await tree.pending_ask(), decision="reject", comment="once is enough")
    await tree.pending_ask()
    session.process.terminate()
    await session.result()
    assert "Rejected by ana: once is enough" in claude.results()[1]
    await until(lambda: not tree.asks("pending"), "the withdrawal")

    await tree.stop()
    claude.will(DEPLOY, "I could not.")
    out = await sayso.ok("--print", "--permission-mode=manual", stdin=b"Deploy.", program="claude")
    assert (out.strip(), tree.lines("deployed")) == ("I could not.", ["edited"])


async def test_an_approved_plan_ends_plan_mode_in_someones_own_claude_code(tree, sayso, claude):
    await tree.start()
    await sayso.ok("hook", "claude-code", "--install", SAYSO_URL=tree.url, SAYSO_TOKEN=tree.token("ask"))
    claude.will(
        use("AskUserQuestion", questions=[question("Which?", "a", "b")]), use("ExitPlanMode"), "Done."
    )
    # The tool is offered only where someone could answer a prompt. Here nobody but the hook does.
    session = await asyncio.create_subprocess_exec(
        *("claude", "--print", "--verbose", "--permission-mode=plan", "--permission-prompt-tool=stdio"),
        *("--input-format=stream-json", "--output-format=stream-json"),
        stdin=PIPE,
        stdout=DEVNULL,
        cwd=tree.path,
    )
    try:
        session.stdin.write(b'{"type": "user", "message": {"role": "user", "content": "Plan it."}}\n')
        ask = await tree.pending_ask()  # By now the model has been told which file the plan goes in.
        plan = Path(re.search(r"/[\w/.-]+/plans/[\w-]+\.md", json.dumps(claude.requests))[0])
        plan.parent.mkdir(exist_ok=True)
        plan.write_text("1. Rename the table")
        tree.respond(ask, text="a")
        ask = await tree.pending_ask()
        assert "1. Rename the table" in ask.body
        tree.respond(ask, decision="approve")
        await until(lambda: claude.results()[1:], "the end of plan mode")
    finally:
        session.kill()
        await session.wait()
    assert "approved" in claude.results()[1] and "edited" not in claude.results()[1]
