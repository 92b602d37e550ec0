"""What the session keeps of each of an agent's tool calls."""

import re

import pytest

from scheduler.replay import calls
from scheduler.replay.interruptions import TREAT_AS_DONE
from tests.fakes.model import call
from tests.support.waiting import until
from tests.support.worktree import agent_table


@pytest.fixture
async def running(tree, model):
    tree.configure(agent_table(model), "[scheduler]\nshutdown_grace = 0")
    await tree.start()
    return tree


def commands(*lines):
    return [call("run_command", id=f"c{number}", command=line) for number, line in enumerate(lines)]


def results(tree):
    return [(each.detail["call"], each.detail.get("ending")) for each in tree.entries("job", "tool_result")]


async def test_a_result_is_kept_though_the_run_is_cancelled_at_the_next_call(running, model):
    model.will(commands("echo first", "echo second"))
    running.add_job(prompt="Go.")
    first = await running.pending_ask()
    running.respond(first, decision="approve")
    second = await running.pending_ask()
    running.cancel()
    assert results(running) == [("call-1.1", "done")]
    assert running.entries("job", "tool_result")[0].text == "Exit status 0\nfirst"
    assert running.read(calls.of_asks, running.run().id) == {first.id: "call-1.1", second.id: "call-1.2"}


@pytest.mark.thorough
async def test_each_result_is_kept_once_at_its_own_time_with_how_it_ended(running, model):
    model.will(commands("true", "exit 3", "rm -r x"), "Done.")
    running.add_job(prompt="Go.")
    decided = []
    for decision in ("approve", "approve", "reject"):
        ask = await running.pending_ask()
        running.advance(60)
        decided.append(running.respond(ask, decision=decision).closed_at)
    await running.run_is("verified")
    assert results(running) == [("call-1.1", "done"), ("call-1.2", "failed"), ("call-1.3", "not_run")]
    assert [each.at for each in running.entries("job", "tool_result")] == decided


async def test_calls_that_fail_or_never_reach_a_tool_are_told_apart(running, model):
    wrong = [call("no_such_tool"), call("run_command", wrong="name")]
    model.will([call("read_file", path="missing"), *wrong, call("list_files", path=".")], "Done.")
    running.add_job(prompt="Go.")
    await running.run_is("verified")
    endings = {"call-1.1": "failed", "call-1.2": "not_run", "call-1.3": "not_run", "call-1.4": "done"}
    assert sorted(results(running)) == list(endings.items())


async def test_an_answer_is_kept_while_the_next_call_waits(running, model):
    model.will([call("ask", question="Colour?"), *commands("true")])
    running.add_job(prompt="Go.")
    running.respond(await running.pending_ask(), text="teal")
    await running.pending_ask()
    assert [each.text for each in running.entries("job", "tool_result")] == ["teal"]


@pytest.mark.thorough
async def test_a_call_that_was_cut_off_is_not_said_to_have_succeeded(running, model):
    model.will(commands("true", "echo begun > log; sleep 100"), "Done.")
    running.add_job(prompt="Go.", tool_permissions={"bash": "allow"})
    await until(lambda: running.lines("log"))
    await running.stop()
    assert results(running) == [("call-1.1", "done")]
    await running.start()
    ask = await running.pending_ask()
    running.respond(ask, text=TREAT_AS_DONE)
    run = await running.run_is("verified")
    assert results(running) == [("call-1.1", "done"), ("call-1.2", None)]
    assert running.read(calls.of_asks, run.id) == {ask.id: "call-1.2"}


@pytest.mark.thorough
async def test_a_commands_output_is_logged_while_it_runs_and_only_once(running, model, cli):
    model.will(commands("echo early; until test -e go; do sleep 0.05; done; printf late; exit 3"), "Done.")
    running.add_job(prompt="Go.", tool_permissions={"bash": "allow"})
    await until(lambda: running.runs() and running.entries("job", "output"))
    (piece,) = running.entries("job", "output")
    assert (piece.text, piece.detail["call"], results(running)) == ("early\n", "call-1.1", [])
    (running.path / "go").touch()
    run = await running.run_is("verified")
    log = cli("--config", str(running.path / "sayso.toml"), "runs", "logs", run.id).out
    assert log.endswith(
        "allowed\nearly\nlate\n[tool result run_command, failed] call-1.1: Exit status 3\nDone.\n"
    )
    assert run.output == "Done."


@pytest.mark.thorough
async def test_runs_show_and_the_log_say_how_each_call_ended(running, model, cli):
    calls_made = commands("exit 7", "rm -r x", "touch begun; sleep 100", "echo never")
    model.will([call("read_file", path="missing"), *calls_made])
    running.add_job(prompt="Go.")
    for decision in ("approve", "reject", "approve"):
        running.respond(await running.pending_ask(), decision=decision)
    await until((running.path / "begun").exists)
    runs, run = ("--config", str(running.path / "sayso.toml"), "runs"), running.run()

    def endings():
        steps = cli(*runs, "show", run.id).out.partition("Steps")[2]
        return re.findall(r"call-1\.\d +(\S+(?: ran| off)?)", steps)

    assert endings() == ["failed", "7", "never ran", "running"]
    running.cancel()
    assert endings()[-1] == "cut off"
    assert [step.exit_status for step in running.run().steps] == [256, 0, 256, None]
    await until(lambda: running.entries()[-1].detail.get("notice"))
    assert cli(*runs, "logs", run.id).out.splitlines()[-3:] == [
        "[run_command call-1.4 was cut off, with no result]",
        "[run_command call-1.5 never ran]",
        f"[cancelled: {running.run().reason}]",
    ]


@pytest.mark.thorough
async def test_an_agents_log_marks_its_second_attempt(running, model, cli):
    model.will(500, "Done.")
    running.add_job(prompt="Go.", retries=1, backoff=0)
    run = await running.run_is("verified")
    assert "\n[attempt 2]\n" in cli("--config", str(running.path / "sayso.toml"), "runs", "logs", run.id).out
