"""Jobs run by the real Codex."""

import json
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.fakes.streaming import use
from tests.support.waiting import until
from tests.support.worktree import person

pytestmark = pytest.mark.agent_programs

DEPLOY = use("exec_command", cmd="echo once >> deployed")
MAY_WORK = {"bash": "allow", "edit": "allow"}
MCP_SERVER = Path(__file__).parents[3] / "fakes/mcp_server.py"


def add_job(tree, **fields):
    return tree.add_job(**{"backend": "codex", "prompt": "Deploy.", "retries": 0} | fields)


async def test_each_result_names_its_call_and_says_how_it_ended(tree, codex):
    codex.will(use("exec_command", cmd="exit 3"), DEPLOY, "Done.")
    add_job(tree, tool_permissions=MAY_WORK)
    await tree.start()
    await tree.run_is("verified")
    failed, done = (each.detail["call"] for each in tree.entries("job", "tool_call"))
    endings = {each.detail["call"]: each.detail["ending"] for each in tree.entries("job", "tool_result")}
    assert endings == {failed: "failed", done: "done"}


async def test_it_asks_parks_survives_a_kill_and_goes_on_in_the_same_thread(real_tree, sayso, codex):
    tree = real_tree
    codex.will(use("mcp__sayso_run.request_approval", action="Deploy?"), "Waiting.", DEPLOY, "Deployed.")
    add_job(tree, tool_permissions=MAY_WORK, prompt="--help $(touch x)")
    daemon = await sayso.serve()
    ask = await tree.pending_ask()
    assert psutil.Process(daemon.process.pid).children() == []
    assert codex.heard("Nobody is at the terminal") and codex.heard("--help $(touch x)")

    await daemon.signal(signal.SIGKILL)
    await sayso.serve()
    tree.write(tree.app.asks.comment, ask.id, person("ana"), "to where?")
    await sayso.ok("asks", "approve", ask.id, "--as", "ana")

    run = await tree.run_is("verified")
    assert (run.output, tree.lines("deployed"), run.steps) == ("Deployed.", ["once"], [])
    assert codex.heard("Waiting.") and codex.heard("Asked: Deploy?\nOutcome: approved by ana via cli")
    assert codex.heard("ana wrote:\n> to where?")
    assert (run.usage.input_tokens, run.usage.output_tokens) == (40, 20)


async def test_by_default_it_can_only_ask_whatever_its_own_config_says(tree, codex, home):
    with (home / ".codex/config.toml").open("a") as config:
        server = {"command": sys.executable, "args": [str(MCP_SERVER)], "required": True}
        print(
            "[mcp_servers.tickets]",
            *(f"{key} = {json.dumps(value)}" for key, value in server.items()),
            sep="\n",
            file=config,
        )
    codex.will(DEPLOY, use("mcp__sayso_run.ask_person", question="Which day?"), "Waiting.", "Monday it is.")
    add_job(tree, tool_permissions={"delegate": "deny"})
    await tree.start()
    tree.respond(await tree.pending_ask(), text="Monday")

    assert (await tree.run_is("verified")).output == "Monday it is."
    assert tree.lines("deployed") == [] and codex.heard("answered by ana via cli: Monday")
    assert {tool for tool in codex.tools_offered() if "mcp_resource" not in tool} == {
        "mcp__sayso_run.ask_person",
        "mcp__sayso_run.fail_run",
        "mcp__sayso_run.request_approval",
        "message_user.request_user_input",
        "view_image",
    }


async def test_the_sandbox_keeps_commands_from_writing_and_from_the_network(tree, codex, endpoint):
    connect = (
        f"{sys.executable} -c \"import socket; socket.create_connection(('127.0.0.1', {endpoint.port}))\""
    )
    probe = use(
        "exec_command", cmd=f"{connect} 2>/dev/null && echo online || echo offline; echo x >> written"
    )
    add_job(tree, schedule={"cron": "@daily"})
    await tree.start()
    seen = []
    for more in ({}, {"edit": "allow"}, {"edit": "allow", "web": "allow"}):
        codex.will(probe, "Done.")
        tree.update_job(tool_permissions={"bash": "allow", "ask": "deny"} | more)
        tree.operate("run_now")
        await tree.run_is("verified")
        seen.append(("online" in codex.results()[-1], len(tree.lines("written"))))

    assert seen == [(False, 0), (False, 1), (True, 2)]
    assert len(codex.results()) == 3  # All three were in one thread.


async def test_work_that_a_crash_cut_off_waits_for_a_person(real_tree, sayso, codex):
    tree = real_tree
    codex.will(use("exec_command", cmd="echo once >> deployed; sleep 100", yield_time_ms=30_000), "Done.")
    add_job(tree, tool_permissions=MAY_WORK | {"ask": "deny"})
    daemon = await sayso.serve()
    await until(lambda: tree.lines("deployed") and tree.entries("job", "tool_call"))
    await daemon.signal(signal.SIGKILL)

    await sayso.serve()
    ask = await tree.pending_ask()
    assert "the agent's work was interrupted" in ask.title and len(codex.requests) == 1
    tree.respond(ask, text="Run it again")
    assert (await tree.run_is("verified")).output == "Done."
    assert tree.lines("deployed") == ["once"] and codex.heard("echo once >> deployed")


async def test_a_deleted_thread_and_an_error_of_the_model_fail_clearly(tree, codex, home):
    codex.will("The first result.", 400)
    add_job(tree, schedule={"cron": "@daily"}, tool_permissions={"ask": "deny"})
    await tree.start()
    tree.operate("run_now")
    await tree.run_is("verified")
    shutil.rmtree(home / ".codex/sessions")

    tree.operate("run_now")
    assert "Codex no longer has the session" in (await tree.run_is("failed")).reason
    tree.operate("run_now")
    reason = (await tree.run_is("failed")).reason
    assert reason.startswith("Codex failed: ") and "Scripted failure" in reason
    assert not codex.heard("The first result.")
