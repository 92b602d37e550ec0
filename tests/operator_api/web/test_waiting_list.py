"""The list of asks, also while it is left open."""

import re

from tests.support.worktree import ONLY_ANA

POLICIES = ONLY_ANA + '\n[policies.bens]\napprovers = ["ben"]\n[policies.both]\nquorum = 2\n'


def cards(page):
    return re.findall(r'<article id="(ask_\w+)"', page.source)


def ids(*asks):
    return [each.id for each in asks]


async def test_a_list_left_open_shows_new_cards_however_many_have_closed_and_stays_bounded(tree, visitor):
    ana, waits = await visitor("ana"), tree.open_ask("Still here?")
    live, closed = (await ana.open("/inbox?limit=2")).live, []
    for number in range(5):
        tree.advance(1)
        ask = tree.open_ask(f"Number {number}?")
        assert cards(await ana.open(live)) == ids(waits, *closed[-2:], ask)
        closed.append(tree.respond(ask, decision="approve"))
    assert re.search("Recently closed Number 2.*Number 1.*Number 0", (await ana.open(live)).text)


async def test_an_ask_that_closes_on_a_later_page_gets_no_card_on_this_one(tree, visitor):
    ana, asks = await visitor("ana"), [tree.open_ask() for _ in range(4)]
    live = (await ana.open("/inbox?limit=2")).live
    tree.advance(1)
    tree.respond(asks[3], decision="approve")
    assert cards(await ana.open(live)) == ids(*asks[:2])
    tree.respond(asks[0], decision="approve")
    assert cards(await ana.open(live)) == ids(*asks)


async def test_a_later_page_that_has_emptied_leads_back(tree, visitor):
    ana, first, second = await visitor("ana"), tree.open_ask(), tree.open_ask()
    (more,) = (each for each in (await ana.open("/inbox?limit=1")).addresses if "cursor=" in each)
    tree.respond(second, decision="approve")
    page = await ana.open(more)
    assert "Nothing is waiting" not in page.text and "Back to the oldest asks" in page.text
    tree.respond(first, decision="approve")
    assert "Nothing is waiting" in (await ana.open(more)).text


async def test_what_waits_for_me_is_marked_and_has_a_list_in_which_cards_keep_their_place(tree, visitor):
    tree.configure(POLICIES)
    ana, bens = await visitor("ana"), tree.open_ask(policy="bens")
    page = await ana.open("/inbox?mine=1")
    assert "Nothing needs you" in page.text and "All 1 For you 0" in page.text
    both, taken = tree.open_ask(policy="both"), tree.open_ask(policy="both")
    assert re.findall(r"approval for (\w+)", (await ana.open()).text) == ["others", "you", "you"]
    tree.advance(1)
    tree.respond(both, decision="approve")
    for ask in (taken, bens):
        tree.respond(ask, "ben", decision="reject")
    assert cards(await ana.open(page.live)) == ids(both, taken)
    assert cards(await ana.open("/inbox?mine=1")) == []


async def test_a_decision_leads_back_to_the_list_that_it_came_from(tree, visitor):
    ana, _ = await visitor("ana"), tree.open_ask()
    assert "/inbox?mine=1" in (await ana.press(await ana.open("/inbox?mine=1"), "Approve")).addresses


async def test_without_javascript_no_form_leads_to_a_page_with_an_asks_buttons(tree, visitor):
    tree.configure(POLICIES)
    ana, ask = await visitor("ana"), tree.open_ask(policy="both", timeout="1h")
    for path, label in ((f"/inbox/asks/{ask.id}", "+1 hour"), ("/inbox", "Approve")):
        page = await ana.press(await ana.open(path), label)
        assert page.buttons == ["Sign out"] and path in page.addresses
    page = await ana.open()
    assert "you have approved" in page.text and "for others" not in page.text
