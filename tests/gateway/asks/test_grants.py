"""A yes that also holds for later tool calls."""

from pathlib import Path

import aiohttp
import pytest

from gateway.asks.grants import GrantQuery
from gateway.model.people import OPERATOR
from gateway.util.errors import Invalid
from scheduler.replay import tool_approvals
from scheduler.replay.tool_approvals import ToolCall
from tests.fakes.model import call
from tests.gateway.asks.team import HOUR, on_every_channel, policy
from tests.scheduler.stepping import claim, release
from tests.support.waiting import until
from tests.support.worktree import agent_table

DAILY = {"cron": "@daily"}


def command(word):
    return call("run_command", id=word, command=f"echo {word} >> trace")


def grants(tree):
    return tree.read(tree.app.asks.grants.page, GrantQuery(all=True)).items


class Agent:
    """Seeks permission as a run does, with no model and no process."""

    def __init__(self, tree, name="job", **work):
        self.tree, self.name, self.lease, self.calls = tree, name, None, 0
        tree.add_job(name, DAILY, **work)
        self.next_run()

    def next_run(self, **params):
        if self.lease:
            self.end_run()
        self.tree.operate("run_now", self.name, params=params)
        (self.lease,) = claim(self.tree)

    def end_run(self):
        self.tree.write(self.tree.app.asks.withdraw, self.lease.run_id, "not needed")
        release(self.tree, self.lease)
        self.lease = None

    def seek(self, text="make", tool="run_command", **more):
        self.calls += 1
        app, wanted = self.tree.app, ToolCall(tool, "Run this?", text, **more)
        return self.tree.write(tool_approvals.seek, app.asks, app.ledger, self.lease, self.calls, wanted)

    def may(self, *text, **more):
        return self.seek(*text, **more).id.startswith("grant_")

    def given(self, scope, by=("ana",)):
        ask = self.seek()
        for name in by:
            self.tree.respond(ask, by=name, decision="approve", grant=scope)
        return self


@on_every_channel
async def test_a_quorum_allows_a_tool_for_the_rest_of_the_run(tree, team, model):
    await team.start("quorum = 2", tables=agent_table(model))
    model.will(command("one"), command("two"), "Done.")
    tree.add_job(prompt="Go.")
    anas, bens = await team.copies(await tree.pending_ask())
    await team.everyone_sees("any run_command call until this run ends")
    await team.first.press(anas, "Allow for this run")
    await team.second.reply(bens, "Allow for this run")
    await tree.run_is("verified")
    await team.everyone_sees(", for the rest of this run")
    assert (tree.lines("trace"), len(tree.asks())) == (["one", "two"], 1)
    assert [(each.uses, each.reason) for each in grants(tree)] == [(1, "its run ended")]


async def test_an_exact_command_is_allowed_in_later_runs_until_it_is_revoked(tree, team, model):
    await team.start(tables=agent_table(model, memory=True))
    model.will(command("one"), "Done.", "A memory.", command("one"), "Done.", "Another.", command("one"))
    tree.add_job(schedule=DAILY, prompt="Go.")
    tree.operate("run_now")
    anas, _ = await team.copies(await tree.pending_ask())
    await team.first.press(anas, "Always allow")
    await tree.run_is("verified")
    await until(lambda: len(model.requests) == 3, "the memory")
    tree.operate("run_now")
    await tree.run_is("verified")
    await until(lambda: len(model.requests) == 6, "the memory")
    assert (tree.lines("trace"), len(tree.asks())) == (["one", "one"], 1)
    headers = {"Authorization": f"Bearer {tree.token('admin', 'ben')}"}
    async with aiohttp.ClientSession(tree.url, headers=headers) as http:
        (grant,) = (await (await http.get("/v1/grants")).json())["items"]
        statuses = [(await http.post(f"/v1/grants/{grant['id']}/revoke")).status for _ in range(2)]
    assert (statuses, grants(tree)[0].reason) == ([200, 409], "revoked by ben")
    tree.operate("run_now")
    await tree.pending_ask()
    assert tree.lines("trace") == ["one", "one"]


def test_a_run_grant_covers_one_tool_in_one_run(tree):
    agent = Agent(tree).given("run")
    assert agent.may("rm -r build")
    assert not agent.may(tool="fetch_url")
    assert not agent.may(exceptional=True)
    agent.next_run()
    assert not agent.may()


def test_a_job_grant_covers_one_call_of_one_job(tree):
    agent = Agent(tree).given("job")
    agent.next_run()
    assert agent.may()
    assert not any([agent.may("make "), agent.may(tool="other"), agent.may(context="elsewhere")])
    assert not Agent(tree, "other").may()


