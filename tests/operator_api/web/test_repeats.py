"""A form that arrives twice."""

from datetime import timedelta

import pytest

from operator_api.tables import sent_forms
from operator_api.web import sign_ins
from tests.operator_api.web.visitor import sign_in_path


def tap(visitor, page, label, expect=200, **typed):
    return visitor.press(page, label, {"once": page.once, **typed}, expect)


async def test_the_same_form_is_carried_out_once_and_a_changed_one_again(tree, visitor):
    ask, ana = tree.open_ask(), await visitor("ana")
    page = await ana.open()
    for question in ("Why?", "Why?", "When?"):
        assert "Sent." in (await tap(ana, page, "Send comment", question=question)).text
    await tap(ana, await ana.open(), "Send comment", question="Why?")
    assert [each.text for each in tree.ask(ask).comments] == ["Why?", "When?", "Why?"]


async def test_a_late_repeat_does_not_claim_what_may_no_longer_be_so(tree, visitor):
    tree.add_job("größe", {"cron": "0 2 * * *"})
    ana = await visitor("ana")
    page = await ana.open("/inbox/jobs/größe")
    await tap(ana, await tap(ana, page, "Pause"), "Resume")
    tree.advance(60)
    again = await tap(ana, page, "Pause")
    assert "not done again" in again.text and "Pause" in again.buttons and tree.job("größe").enabled


async def test_a_repeat_is_known_after_a_new_sign_in_but_not_from_someone_else(tree, visitor):
    ask, once = tree.open_ask(timeout="10m"), {"once": "the same"}
    for person in ("ana", "ana", "ben"):
        browser = await visitor(person)
        await browser.press(await browser.open(), "+1 hour", once)
    assert tree.ask(ask).expires_at == ask.expires_at + timedelta(hours=2)


async def test_a_form_that_was_turned_down_is_judged_afresh_and_old_ones_are_forgotten(tree, visitor):
    tree.open_ask(timeout="30d")
    ana = await visitor("ana")
    page = await ana.open()
    for _ in "ab":
        await tap(ana, page, "Send comment", expect=422)
    await tap(ana, page, "Send comment", question="Why?")
    tree.advance(sign_ins.SESSION_SECONDS + 1)
    await tap(ana, await ana.sign_in(), "Approve")
    assert len(tree.read(lambda tx: tx.find_all(sent_forms))) == 1


async def test_a_link_signs_in_again_only_the_browser_that_used_it_and_not_for_long(tree, visitor):
    ana, other = await visitor(), await visitor()
    path = sign_in_path(tree)
    anas, others = await ana.open(path), await other.open(path)
    for has_lost_the_reply in (False, True, False):
        if has_lost_the_reply:
            ana.session.cookie_jar.clear()
        assert "Nothing is waiting" in (await tap(ana, anas, "Sign in as ana")).text
    await tap(other, others, "Sign in as ana", expect=401)
    tree.advance(sign_ins.LINK_SECONDS)
    await tap(ana, anas, "Sign in as ana", expect=401)
    assert tree.write(sign_ins.end_all, "ana") == 1


async def test_a_repeat_does_not_undo_a_sign_out(tree, visitor):
    ana = await visitor()
    offer = await ana.open(sign_in_path(tree))
    await tap(ana, await tap(ana, offer, "Sign in as ana"), "Sign out", expect=401)
    await tap(ana, offer, "Sign in as ana", expect=401)


@pytest.mark.parametrize("once", ["", "1"])
async def test_a_value_that_could_be_guessed_gives_no_second_sign_in(tree, visitor, once):
    ana = await visitor()
    offer = await ana.open(sign_in_path(tree))
    for status in (200, 401):
        await ana.press(offer, "Sign in as ana", {"once": once}, status)
