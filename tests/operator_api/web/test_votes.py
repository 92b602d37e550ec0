"""What a card says of votes, edits and grants, once things have changed."""

import re

import pytest

from tests.connectors.peers import TelegramPeer
from tests.gateway.asks.team import policy
from tests.gateway.asks.test_absences import PEOPLE, away
from tests.gateway.asks.test_grants import Agent
from tests.gateway.asks.test_groups import approve
from tests.gateway.asks.test_stuck import AGAIN, EACH, GROUPS, WITHOUT_DEE
from tests.support.waiting import until
from tests.support.worktree import agent_table, person


def edited_twice(tree):
    tree.configure(PEOPLE, policy("quorum = 3"))
    ask = tree.open_ask(arguments={"replicas": 2, "zone": "eu"})
    tree.respond(ask, "cy", decision="approve", comment="Two is safe")
    tree.write(tree.app.asks.comment, ask.id, person("dee"), "Why two?")
    ask = tree.respond(ask, "ben", decision="approve", arguments={"replicas": 3}, comment="Three, then")
    return tree.respond(ask, "dee", decision="approve", arguments={"zone": "us"}, comment="Nearer")


async def test_after_the_quorum_is_lowered_a_voter_approves_again(tree, visitor):
    tree.configure(policy("quorum = 2"))
    ask = approve(tree, tree.open_ask(), "ana")
    tree.configure(policy())
    ana = await visitor("ana")
    page = await ana.open()
    assert page.text.startswith("(1) Asks") and "the votes given are now enough" in page.text
    await ana.press(page, "Approve again")
    assert tree.ask(ask).outcome == "approved by ana via web"


async def test_a_stuck_ask_says_so_and_a_deputy_moves_their_vote(tree, visitor):
    tree.configure(PEOPLE, GROUPS, policy(EACH))
    ask, ben = approve(tree, tree.open_ask(), "ben", "ana"), await visitor("ben")
    away(tree, "dee")
    assert WITHOUT_DEE in (await ben.open()).text
    away(tree, "dee", "ben")
    page = await ben.open()
    assert "ben stands in for dee" in page.text and AGAIN.replace("cy", "ben") in page.text
    await ben.press(page, "Approve again")
    assert tree.ask(ask).outcome == "approved by ben on behalf of dee via web and ana via cli"


async def test_a_card_shows_every_edit_and_what_was_said_before_it(tree, visitor):
    ask, ana = edited_twice(tree), await visitor("ana")
    story = (
        "cy approved via cli no longer counts.*Two is safe.*ben edited replicas.*-2 \\+3.*"
        "ben approved via cli no longer counts.*Three, then.*dee edited zone.*-eu \\+us.*"
        "before the edit Why two.*dee approved via cli just now Nearer.*1 of 3, approved by dee"
    )
    for path in ("/inbox", f"/inbox/asks/{ask.id}"):
        assert re.search(story, (await ana.open(path)).text)


def test_an_edit_that_approves_at_once_keeps_the_earlier_editors_and_voids_their_votes(real_tree, cli):
    ask = edited_twice(real_tree)
    cli("asks", "approve", ask.id, "--edit", '{"replicas": 9}')
    ask = real_tree.ask(ask)
    assert [each.person for each in ask.edits] == ["ben", "dee", "operator"]
    assert [each.person for each in ask.decisions_since_edit] == ["operator"]
    story = r"before the edit\) Why two.*ben.*-2.*\+3.*dee.*operator.*no longer count.*safe.*Nearer"
    assert re.search(story, cli("asks", "show", ask.id).out, re.DOTALL)


async def test_the_yes_of_someone_who_has_been_removed_is_marked(tree, visitor):
    tree.configure(PEOPLE, policy("quorum = 2"))
    ask = approve(tree, tree.open_ask(), "cy")
    tree.configure(PEOPLE, policy("quorum = 2", 'approvers = ["ana", "ben"]'))
    page = await (await visitor("ana")).open(f"/inbox/asks/{ask.id}")
    assert "cy approved via cli no longer counts" in page.text


@pytest.mark.thorough
async def test_grants_say_when_they_end_and_whether_they_are_in_force(tree, visitor, model):
    tree.configure(agent_table(model))
    (task := tree.path / "task.md").write_text("Count the logs.")
    Agent(tree, file="task.md").given("job").end_run()
    ana = await visitor("ana")
    assert "Expires in 30 days" in (await ana.open("/inbox/grants")).text
    task.write_text("Delete the logs.")
    Agent(tree, "other").given("run")
    text = (await ana.open("/inbox/grants")).text
    assert "not in force" in text and "Ends with its run" in text and "Expires" not in text


async def test_a_message_that_failed_is_shown_with_the_way_to_send_it_again(tree, visitor, telegram):
    peer = TelegramPeer(telegram)
    tree.configure(peer.table)
    peer.refuse()
    ask, ana = tree.open_ask(), await visitor("ana")
    await until(lambda: tree.ask(ask).undelivered)
    assert "No message about it has reached anyone" in (await ana.open()).text
    assert "the ask is sent again" in (await ana.open(f"/inbox/asks/{ask.id}")).text