def test_a_job_grant_outlives_a_change_of_values(tree):
    agent = Agent(tree, params={"version": {"default": "1"}}).given("job")
    agent.next_run(version="2")
    assert (agent.may(), agent.may("make 2")) == (True, False)


def test_it_expires(tree):
    tree.configure(policy('grant_lifetime = "1h"'))
    agent = Agent(tree).given("job")
    tree.advance(HOUR - 1)
    assert agent.may()
    tree.advance(1)
    assert (agent.may(), grants(tree)[0].reason) == (False, "expired")


def test_it_ends_when_the_job_changes_and_does_not_return_with_the_old_definition(tree):
    agent = Agent(tree).given("job")
    tree.update_job(command="false")
    tree.update_job(command="true")
    agent.next_run()
    assert (agent.may(), grants(tree)[0].reason) == (False, "the job changed")


def test_it_ends_when_the_task_file_changes(tree, model):
    tree.configure(agent_table(model))
    (tree.path / "task.md").write_text("Count the logs.")
    agent = Agent(tree, file="task.md").given("job")
    (tree.path / "task.md").write_text("Delete the logs.")
    agent.next_run()
    assert (agent.may(), grants(tree)[0].reason) == (False, "the job changed")


def listed(tree):
    return tree.read(tree.app.ask_access.grants, GrantQuery(), OPERATOR).items


@pytest.mark.parametrize("change", [lambda file: file.write_text("Delete the logs."), Path.unlink])
def test_after_a_change_to_the_task_file_it_is_listed_as_in_force_only_for_the_open_run(tree, model, change):
    tree.configure(agent_table(model))
    (task := tree.path / "task.md").write_text("Count the logs.")
    agent = Agent(tree, file="task.md").given("job")
    assert [(each.active, each.ends_with_run) for each in listed(tree)] == [(True, None)]
    change(task)
    assert [(each.active, each.ends_with_run) for each in listed(tree)] == [(True, agent.lease.run_id)]
    assert agent.may()
    agent.end_run()
    assert [(each.active, "task file" in each.reason) for each in listed(tree)] == [(False, True)]


def test_the_command_line_says_when_a_grant_ends_and_that_one_is_not_in_force(real_tree, cli, model):
    real_tree.configure(agent_table(model))
    (task := real_tree.path / "task.md").write_text("Count the logs.")
    Agent(real_tree, file="task.md").given("job").end_run()
    run_id = Agent(real_tree, "other").given("run").lease.run_id
    assert "not in force" not in cli("grants", "list").out
    task.write_text("Delete the logs.")
    shown = cli("grants", "list").out
    assert f"{run_id} ends" in shown and "not in force: the job's task file" in shown


def test_a_new_job_of_the_same_name_does_not_inherit_it(tree):
    Agent(tree).given("job").end_run()
    tree.operate("remove")
    assert not Agent(tree).may()


@pytest.mark.parametrize("wishes", [("job", None), (None, "job"), ("run", "job")])
def test_without_a_quorum_for_the_same_grant_it_is_approved_once(tree, wishes):
    tree.configure(policy("quorum = 2"))
    ask = Agent(tree).seek()
    for name, wish in zip(("ana", "ben"), wishes, strict=True):
        ask = tree.respond(ask, by=name, decision="approve", grant=wish)
    assert (ask.status, grants(tree)) == ("approved", [])
    assert ask.outcome.endswith("this once, as too few chose the same grant")


@pytest.mark.parametrize("rule", ["quorum = 2", 'approvers = ["ben"]', "grant_lifetime = 0"])
def test_it_lapses_when_the_policy_would_no_longer_give_it(tree, rule):
    agent = Agent(tree).given("job")
    tree.configure(policy(rule))
    assert (agent.may(), grants(tree)[0].active) == (False, False)


def test_only_what_is_on_offer_can_be_granted(tree):
    agent = Agent(tree)
    earlier = agent.seek()
    tree.configure(policy("grant_lifetime = 0"))
    for ask in (earlier, agent.seek(), tree.open_ask()):
        with pytest.raises(Invalid, match="offers no such grant"):
            tree.respond(ask, decision="approve", grant="job")
    assert len(tree.asks("pending")) == 3


def test_the_command_line_gives_lists_and_revokes(real_tree, cli):
    agent = Agent(real_tree)
    cli("asks", "approve", agent.seek("make all").id, "--grant", "job", "--as", "ana")
    (grant,) = cli("grants", "list", "--json")
    assert "make all" in cli("grants", "list").out
    cli("grants", "revoke", grant["id"])
    assert (agent.may("make all"), cli("grants", "list", "--json")) == (False, [])
    assert "revoked by operator" in cli("grants", "list", "--all").out
    assert "sayso grants list" in cli("grants", "revoke", "grant_none", expect=1).err
