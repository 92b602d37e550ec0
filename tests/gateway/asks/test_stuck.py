"""Asks that those who are here cannot finish, or can finish only if a deputy moves their vote."""

import pytest

from gateway.asks import rerouting
from gateway.model import wording
from gateway.store.tables import deliveries
from gateway.util.errors import AlreadyCounted
from operator_api.app import read_config
from sayso._waiting import _standing
from tests.gateway.asks.team import in_chats, policy
from tests.gateway.asks.test_absences import OTHERS_DECIDE, PEOPLE, away, back, waiting_for
from tests.gateway.asks.test_groups import approve, asked_by, why_void
from tests.support.worktree import telegram_table

EACH = 'one_from_each = ["@ops", "@security"]'
GROUPS = '[groups]\nops = ["ana", "ben", "cy"]\nsecurity = ["dee"]'
WITHOUT_DEE = "Those who are here cannot decide it while dee is away"
AGAIN = "cy can approve again, to count for dee instead"


@pytest.fixture
def configure(tree, telegram):
    def configure(*rules, security='["dee"]'):
        groups = GROUPS.replace('["dee"]', security)
        tree.configure(telegram_table(telegram), PEOPLE, groups, policy(*rules))

    return configure


def told(tree):
    notices = tree.read(lambda tx: tx.find_all(deliveries, purpose="notice"))
    return [each.person for each in notices if "is stuck" in each.text]


async def test_the_requester_hears_once_that_nobody_here_can_give_a_vote(tree, configure):
    configure(EACH, OTHERS_DECIDE)
    away(tree, "dee", "ben")
    ask = asked_by(tree, "ben")
    assert WITHOUT_DEE in wording.standing(ask)
    assert WITHOUT_DEE in _standing(ask.model_dump(mode="json"))
    assert WITHOUT_DEE in wording.receipt(approve(tree, ask, "ana"), edited=False)
    away(tree, "dee")
    assert (told(tree), tree.event_types("ask.stuck")) == (["ben"], ["ask.stuck"])
    back(tree, "dee")
    assert tree.ask(ask).stuck is None


async def test_an_ask_gets_stuck_by_an_absence_or_a_change_of_config(tree, configure):
    configure('approvers = ["ben", "dee"]', OTHERS_DECIDE)
    ask, old = asked_by(tree, "ben"), read_config(tree.config_path).directory
    away(tree, "dee")
    assert (tree.ask(ask).stuck, told(tree)) == (WITHOUT_DEE, ["ben"])
    back(tree, "dee")
    configure('approvers = ["ben"]', OTHERS_DECIDE)
    tree.write(rerouting.follow_change, old, tree.app.config.directory)
    assert (tree.ask(ask).stuck, told(tree)) == ("Too few approvers are left to decide it", ["ben", "ben"])


async def test_a_question_needs_one_person_and_an_escalation_may_bring_them(tree, configure):
    configure('approvers = ["dee"]')
    away(tree, "dee")
    assert tree.open_ask("Which?", "question").stuck == WITHOUT_DEE
    configure('approvers = ["dee"]', 'escalate = [{ after = "1h", approvers = ["ana"] }]')
    assert tree.open_ask().stuck is None


@pytest.mark.parametrize("away_first", [True, False])
async def test_a_repeated_yes_moves_a_deputys_vote_where_it_is_needed(tree, configure, away_first):
    configure(EACH, security='["dee", "eve"]')
    if away_first:
        away(tree, "dee", "cy")
    ask = approve(tree, tree.open_ask(), "cy", "ana")
    away(tree, "dee", "cy")
    ask = tree.ask(ask)
    assert (AGAIN in wording.standing(ask), ask.stuck, waiting_for(tree, "cy")) == (True, None, [ask.id])
    closed = approve(tree, ask, "cy")
    assert closed.outcome == "approved by cy on behalf of dee via cli and ana via cli"
    assert [str(each.vote) for each in closed.decisions] == ["cy", "ana", "cy on behalf of dee"]
    assert why_void(tree, closed) is None


async def test_a_moved_vote_is_still_one_vote(tree, configure):
    configure(EACH)
    ask = approve(tree, tree.open_ask(), "cy")
    away(tree, "dee", "cy")
    moved = approve(tree, ask, "cy")
    assert moved.progress == "1 of 2, approved by cy on behalf of dee; still needs one from ops"
    with pytest.raises(AlreadyCounted):
        approve(tree, ask, "cy")
    assert waiting_for(tree, "cy") == []


async def test_a_vote_that_moves_on_leaves_the_first_person_their_say(tree, configure):
    configure(EACH, "quorum = 3")
    away(tree, "ana", "eve")
    ask = approve(tree, tree.open_ask(), "eve")
    away(tree, "dee", "eve")
    assert approve(tree, ask, "eve").on_behalf_of == {"eve": "dee"}
    back(tree, "ana")
    assert waiting_for(tree, "ana") == [ask.id]
    assert approve(tree, ask, "ana", "ben").status == "approved"


@pytest.mark.thorough
@in_chats
async def test_copies_that_were_sent_earlier_show_it(tree, team):
    await team.start(EACH, tables=f"{PEOPLE}\n{GROUPS}")
    ask = tree.open_ask()
    await team.settled(approve(tree, ask, "ben"))
    away(tree, "dee")
    await team.everyone_sees(WITHOUT_DEE)
    away(tree, "dee", "ben")
    await team.everyone_sees("ben can approve again, to count for dee instead")
