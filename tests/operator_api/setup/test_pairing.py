"""`sayso pair telegram`."""

import re
import signal
from codecs import BOM_UTF8

import pytest

from gateway.channels import pairing
from gateway.util.errors import ConfigError
from gateway.util.ids import new_key
from operator_api.app import read_config
from operator_api.setup.accounts import write_account
from tests.fakes.telegram import TOKEN
from tests.support.stored import places_of
from tests.support.waiting import until
from tests.support.worktree import ANA, STRANGER, telegram_table

CAT = 1003


@pytest.fixture
async def invite(tree, telegram):
    tree.configure("# Ours.", telegram_table(telegram))
    await tree.start()

    def invite(person):
        tree.write(pairing.invite, "telegram", person, code := new_key(), 600)
        return code

    return invite


async def answer_to_start(telegram, account, code, **where):
    return (await telegram.reply_to(telegram.say(account, f"/start {code}", **where))).text


def account_of(tree, person):
    return read_config(tree.config_path).directory.people.get(person, {}).get("telegram")


async def code_shown_by(child):
    pattern = r"https://t\.me/SaysoTestBot\?start=(\w+)"
    return (await until(lambda: re.search(pattern, child.out), "a link"))[1]


@pytest.mark.thorough
async def test_a_new_person_is_written_down_is_sent_what_waits_and_can_decide_at_once(tree, telegram, invite):
    ask, code = tree.open_ask(), invite("cat")
    assert "paired as cat" in await answer_to_start(telegram, CAT, code)
    telegram.press(CAT, await telegram.message("Deploy?", CAT), "Approve")
    assert (await tree.closed(ask)).decisions[0].person == "cat"
    assert "paired as" in next(each.text for each in telegram.messages if each.chat == CAT)
    assert (account_of(tree, "cat"), "# Ours." in tree.config_path.read_text()) == (str(CAT), True)
    assert not places_of(code, tree.path / ".sayso")


async def test_a_link_works_once_in_time_and_until_a_newer_one_is_made(tree, telegram, invite):
    replaced, used, late = invite("cat"), invite("Cat"), invite("dan")
    assert "expired" in await answer_to_start(telegram, STRANGER, replaced)
    first, second = (telegram.say(account, f"/start {used}") for account in (CAT, STRANGER))
    assert "paired as" in (await telegram.reply_to(first)).text
    assert "has been used" in (await telegram.reply_to(second)).text
    tree.advance(600)
    assert "expired" in await answer_to_start(telegram, STRANGER, late)
    assert (account_of(tree, "Cat"), str(STRANGER) in tree.config_path.read_text()) == (str(CAT), False)


async def test_a_group_anothers_account_and_a_broken_config_pair_nobody(tree, telegram, invite):
    before, code = tree.config_path.read_text(), invite("cat")
    assert "only in a private chat" in await answer_to_start(telegram, CAT, code, chat=-100)
    assert "belongs to someone else" in await answer_to_start(telegram, ANA, code)
    assert tree.config_path.read_text() == before
    tree.config_path.write_text(f"{before}\n[broken")
    assert "cannot save it" in await answer_to_start(telegram, CAT, invite("cat"))
    assert "cat" not in tree.app.config.directory.people


async def test_a_new_account_replaces_the_old_one(tree, telegram, invite):
    assert "paired as" in await answer_to_start(telegram, CAT, invite("ana"))
    await until(lambda: tree.event_types("config.reloaded"))
    assert not tree.app.config.directory.identify("telegram", str(ANA)).known


@pytest.mark.thorough
async def test_with_no_daemon_the_command_polls_and_makes_way_when_one_starts(real_tree, telegram, sayso):
    real_tree.configure(telegram_table(telegram))
    alone = await sayso.start("pair", "telegram", "cat")
    assert "paired as cat" in await answer_to_start(telegram, CAT, await code_shown_by(alone))
    result = await alone.result()
    assert (result.status, "█" in result.out, "Paired cat with User 1003" in result.out) == (0, True, True)
    assert "these policies: default." in result.out

    waiting = await sayso.start("pair", "telegram", "dan", "--json")
    code = await code_shown_by(waiting)
    await until(lambda: telegram.polling)
    daemon = await sayso.serve()
    await daemon.says("telegram: connected")
    result = await waiting.signal(signal.SIGINT)
    assert (result.status, "withdrawn" in result.err) == (1, True)
    assert "expired" in await answer_to_start(telegram, STRANGER, code)
    assert "409" not in daemon.err + result.err


async def test_what_stands_in_the_way_is_said_before_any_link(real_tree, telegram, command, monkeypatch):
    assert "Telegram is not set up" in (await command("pair", "telegram", "cat", expect=2)).err
    real_tree.configure(telegram_table(telegram, token=f"{TOKEN}x"))
    error = (await command("pair", "telegram", "cat", expect=1)).err
    assert ("refused the bot token" in error, TOKEN in error) == (True, False)
    assert "is not a name" in (await command("pair", "telegram", "a b", expect=2)).err
    assert "at most 7d" in (await command("pair", "telegram", "cat", "--expires", "8d", expect=2)).err
    monkeypatch.setenv("SAYSO_RUN_ID", "run_1")
    assert "a run may not" in (await command("pair", "telegram", "cat", expect=1)).err


@pytest.mark.parametrize("person", ["ANA", "new.one"])
@pytest.mark.parametrize(
    "text",
    [
        '[people.ana] # her\nslack = "U01ANA"\n\n# The rules.\n[policies.default]\napprovers = ["ana"]',
        "[people.ana]\ntelegram = 5 # her\n[server]\n[people.ben]\n",
        'people = { ana = { slack = "U01ANA" } } # her\n',
        '[people]\nana = { slack = "U01ANA" } # her\n',
        'people.ana.slack = "U01ANA" # her\n',
    ],
)
def test_every_way_of_writing_people_is_edited_in_place(tmp_path, text, person):
    real, path = tmp_path / "real.toml", tmp_path / "sayso.toml"
    real.write_bytes(BOM_UTF8 + text.replace("\n", "\r\n").encode())
    real.chmod(0o640)
    path.symlink_to(real)
    write_account(path, person, "telegram", "77")
    assert read_config(path).directory.identify("telegram", "77").person == person.lower()
    saved = real.read_bytes()
    assert (saved[:3], saved.count(b"\n"), b"# her" in saved) == (BOM_UTF8, saved.count(b"\r\n"), True)
    assert real.stat().st_mode & 0o777 == 0o640
    assert b"# The rules.\r\n[policies" in saved or "rules" not in text


def test_a_config_that_cannot_be_written_says_what_to_add(tree, monkeypatch):
    def read_only(path, content):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr("operator_api.setup.accounts.write_atomically", read_only)
    with pytest.raises(ConfigError, match=r"Read-only.*`telegram = 77` under \[people.cat\]"):
        write_account(tree.config_path, "cat", "telegram", "77")
