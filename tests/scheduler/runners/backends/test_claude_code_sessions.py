"""Crashes, failures and sessions of jobs that the real Claude Code runs."""

import os
import shutil
import signal

import psutil
import pytest

from tests.fakes.streaming import use
from tests.scheduler.runners.backends.claude_jobs import DEPLOY, add_job
from tests.support.waiting import is_alive, until

pytestmark = pytest.mark.agent_programs

SLOW_DEPLOY = use("Bash", command="echo once >> deployed; echo $$ > pid; test -e quick || sleep 100")
DAILY = {"cron": "@daily"}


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
