"""After a change to the config, the votes on an open ask may be enough. A person then confirms that."""

import pytest

from gateway.asks import rerouting
from gateway.model.asks import TO_CONFIRM
from gateway.store.tables import deliveries
from operator_api.app import read_config
from sayso._waiting import _standing
from tests.gateway.asks.team import on_every_channel, policy
from tests.gateway.asks.test_absences import PEOPLE, waiting_for
from tests.gateway.asks.test_groups import approve, why_void
from tests.support.waiting import until
from tests.support.worktree import person

EACH = policy('one_from_each = ["@ops", "@security"]')


def groups(security):
    return f'[groups]\nops = ["ana", "ben"]\nsecurity = ["{security}"]\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (policy("quorum = 3"), policy("quorum = 2")),
        (policy("quorum = 3"), policy()),
        (groups("dee") + EACH, groups("ben") + EACH),
    ],
)
@pytest.mark.parametrize("name", ["ana", "ben"])
def test_the_change_approves_nothing_and_whoever_has_voted_can_confirm(tree, before, after, name):
    tree.configure(PEOPLE, before)
    ask, old = approve(tree, tree.open_ask(), "ana", "ben"), read_config(tree.config_path).directory
    assert (ask.obstacles, waiting_for(tree, name)) == ([], [])
    tree.configure(PEOPLE, after)
    tree.write(rerouting.follow_change, old, tree.app.config.directory)
    ask = tree.ask(ask)
    assert (ask.status, ask.obstacles, waiting_for(tree, name)) == ("pending", [TO_CONFIRM], [ask.id])
    assert ask.progress == f"{ask.quorum} of {ask.quorum}, approved by ana and ben"
    assert tree.read(tree.app.asks.count_waiting_for, person(name), ["default"]) == 1
    assert "confirm" in _standing(ask.model_dump(mode="json"))
    closed = approve(tree, ask, name)
    assert (closed.status, closed.approved_by, why_void(tree, closed)) == ("approved", ["ana", "ben"], None)


def test_a_yes_from_before_an_edit_leaves_nothing_to_confirm(tree):
    tree.configure(policy("quorum = 2"))
    ask = approve(tree, tree.open_ask(arguments={"command": "ls"}), "ana")
    edited = tree.respond(ask, "ben", decision="approve", arguments={"command": "rm x"})
    tree.configure(policy('approvers = ["ana"]'))
    assert (tree.ask(edited).needs_confirming, tree.ask(edited).approved_by) == (False, [])


@pytest.mark.thorough
@on_every_channel
@pytest.mark.parametrize("how", ["button", "reply"])
async def test_a_voter_is_told_once_also_after_a_restart_and_confirms_on_the_first_message(tree, team, how):
    await team.start("quorum = 2")
    ask = tree.open_ask()
    anas, _ = await team.copies(ask)
    await (team.first.reply(anas, "yes") if how == "button" else team.first.approve(anas))
    await team.everyone_sees("1 of 2, approved by ana")
    for _ in range(2):
        await team.settled(ask)
        await team.start()
    await team.everyone_sees("Still waiting")
    await team.everyone_sees(TO_CONFIRM)
    assert len(tree.read(lambda tx: tx.find_all(deliveries, purpose="reminder", person="ana"))) == 2
    assert tree.ask(ask).status == "pending"
    await (team.first.approve(anas) if how == "button" else team.first.reply(anas, "yes"))
    await until(lambda: tree.ask(ask).status == "approved")
