"""An agent's tool calls on its run's page."""

import pytest

from scheduler.state.tables import session_entries
from tests.fakes.model import call
from tests.operator_api.web.test_run_page import page_of, tells
from tests.scheduler.runners.test_call_records import commands
from tests.support.waiting import until
from tests.support.worktree import agent_table

pytestmark = pytest.mark.thorough


@pytest.fixture
async def ana(tree, visitor, model):
    tree.configure(agent_table(model), '[agent.types.helper]\nsystem_prompt = "Help."')
    return await visitor("ana")


async def decide(tree, *decisions):
    for decision in decisions:
        ask = await tree.pending_ask()
        tree.advance(60)
        tree.respond(ask, decision=decision)


async def test_each_call_has_its_ask_its_decision_and_its_result(tree, ana, model):
    model.will(commands("echo eno | rev", "exit 3", "rm -r three", "echo four", "echo five"))
    tree.add_job(prompt="Go.")
    await decide(tree, "approve", "approve", "reject")
    await tree.pending_ask()
    waiting = await page_of(ana, tree.run())
    assert "Waiting for: Run this command? echo four" in waiting.text
    assert tells(waiting, "waiting for a person", "echo four", "not started", "echo five")
    tree.cancel()
    assert tells(
        await page_of(ana, tree.run()),
        *("run_command done", "Run this command? echo eno", "ana approved", "one", "Exit status 0"),
        *("run_command failed", "Run this command? exit 3", "ana approved", "Exit status 3"),
        *("run_command refused, never ran", "rm -r three", "ana rejected"),
        *("run_command never ran", "Run this command? echo four", "Cancelled"),
        *("run_command never ran", "echo five"),
    )


async def test_a_call_that_is_cancelled_midway_keeps_its_output_and_is_said_to_have_run(tree, ana, model):
    model.will(commands("echo nugeb | rev; sleep 100"))
    tree.add_job(prompt="Go.", tool_permissions={"bash": "allow"})
    await until(lambda: tree.runs() and tree.entries("job", "output"))
    tree.cancel()
    assert tells(await page_of(ana, tree.run()), "cut off", "Allowed by the job's permissions", "begun")


async def test_a_sub_agents_calls_are_inside_the_call_that_started_it(tree, ana, model):
    model.will(call("delegate", type="helper", task="Look."), commands("true"), "Looked.", "Done.")
    tree.add_job(prompt="Go.")
    await tree.pending_ask()
    assert tells(await page_of(ana, tree.run()), "delegate waiting for a person", "run_command waiting")
    await decide(tree, "approve")
    page = await page_of(ana, await tree.run_is("verified"))
    assert tells(
        page, "delegate done", "run_command done", "ana approved", "Exit status 0", "Result", "Looked."
    )


async def test_calls_that_were_stored_without_names_are_listed_part_by_part(tree, ana, model):
    model.will(commands("true"), "Done.")
    tree.add_job(prompt="Go.")
    await decide(tree, "approve")
    run = await tree.run_is("verified")
    named = session_entries.c.kind.in_(("tool_call", "permission", "tool_result"))
    tree.write(lambda tx: tx.update(session_entries, named, detail={"tool": "run_command"}))
    page = await page_of(ana, run)
    assert tells(page, "Called run_command", "Result of run_command", "Exit status 0")
    assert "Asked: Run this command? true" in page.text and "never ran" not in page.text
