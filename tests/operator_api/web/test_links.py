"""The pages to which messages link."""

import re

import pytest

from gateway.model.people import Directory
from gateway.store import events
from operator_api.tables import sent_forms
from tests.support.waiting import until
from tests.support.worktree import ANA, BEN, telegram_table

PUBLIC = "https://sayso.test"


@pytest.fixture
async def linked(tree, visitor, telegram):
    """An ask that needs two votes, and the link that Telegram got for ana."""
    tree.configure(
        telegram_table(telegram), "[policies.default]\nquorum = 2", server=f'public_url = "{PUBLIC}"'
    )
    ask, holder = tree.open_ask(arguments={"command": "ls"}), await visitor()
    await telegram.message("Deploy?", ANA)
    await until(lambda: tree.event_types("channel.up"))
    (sent,) = (fields["text"] for _, fields in telegram.calls if fields.get("chat_id") == str(ANA))
    return ask, holder, re.search(rf"{PUBLIC}(/a/[\w-]+)", sent)[1]


async def test_a_link_decides_as_its_person_and_opening_it_does_nothing(tree, linked):
    ask, holder, path = linked
    await until(lambda: tree.event_types("channel.up"), "the last event of the start")
    before = tree.read(events.latest_id)
    await holder.request("HEAD", path)
    page = await holder.open(f"{path}?do=approve")
    assert tree.read(events.latest_id) == before
    await holder.press(page, "Approve", headers={"Origin": "https://other.test"}, expect=403)
    assert "1 of 2, approved by ana" in (await holder.press(page, "Approve")).text
    tree.respond(ask, "ben", decision="approve")
    assert "Approved by ana via web and ben via cli" in (await holder.open(path)).text


@pytest.mark.thorough
async def test_a_link_reaches_nothing_else(tree, linked):
    ask, holder, path = linked
    other = tree.open_ask("Other?")
    page = await holder.open(path)
    assert {address for address in page.addresses if "/static/" not in address} == {"#content", path}
    await holder.press(page, "Reject", {"ask": other.id})
    assert tree.ask(other).status == "pending"
    await holder.open(f"/inbox/asks/{ask.id}", expect=401)
    await holder.open(path[:-1], expect=404)


async def test_a_link_follows_an_edit_but_a_yes_does_not(tree, linked):
    ask, holder, path = linked
    stale = await holder.open(path)
    edited = tree.respond(ask, "ben", decision="approve", arguments={"command": "rm x"})
    fresh = await holder.press(stale, "Approve", expect=409)
    assert "rm x" in fresh.text and tree.ask(edited).approved_by == ["ben"]
    await holder.press(fresh, "Approve")
    assert tree.ask(edited).status == "approved"


async def test_a_link_dies_with_the_account_that_it_was_sent_to(tree, linked):
    ask, holder, path = linked
    page, directory = await holder.open(path), tree.app.config.directory
    directory.adopt(Directory({**directory.people, "ana": {"telegram": "7"}}, directory.policies))
    await holder.press(page, "Approve", expect=404)
    assert tree.ask(ask).decisions == []


async def test_a_comment_that_arrives_twice_counts_once_and_the_link_is_not_stored(tree, linked):
    ask, holder, path = linked
    page = await holder.open(path)
    for _ in "ab":
        led_to = await holder.press(page, "Send comment", {"question": "Why?", "once": page.once})
        assert led_to.path == f"{path}?done=commented&from=ask"
    assert len(tree.ask(ask).comments) == 1
    assert path not in str(tree.read(lambda tx: tx.find_all(sent_forms)))


@pytest.mark.thorough
async def test_signing_out_ends_a_persons_links_and_leaves_the_ask_to_them(tree, linked, telegram, cli):
    ask, holder, path = linked
    await telegram.message("Deploy?", BEN)
    page = await holder.open(path)
    tree.token("admin", "ana", "shortcut")
    said = cli("inbox", "ana", "--sign-out").out
    assert (
        "ended 1 personal link" in said and "Settings > Devices" in said and "tokens revoke shortcut" in said
    )
    assert "On slack" not in said  # It is not set up.
    await holder.press(page, "Approve", expect=404)
    tree.respond(ask, "ben", decision="approve")

    def edited():
        return [
            each["text"]
            for name, each in telegram.calls
            if (name, each.get("chat_id")) == ("editMessageText", str(ANA))
        ]

    assert f"{PUBLIC}/inbox/asks/{ask.id}" in (await until(edited))[0]
    await telegram.tap(ANA, await telegram.message("Deploy?", ANA), "Approve")
    assert tree.ask(ask).status == "approved"
    assert [cli("inbox", name, "--sign-out", "--json")["links_ended"] for name in ("ana", "ben")] == [0, 1]


@pytest.mark.parametrize(
    ("listen", "public_url", "flags", "advice"),
    [
        ("127.0.0.1:8787", None, [], "in front of 127.0.0.1:8787"),
        ("[::1]:8787", "http://localhost:8787", [], "set `public_url`"),
        ("0.0.0.0:8787", None, [], "http://NAME-OF-THIS-MACHINE:8787"),
        ("127.0.0.1:8787", PUBLIC, ["--local"], "Leave out --local"),
        ("127.0.0.1:8787", PUBLIC, [], None),
    ],
)
def test_a_code_that_no_phone_can_open_says_what_to_do(real_tree, cli, listen, public_url, flags, advice):
    real_tree.configure(listen=listen, server=f'public_url = "{public_url}"' if public_url else "")
    said = cli("inbox", "ana", "--qr", *flags).err
    assert ("A phone cannot open" in said and advice in said) if advice else "phone" not in said


async def test_a_link_shows_earlier_votes_and_keeps_a_draft_while_its_holder_asks_back(tree, linked):
    ask, holder, path = linked
    tree.respond(ask, decision="approve", comment="Harmless")
    tree.respond(ask, "ben", decision="approve", arguments={"command": "rm x"})
    typed = {"question": "Why?", "argument-0": "rm y"}
    page = await holder.press(await holder.open(path), "Send comment", typed)
    assert re.search(
        r"ana approved via cli no longer counts.*Harmless.*ben edited.*-ls \+rm x.*Why", page.text
    )
    assert page.form_with("Approve").fields["argument-0"] == "rm y"
