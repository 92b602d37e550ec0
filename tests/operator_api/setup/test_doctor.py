"""`sayso doctor`."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from operator_api.runtime import leadership
from tests.connectors.peers import FolderPeer
from tests.fakes.model import HANG
from tests.fakes.telegram import TOKEN
from tests.support import mail
from tests.support.waiting import until
from tests.support.worktree import ANA, BEN, agent_table, telegram_table

CHOSEN = "[scheduler]\nstrict = true\n[sandbox]\nmode = 'off'\n[retention]\nruns = '90d'"


@pytest.fixture
def troubles(command):
    """The failures of one run, as text. Each must say how to mend it."""

    async def run(*options, expect=1):
        findings = json.loads((await command("doctor", "--json", *options, expect=expect)).out)
        assert all(each["remedy"] for each in findings if each["status"] != "ok")
        return [f"{each['detail']} -> {each['remedy']}" for each in findings if each["status"] == "failed"]

    return run


async def test_a_sound_set_up_passes_and_nothing_is_sent_or_taken(
    real_tree, command, telegram, slack, post, endpoint, model
):
    real_tree.configure(
        telegram_table(telegram),
        slack.table(),
        post.table(),
        endpoint.table(),
        agent_table(model),
        CHOSEN,
        accounts=('role = "admin"', 'role = "approver"'),
    )
    real_tree.config_path.chmod(0o600)
    model.will("OK")
    telegram.say(ANA, "yes")
    findings = await command("doctor", "--json")
    passed = {each["check"] for each in findings if each["status"] == "ok"}
    assert passed == {
        "config",
        "people",
        "retention",
        "store",
        "model",
        "telegram",
        "slack",
        "email",
        "webhooks",
    }
    assert [each["check"] for each in findings if each["status"] != "ok"] == ["daemon"]
    assert "getUpdates" not in dict(telegram.calls)
    assert not any((telegram.messages, slack.messages, slack.sockets, post.smtp.mails, endpoint.attempts))


async def test_each_wrong_secret_is_named_and_none_is_shown(
    real_tree, troubles, telegram, slack, post, model
):
    wrong = "very-wrong-secret"
    real_tree.configure(
        telegram_table(telegram, f"1:{wrong}"),
        slack.table(app_token=f"xapp-{wrong}"),
        post.table(imap=f', password = "{wrong}"'),
        agent_table(model, key=wrong),
    )
    found = await troubles()
    expected = ("`api_key` under [agent]", "@BotFather", "connections:write", "password in `imap`")
    assert [sum(words in each for each in found) for words in expected] == [1, 1, 1, 1]
    assert wrong not in str(found)


async def test_what_would_lose_a_message_or_an_answer_is_found(
    real_tree, troubles, telegram, slack, post, endpoint
):
    policy = '[people.cat]\n[policies.night]\napprovers = ["cat"]'
    real_tree.configure(
        telegram_table(telegram), slack.table(), post.table(), endpoint.table(extra="events = []"), policy
    )
    telegram.webhook = True
    telegram.chats.remove(BEN)
    slack.scopes.remove("chat:write")
    post.smtp.refusals[mail.BEN] = "550 5.1.1 No such user"
    await endpoint.stop()
    found = await troubles()
    expected = (
        "deleteWebhook",
        f"cannot reach {BEN}",
        "chat:write",
        "No such user",
        "[webhooks.ops]",
        "pair telegram cat",
    )
    assert [sum(words in each for each in found) for words in expected] == [1] * len(found)
    assert "secret-path" not in str(found)


async def test_a_slack_app_that_cannot_send_files_is_pointed_out(real_tree, command, slack):
    real_tree.configure(slack.table())
    slack.scopes.remove("files:write")
    (finding,) = [each for each in await command("doctor", "--json") if "files:write" in each["detail"]]
    assert (finding["status"], "reinstall" in finding["remedy"].lower()) == ("warning", True)


async def test_a_service_that_hangs_costs_only_the_time_limit(real_tree, troubles, model):
    real_tree.configure(agent_table(model))
    model.will(HANG)
    (found,) = await troubles("--timeout", "0.3s")
    assert "no answer within 0.3s" in found


async def test_a_running_daemons_trouble_is_passed_on(real_tree, troubles, telegram):
    real_tree.configure(telegram_table(telegram))
    telegram.webhook = True
    async with leadership.as_daemon(real_tree.app.config.data):
        await real_tree.start()
        await until(lambda: real_tree.event_types("channel.down"))
        assert any("the daemon cannot receive answers" in each for each in await troubles())


async def test_a_taken_port_a_damaged_store_and_a_bad_config(real_tree, troubles, endpoint):
    real_tree.configure(listen=f"127.0.0.1:{endpoint.port}")
    assert "Change `listen`" in (await troubles())[0]
    real_tree.close()
    Path(".sayso/sayso.db").write_bytes(b"not a database" * 100)
    assert "sayso restore" in (await troubles())[0]
    real_tree.config_path.write_text("[sever]")
    assert "did you mean 'server'" in (await troubles(expect=2))[0]


async def test_a_connector_from_another_package_can_check_itself(real_tree, troubles, tmp_path, monkeypatch):
    folder = FolderPeer(tmp_path, monkeypatch)
    real_tree.configure(folder.table, accounts=folder.accounts)
    (folder.root / "ben").rmdir()
    assert await troubles() == [f"{folder.root / 'ben'} is missing -> Make it"]


async def test_a_quorum_that_too_few_would_hear_of_is_found(real_tree, troubles, telegram):
    real_tree.configure(telegram_table(telegram), "[people.cat]\n[policies.default]\nquorum = 3")
    (found,) = await troubles()
    assert "only 2 of the 3 people needed -> Run `sayso pair telegram cat`" in found


async def warnings(command, check):
    findings = await command("doctor", "--json")
    return [each["detail"] for each in findings if (each["check"], each["status"]) == (check, "warning")]


async def test_strict_is_recommended_only_until_someone_has_chosen(real_tree, command):
    assert await warnings(command, "config") == ["a script's steps can still start after a no"]
    real_tree.configure("[scheduler]\nstrict = false")
    assert await warnings(command, "config") == []


async def test_a_config_with_no_word_on_the_sandbox_is_pointed_out(real_tree, command):
    assert await warnings(command, "sandbox") == [
        "there is none, so a job can read the config and approve its own asks"
    ]


async def test_a_sandbox_that_cannot_start_is_a_failure(real_tree, troubles, monkeypatch):
    monkeypatch.setattr("scheduler.sandbox.bubblewrap.BUBBLEWRAP", "not-installed")
    real_tree.add_job(sandbox="confine")
    (found,) = await troubles()
    assert "apt-get install bubblewrap -> See to that, or each run under confine fails" in found


@pytest.mark.thorough
async def test_data_that_a_job_or_git_could_delete_is_pointed_out(real_tree, command, tmp_path_factory):
    Path("site").mkdir()
    real_tree.add_job("beside", path="site")
    assert await warnings(command, "store") == []
    real_tree.add_job("above")
    assert "where the job above works" in (await warnings(command, "store"))[0]
    Path(".git").mkdir()
    assert "git clean" not in (await warnings(command, "store"))[0]
    Path(".git/HEAD").write_text("ref: refs/heads/main\n")
    assert "git clean" in (await warnings(command, "store"))[0]
    real_tree.close()
    safe = Path(".sayso").rename(tmp_path_factory.mktemp("state") / "sayso")
    real_tree.configure(f"[store]\ndir = '{safe}'")
    assert await warnings(command, "store") == []


async def test_warnings_do_not_fail(real_tree, command, telegram, tmp_path, monkeypatch):
    folder = FolderPeer(tmp_path, monkeypatch)
    import sayso_folder

    unchecked = type("Unchecked", (sayso_folder.FolderConnector,), {"check": None})
    monkeypatch.setattr(sayso_folder, "CHANNEL", replace(sayso_folder.CHANNEL, connect=unchecked))
    real_tree.configure(telegram_table(telegram), folder.table, "[people.cat]")
    real_tree.config_path.chmod(0o644)
    shown = (await command("doctor")).out
    expected = (
        "chmod 600",
        "cat has no account",
        "sayso channels test folder",
        "sayso serve",
        "strict = true",
        "ana, ben and cat have no role",
        "Add [retention]",
        "0 failures, 8 warnings",
    )
    assert ([words for words in expected if words not in shown], TOKEN in shown) == ([], False)
