"""Someone is away, and a deputy decides for them."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.asks import rerouting
from gateway.model.ask_requests import ToolRequest
from gateway.model.people import OPERATOR, Directory, Policy, Stage
from gateway.model.votes import Voters
from gateway.store.tables import audit
from gateway.util.errors import AlreadyClosed, AlreadyCounted, Conflict, Invalid, NotAllowed
from operator_api.app import read_config
from operator_api.doctor import absences as doctor
from tests.gateway.asks.team import HOUR, on_every_channel, policy
from tests.gateway.asks.test_groups import OFFER, approve, asked_by, why_void
from tests.support.waiting import until
from tests.support.worktree import person, telegram_table

ANA_ALONE = 'approvers = ["ana"]'
TWO_OF_THREE = 'approvers = ["ana", "ben", "cy"]\nquorum = 2'
OTHERS_DECIDE = "requester_may_approve = false"
PEOPLE = """
[people.cy]
telegram = 1003
[people.dee]
telegram = 1004
[people.eve]
role = "admin"
[people.vic]
role = "viewer"
"""


@pytest.fixture
def configure(tree, telegram):
    def configure(*rules, people=PEOPLE, groups=""):
        tree.configure(telegram_table(telegram), people, f"[groups]\n{groups}", policy(*rules))

    return configure


def away(tree, name, to=None, hours=1, by=OPERATOR):
    return tree.write(tree.app.absences.leave, by, name, tree.clock() + timedelta(hours=hours), to)


def back(tree, name, by=OPERATOR):
    return tree.write(tree.app.absences.come_back, by, name)


def sent_to(tree, ask):
    copies = tree.ask(ask).deliveries
    return [each.person for each in copies if each.purpose == "ask" and each.status != "withdrawn"]


def waiting_for(tree, name):
    found = tree.read(tree.app.asks.waiting_for, person(name), ["default"])
    assert tree.read(tree.app.asks.count_waiting_for, person(name), ["default"]) == len(found)
    return found


# Who is asked


@pytest.mark.thorough
@on_every_channel
async def test_an_open_ask_goes_to_the_deputy_and_comes_back(tree, team):
    await team.start(ANA_ALONE)
    first, second = tree.open_ask("First?"), tree.open_ask("Second?")
    await team.settled(second)
    away(tree, "ana", "ben")
    await team.everyone_sees("ana is away until Mon 2027-01-04 13:00 UTC; ben stands in")
    await team.first.reply(await team.first.shown(first.id, "ben"), "yes")
    await team.everyone_sees(f"Approved by ben on behalf of ana via {team.first.channel}")
    third = tree.open_ask("Third?")
    _, bens = await team.settled(third), await team.second.shown(third.id, "ben")
    assert sent_to(tree, third) == ["ben", "ben"]

    tree.advance(HOUR)
    await team.everyone_sees("ana is back")
    await team.second.approve(bens)
    await until(lambda: tree.event_types("ask.refused"))
    assert sent_to(tree, second) == ["ana", "ana", "ben", "ben", "ana", "ana"]
    await team.first.approve(await team.first.shown(third.id, "ana"))
    assert (await tree.closed(third)).outcome == f"approved by ana via {team.first.channel}"


async def test_with_no_deputy_their_asks_wait_for_them(tree, configure):
    configure(ANA_ALONE)
    assert away(tree, "ana").warnings == ["the policy default cannot decide an approval without ana"]
    ask = tree.open_ask()
    assert (sent_to(tree, ask), ask.away) == ([], {"ana": None})
    assert tree.event_types("ask.") == ["ask.created", "ask.undelivered", "ask.stuck"]
    back(tree, "ana")
    assert sent_to(tree, ask) == ["ana"]


async def test_a_new_deputy_takes_over_from_the_old(tree, configure):
    configure(ANA_ALONE)
    ask = tree.open_ask()
    away(tree, "ana", "ben")
    away(tree, "Ana", " CY ")
    assert (sent_to(tree, ask), waiting_for(tree, "ben"), waiting_for(tree, "cy")) == (["cy"], [], [ask.id])
    with pytest.raises(NotAllowed, match="ben is not an approver of this ask any more"):
        approve(tree, ask, "ben")


async def test_a_deputy_is_not_sent_what_the_person_has_voted_on(tree, configure):
    configure(TWO_OF_THREE)
    ask = approve(tree, tree.open_ask(), "ana")
    away(tree, "ana", "dee")
    assert (sent_to(tree, ask), waiting_for(tree, "dee")) == (["ana", "ben", "cy"], [])


@pytest.mark.thorough
async def test_escalations_and_reminders_go_to_the_deputy(tree, configure):
    configure('approvers = ["cy"]', 'remind = "2h"', 'escalate = [{ after = "1h", approvers = ["ana"] }]')
    away(tree, "ana", "ben", hours=9)
    await tree.start()
    ask = tree.open_ask()
    with pytest.raises(NotAllowed):
        approve(tree, ask, "ben")
    tree.advance(HOUR)
    await until(lambda: any(each.person == "ben" and each.sent_at for each in tree.ask(ask).deliveries))
    tree.advance(HOUR)
    await until(lambda: tree.event_types("ask.reminded"))
    assert [each.person for each in tree.ask(ask).deliveries if each.purpose == "reminder"] == ["ben"]


async def test_a_deputy_is_asked_in_the_order_of_a_fallback(tree, telegram, slack):
    rules = policy(ANA_ALONE, 'channels = ["slack", "telegram"]', "fallback = true")
    tree.configure(telegram_table(telegram), slack.table(), PEOPLE, rules)
    for deputy, channel in (("ben", "slack"), ("cy", "telegram")):
        away(tree, "ana", deputy)
        assert [(each.person, each.channel) for each in tree.open_ask().deliveries] == [(deputy, channel)]


async def test_a_deputy_who_gains_an_account_gets_the_open_asks(tree, configure):
    configure(ANA_ALONE)
    warnings = away(tree, "ana", "eve").warnings
    assert warnings == ["the policy default cannot reach eve, who has no account on its channels"]
    ask, old = tree.open_ask(), read_config(tree.config_path).directory
    configure(ANA_ALONE, people="[people.eve]\ntelegram = 1005")
    tree.write(rerouting.follow_change, old, tree.app.config.directory)
    assert sent_to(tree, ask) == ["eve"]


async def test_a_chain_of_deputies_is_followed_and_a_circle_reaches_nobody(tree, configure):
    configure(ANA_ALONE)
    ask = tree.open_ask()
    away(tree, "ana", "ben", hours=3)
    away(tree, "ben", "cy", hours=2)
    assert tree.ask(ask).approvers == ["ana", "cy"]
    away(tree, "cy", "ana")
    assert (tree.ask(ask).approvers, sent_to(tree, ask)) == (["ana"], [])
    tree.advance(HOUR)
    assert approve(tree, ask, "cy").outcome == "approved by cy on behalf of ana via cli"


# One human, one vote


async def test_a_deputy_who_is_an_approver_has_one_vote(tree, configure):
    configure(TWO_OF_THREE)
    away(tree, "ana", "ben")
    ask = approve(tree, tree.open_ask(), "ben")
    with pytest.raises(AlreadyCounted):
        approve(tree, ask, "ben")
    assert approve(tree, ask, "cy").outcome == "approved by ben via cli and cy via cli"


async def test_a_deputy_for_two_has_one_vote(tree, configure):
    configure(TWO_OF_THREE)
    away(tree, "ana", "dee")
    away(tree, "ben", "dee")
    ask = approve(tree, tree.open_ask(), "dee")
    assert (ask.progress, waiting_for(tree, "dee")) == ("1 of 2, approved by dee on behalf of ana", [])
    with pytest.raises(AlreadyCounted):
        approve(tree, ask, "dee")


@pytest.mark.parametrize("order", [("ana", "dee"), ("dee", "ana")])
async def test_a_person_and_their_deputy_share_one_vote_but_either_can_reject(tree, configure, order):
    configure(TWO_OF_THREE)
    away(tree, "ana", "dee")
    ask = approve(tree, tree.open_ask(), order[0])
    with pytest.raises(AlreadyCounted, match="a yes for ana has been counted already"):
        approve(tree, ask, order[1])
    assert tree.respond(ask, by=order[1], decision="reject").status == "rejected"


async def test_a_vote_is_not_given_again_through_a_second_deputy(tree, configure):
    configure(TWO_OF_THREE)
    away(tree, "ana", "dee")
    ask = approve(tree, tree.open_ask(), "dee")
    away(tree, "ana", "eve")
    with pytest.raises(AlreadyCounted):
        approve(tree, ask, "eve")


async def test_a_deputy_votes_for_the_group_that_nobody_else_can_fill(tree, configure):
    configure('one_from_each = ["@ops", "@security"]', groups='ops = ["ana", "ben"]\nsecurity = ["cy"]')
    assert away(tree, "cy", "ben").warnings == []
    ask = approve(tree, tree.open_ask(), "ben")
    assert ask.progress == "1 of 2, approved by ben on behalf of cy; still needs one from ops"
    away(tree, "ben", "dee")  # Ben has had his say, so his own deputy has none for him.
    with pytest.raises(AlreadyCounted):
        approve(tree, ask, "dee")
    assert approve(tree, ask, "ana").on_behalf_of == {"ben": "cy"}


_someone = st.sampled_from("abcde")


@pytest.mark.thorough
@given(st.lists(st.tuples(st.dictionaries(_someone, st.none() | _someone), _someone), max_size=8), _someone)
def test_however_absences_change_nobody_counts_twice_and_the_requester_never(turns, requester):
    rule = Policy("default", (Stage(0, ("a", "b", "c"), ()),), quorum=3, requester_may_approve=False)
    directory, given_votes = Directory({name: {} for name in "abcde"}, {"default": rule}), []
    for deputies, voter in turns:
        given_votes += Voters(directory, rule, (requester,), deputies=deputies).choices(voter)
    counted = Voters(directory, rule, (requester,)).counted(given_votes)
    names = [name for vote in counted for name in {vote.person, vote.approver}]
    assert len(names) == len(set(names)) and requester not in names


@pytest.mark.parametrize(
    "deputies",
    [{"ana": "dee"}, {"ben": "ana"}, {"ben": "ana", "ana": "dee"}],
    ids=["through a deputy", "as a deputy", "as a link in a chain"],
)
async def test_a_requester_never_approves_their_own_ask(tree, configure, deputies):
    configure('approvers = ["ana", "ben"]', OTHERS_DECIDE)
    for absent, deputy in deputies.items():
        away(tree, absent, deputy)
    ask = asked_by(tree, "ana")
    for name in ("ana", "dee"):
        assert name not in sent_to(tree, ask) and waiting_for(tree, name) == []
        with pytest.raises(NotAllowed):
            approve(tree, ask, name)


async def test_a_requester_who_is_only_a_deputy_is_told_why_not(tree, configure):
    configure(ANA_ALONE, OTHERS_DECIDE)
    ask = asked_by(tree, "dee")
    warnings = away(tree, "ana", "dee").warnings
    assert warnings == ["1 open ask of the policy default must wait for someone who is away"]
    with pytest.raises(NotAllowed, match="dee asked for this"):
        approve(tree, ask, "dee")


# What a deputy's yes is worth


async def test_a_deputys_yes_outlasts_the_absence_but_not_their_standing(tree, configure):
    configure(TWO_OF_THREE)
    away(tree, "ana", "dee")
    half, whole = (approve(tree, tree.open_ask(), *each) for each in (["dee"], ["dee", "ben"]))
    tree.advance(HOUR)
    assert (tree.ask(half).approved_by, why_void(tree, whole)) == (["dee"], None)
    for rule, people in (
        ('approvers = ["ben", "cy", "dee"]\nquorum = 2', PEOPLE),
        (TWO_OF_THREE, "[people.cy]"),
        (TWO_OF_THREE, '[people.cy]\n[people.dee]\nrole = "viewer"'),
    ):
        configure(rule, people=people)
        assert tree.ask(half).approved_by == []
        assert why_void(tree, whole) == "dee on behalf of ana approved it, but may no longer do so"


async def test_a_deputy_can_edit_grant_answer_and_come_too_late(tree, configure):
    configure(ANA_ALONE)
    away(tree, "ana", "dee")
    edited = approve(tree, tree.open_ask(arguments={"n": 1}), "dee", arguments={"n": 2})
    assert edited.outcome == "approved by dee on behalf of ana via cli, with edits by dee"
    offering = asked_by(tree, None, ToolRequest(kind="approval", title="ls?", offers={"job": OFFER}))
    approve(tree, offering, "dee", grant="job")
    answered = tree.respond(tree.open_ask("Which?", "question"), by="dee", text="eu")
    assert answered.outcome == "answered by dee on behalf of ana via cli"
    with pytest.raises(AlreadyClosed, match="approved by ana"):
        approve(tree, tree.open_ask(), "ana", "dee")
    back(tree, "ana")
    assert tree.write(tree.app.asks.grants.use, [OFFER]).givers == ["dee on behalf of ana"]


@pytest.mark.thorough
async def test_a_deputy_decides_a_proposal_and_a_run_but_gives_no_yes_ahead(tree, configure):
    configure(ANA_ALONE)
    away(tree, "ana", "dee")
    tree.add_job(schedule={"cron": "@daily"}, approval="manual", propose=True, require_approval=True)
    assert tree.operate("approve", by=person("dee")).status != "proposed"
    with pytest.raises(NotAllowed):
        tree.operate("approve", by=person("dee"))
    assert tree.operate("run_now", by=person("dee")).status == "waiting_approval"
    tree.operate("approve", by=person("dee"))
    back(tree, "ana")
    await tree.start()
    assert (await tree.run_is("verified")).approved_by == "dee on behalf of ana"


async def test_a_deputy_sees_the_open_asks_of_a_job_that_is_hidden_from_them(tree, configure):
    configure(ANA_ALONE)
    tree.add_job(approval="manual", propose=True, viewers=["ana"])
    (ask,) = tree.asks()
    for change, sees in ((lambda: away(tree, "ana", "dee"), True), (lambda: back(tree, "ana"), False)):
        change()
        assert tree.read(tree.app.ask_access.sees, person("dee"), ask.id) == sees


# Setting it


@pytest.mark.parametrize(
    ("name", "to", "hours", "error"),
    [
        ("ana", "Ana", 1, "their own deputy"),
        ("ana", "vic", 1, "vic is a viewer"),
        ("vic", "ana", 1, "vic is a viewer"),
        ("ana", "zed", 1, "no person 'zed'"),
        ("ana", "@ops", 1, "@ops is a group; name one person: ben or cy"),
        ("ana", "ben", 20_000, "within two years"),
    ],
)
async def test_an_absence_that_cannot_work_is_refused(tree, configure, name, to, hours, error):
    configure(groups='ops = ["ben", "cy"]')
    with pytest.raises(Invalid, match=error):
        away(tree, name, to, hours)
    assert tree.read(tree.app.absences.current) == []


async def test_only_the_person_or_an_admin_sets_it_and_all_is_on_record(tree, configure):
    configure()
    with pytest.raises(NotAllowed, match="ben may not set the absence of ana"):
        away(tree, "ana", "ben", by=person("ben"))
    away(tree, "ana", "ben", by=person("ana"))
    with pytest.raises(NotAllowed):
        back(tree, "ana", by=person("ben"))
    back(tree, "ana", by=person("eve"))
    away(tree, "ana", by=person("eve"))
    tree.advance(HOUR)
    with pytest.raises(Conflict, match="ana is not away"):
        back(tree, "ana")
    tree.write(tree.app.absences.fire_due)
    rows = tree.read(lambda tx: tx.find_all(audit, subject="person ana"))
    assert [f"{row.action} {row.person}" for row in rows] == [
        *("person.refused ben", "person.away ana", "person.refused ben"),
        *("person.back eve", "person.away eve", "person.back sayso"),
    ]


async def test_doctor_says_when_an_absence_leaves_a_policy_unable_to_decide(tree, configure):
    configure(TWO_OF_THREE)
    away(tree, "ana", "cy")
    assert [each.status for each in tree.read(doctor.examine, tree.app.absences)] == ["ok"]
    away(tree, "ben", "cy")
    first, _ = tree.read(doctor.examine, tree.app.absences)
    assert first.status == "warning" and "cannot decide an approval without ana and ben" in first.detail
    configure(people="")  # The deputy has left.
    assert (
        "nobody stands in, as their deputy cy cannot"
        in tree.read(doctor.examine, tree.app.absences)[0].detail
    )
