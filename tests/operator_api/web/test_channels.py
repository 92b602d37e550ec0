"""What the Channels page, and all else that reports on channels, says of one that fails for some."""

import aiohttp
import pytest

from gateway.channels import channel_tests
from gateway.model.people import OPERATOR
from operator_api.doctor import channels as doctor
from operator_api.runtime import leadership, metrics, status
from tests.support.waiting import until
from tests.support.worktree import ANA, BEN, telegram_table


@pytest.fixture
async def blocked(tree, telegram, endpoint):
    tree.configure(telegram_table(telegram), endpoint.table(), accounts=("", 'role = "viewer"'))
    telegram.blocked.add(BEN)
    await tree.start()
    for person in ("ben", "ana"):
        await channel_tests.carry_out(tree.app.store, tree.app.config, OPERATOR, "telegram", person, 20)


async def warnings(tree):
    return [each async for each in doctor.examine(tree.app, "telegram") if each.status == "warning"]


@pytest.mark.thorough
async def test_all_name_the_one_that_fails(tree, blocked, visitor, cli, telegram, endpoint):
    page = await (await visitor("ana")).open("/inbox/channels")
    assert "Telegram failing for 1 of 2 ben failing" in page.text and "bot was blocked" in page.text
    assert "ana working" in page.text and "ops not tried yet" in page.text
    listed = " ".join(cli("channels", "list").out.split())
    assert "failing for 1 of 2" in listed and "telegram ben failing" in listed
    assert "messages to ben on telegram fail" in cli("jobs", "status").err
    (warning,) = await warnings(tree)
    assert warning.detail.startswith("messages to ben began to fail") and "--to ben" in warning.remedy
    scraped = tree.read(metrics.render, tree.app)
    assert 'sayso_destination_failing{channel="telegram",destination="ben"} 1.0' in scraped
    assert 'sayso_destination_failing{channel="telegram",destination="ana"} 0.0' in scraped
    assert 'sayso_channel_up{channel="telegram"} 1.0' in scraped
    async with aiohttp.ClientSession(
        tree.url, headers={"Authorization": f"Bearer {tree.token('read')}"}
    ) as api:
        channels = {each["name"]: each for each in (await (await api.get("/v1/channels")).json())["items"]}
    assert [each["status"] for each in channels["telegram"]["destinations"]] == ["failing", "working"]
    assert channels["telegram"]["last_delivery"]["person"] == "ana"
    telegram.say(ANA, "/status")
    await telegram.message("Messages to ben on telegram fail", ANA)
    assert all(endpoint.url not in each for each in (page.source, listed, scraped, str(channels)))


@pytest.mark.thorough
async def test_one_destination_is_tested_by_those_who_may(tree, blocked, visitor, telegram, endpoint):
    ana, ben = await visitor("ana"), await visitor("ben")
    telegram.blocked.clear()
    sent = len(telegram.messages)
    for form in (await ana.open("/inbox/channels")).forms:
        if "Test" in form.buttons:
            await ana.request("POST", form.action, data=form.fields)
    await endpoint.event("channel.tested")
    await until(lambda: telegram.messages[sent:])
    assert [each.chat for each in telegram.messages[sent:]] == [BEN]
    page = await ben.open("/inbox/channels")
    assert page.buttons == ["Sign out", "Send me a test"]
    for path in ("telegram/test?person=ana", "webhooks/test?place=ops"):
        await ben.request("POST", f"/inbox/channels/{path}", 403, data=page.forms[0].fields)
    await ana.request("POST", "/inbox/channels/telegram/test?place=-9", 404, data=form.fields)


@pytest.mark.thorough
async def test_a_change_that_waits_for_a_restart_is_named(tree, blocked, visitor, cli, monkeypatch, slack):
    tree.config_path.write_text(
        tree.config_path.read_text().replace('token = "', 'token = "1') + slack.table()
    )
    await until(lambda: tree.read(status.of_config).needs_restart)
    text = (await (await visitor("ana")).open("/inbox/channels")).text
    assert "[telegram] has changed in the config" in text and "[slack] is new in the config" in text
    assert "[webhooks]" not in text
    monkeypatch.setattr(leadership, "is_served", lambda app: True)
    assert "[telegram] has changed since the daemon started" in cli("channels", "list").out
    assert "restart it" in (await warnings(tree))[0].remedy
    monkeypatch.setattr(leadership, "is_served", lambda app: False)
    assert "restart" not in cli("channels", "list").out
