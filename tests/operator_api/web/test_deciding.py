import json
from datetime import timedelta

import pytest

from tests.support.worktree import ONLY_ANA

TWO_MUST_AGREE = "[policies.default]\nquorum = 2"


async def test_approving_and_rejecting_with_a_reason(tree, visitor):
    ana = await visitor("ana")
    first = tree.open_ask()
    await ana.press(await ana.open(), "Approve")
    second = tree.open_ask()
    await ana.press(await ana.open(), "Reject", {"comment": "Not on\na Friday"})
    assert tree.ask(first).summary == "approved by ana via web"
    assert tree.ask(second).summary == "rejected by ana via web: Not on\na Friday"


async def test_a_question_takes_an_option_or_words_that_are_no_command(tree, visitor):
    ana = await visitor("ana")
    ask = tree.open_ask("Where?", "question", options=["eu", "us"])
    page = await ana.open()
    assert "Send answer" not in page.buttons
    await ana.press(page, "us")
    assert tree.ask(ask).answer == "us"

    ask = tree.open_ask("And the trial?", "question", timeout="1h")
    page = await ana.open()
    assert "answer is empty" in (await ana.press(page, "Send answer", {"text": " "}, expect=422)).text
    await ana.press(page, "Send answer", {"text": "extend by 2d"})
    assert tree.ask(ask).answer == "extend by 2d"


@pytest.mark.parametrize("text", ["2", "AUTO.", "    indented: true\n    next: 1\n"])
async def test_an_answer_of_ones_own_is_taken_as_it_is(tree, visitor, text):
    ana = await visitor("ana")
    ask = tree.open_ask("Workers?", "question", options=["auto", "none"], allow_other=True)
    await ana.press(await ana.open(), "Send answer", {"text": text})
    assert tree.ask(ask).answer == text


async def test_a_vote_counts_once_across_channels_and_shows_progress(tree, visitor):
    tree.configure(TWO_MUST_AGREE)
    ask, ana, ben = tree.open_ask(), await visitor("ana"), await visitor("ben")
    stale = await ana.open()
    tree.respond(ask, "ana", decision="approve")
    assert "counted already" in (await ana.press(stale, "Approve", expect=409)).text
    anas, bens = await ana.open(), await ben.open()
    assert "1 of 2, approved by ana" in anas.text and "Approve" not in anas.buttons
    assert anas.text.startswith("Asks") and bens.text.startswith("(1) Asks")
    await ben.press(bens, "Approve")
    assert tree.ask(ask).outcome == "approved by ana via cli and ben via web"


async def test_only_an_approver_decides(tree, visitor):
    tree.configure(ONLY_ANA)
    ask, ben = tree.open_ask(), await visitor("ben")
    page = await ben.open()
    assert page.buttons == ["Sign out"]
    form = page.form_with("Sign out").fields | {"do": "approve"}
    await ben.request("POST", f"/inbox/asks/{ask.id}", 403, data=form)
    assert tree.event_types("ask.") == ["ask.created", "ask.refused"]


async def test_a_deadline_is_extended_and_words_that_come_after_it_are_given_back(tree, visitor):
    ask, ana = tree.open_ask(timeout="10m"), await visitor("ana")
    page = await ana.press(await ana.open(), "+1 hour")
    assert "Expires in 70 minutes, extended by ana" in page.text
    assert tree.ask(ask).expires_at == ask.expires_at + timedelta(hours=1)
    page = await ana.open()
    tree.advance(70 * 60)
    late = await ana.press(page, "Approve", {"comment": "Looks right"}, expect=409)
    assert "Too late" in late.text and "Looks right" in late.text
    assert tree.ask(ask).status == "expired"


async def test_an_edit_is_checked_at_once_and_changes_only_what_was_changed(tree, visitor):
    ask = tree.open_ask(arguments={"replicas": 2, "file": "a\r\nb\r\n", "note": "\nkept\u200b "})
    ana = await visitor("ana")
    page = await ana.open()
    for button, typed, reason in (
        ("Approve as edited", "{", "not valid JSON"),
        ("Approve as edited", '"3"', "does not fit"),
        ("Approve as edited", "2.5", "whole number"),
        ("Approve", "3", "is for the original"),
    ):
        page = await ana.press(page, button, {"argument-0": typed}, expect=422)
        assert reason in page.text and page.form_with(button).fields["argument-0"] == typed
    file = page.form_with("Approve").fields["argument-1"]
    await ana.press(page, "Approve as edited", {"argument-1": file.replace("b", "c")})
    assert tree.ask(ask).arguments == {"replicas": 3, "file": "a\r\nc\r\n", "note": "\nkept\u200b "}
    assert tree.ask(ask).outcome == "approved by ana via web, with edits by ana"


@pytest.mark.thorough
async def test_an_address_follows_an_edit_but_a_yes_does_not(tree, visitor):
    tree.configure(TWO_MUST_AGREE)
    ask, ana = tree.open_ask(arguments={"command": "ls"}), await visitor("ana")
    stale = await ana.open(f"/inbox/asks/{ask.id}")
    edited = tree.respond(ask, "ben", decision="approve", arguments={"command": "rm x"})
    fresh = await ana.press(stale, "Approve", expect=409)
    assert "rm x" in fresh.text and tree.ask(edited).approved_by == ["ben"]
    assert (await ana.open(stale.path)).form_with("Approve") == fresh.form_with("Approve")
    await ana.press(fresh, "Approve")
    assert tree.ask(edited).status == "approved"


async def test_a_long_list_comes_in_pages(tree, visitor):
    for title in ("First?", "Second?", "Third?"):
        tree.open_ask(title)
    ana = await visitor("ana")
    page = await ana.open("/inbox?limit=2")
    (more,) = (address for address in page.addresses if "cursor=" in address)
    rest = await ana.open(more)
    assert "Third?" not in page.text and "Third?" in rest.text and "Second?" not in rest.text


@pytest.mark.thorough
async def test_a_page_is_streamed_as_it_changes_until_its_session_ends(tree, visitor):
    ana = await visitor("ana")
    page = await ana.open()
    async with ana.stream(page.live) as stream:
        pages = (json.loads(line[5:]) async for line in stream.content if line.startswith(b"data:"))
        assert "Nothing is waiting" in await anext(pages)
        tree.open_ask("Live?")
        assert "Live?" in await anext(pages)
        await ana.press(page, "Sign out", expect=401)
        tree.open_ask("Private?")
        assert not any(["Private?" in later async for later in pages])
