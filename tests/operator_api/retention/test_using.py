"""The setting, the command, the daemon and the streams."""

import json
from contextlib import aclosing

import aiohttp
import pytest

from gateway.store import events
from gateway.util.errors import ConfigError
from operator_api.doctor import retention as doctor
from tests.operator_api.http.test_http import next_event
from tests.operator_api.retention.aging import DAY, MANUAL, after, keeping, tables_with
from tests.operator_api.retention.test_rules import KEEP_ONE, run
from tests.support.audit import records
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ('"90m"', "months or minutes"),
        ('" 6 M"', "months or minutes"),
        ("90", 'write "90d"'),
        ('"0d"', "would keep nothing"),
        ("0", "would keep nothing"),
        ('"3 months"', "as days"),
        ('"1y"', "as days"),
        ('"-1d"', "not a duration"),
        ("false", 'or "keep"'),
    ],
)
def test_a_period_that_could_be_a_slip_is_refused(tree, written, said):
    with pytest.raises(ConfigError, match=f"retention.*runs.*{said}"):
        tree.configure(f"[retention]\nruns = {written}")


@pytest.mark.parametrize(
    ("table", "status", "said"),
    [
        ("", "warning", "grows without end"),
        (keeping("runs", period=" Keep"), "ok", "everything for good"),
        (keeping("runs", period="2 Weeks"), "ok", "runs for 14d"),
        (keeping("runs", period="90min"), "warning", "runs for 1h 30m"),
    ],
)
def test_the_doctor_says_what_is_kept(tree, table, status, said):
    tree.configure(table)
    (finding,) = doctor.examine(tree.app.config)
    assert (finding.status, said in finding.detail) == (status, True)


def test_the_command_counts_first_and_is_recorded(tree, cli):
    assert "Everything is kept" in cli("prune", "--dry-run").out
    tree.configure(keeping("asks", "events"))
    tree.advance(-3650 * DAY)
    tree.respond(tree.open_ask(), decision="approve")
    assert "Would remove 1 ask and 2 events" in cli("prune", "--dry-run").out
    assert (len(tree.asks()), records(tree, "store.pruned")) == (1, [])
    done = cli("prune", "--json")
    assert (done["asks"], done["events"], tree.asks()) == (1, 2, [])
    assert len(records(tree, "store.pruned")) == 1
    assert "Removed nothing" in cli("prune").out
    assert "up to 2 have been pruned" in cli("events", "--after", "1").err
    assert "no event 9" in cli("events", "--after", "9").err
    assert not cli("events").err


@pytest.mark.parametrize("by_age", ["", keeping("asks")], ids=["alone", "with retention"])
def test_the_command_tells_of_keep_runs(tree, cli, by_age):
    tree.configure(KEEP_ONE, by_age)
    for flags in ((), ("--dry-run",)):
        said = cli("prune", *flags).out
        assert ("keep_runs = 1" in said, "Everything is kept" in said) == (True, False)


@pytest.mark.thorough
async def test_the_command_works_through_a_server(tree, sayso, monkeypatch):
    tree.configure(keeping("asks"))
    tree.advance(-2 * DAY)
    tree.respond(tree.open_ask(), decision="approve")
    tree.advance(2 * DAY)
    await tree.start()
    monkeypatch.setenv("SAYSO_TOKEN", tree.token("admin"))
    assert "Removed 1 ask" in (await sayso.run("--server", tree.url, "prune")).out


@pytest.mark.thorough
async def test_the_daemon_follows_the_config(tree):
    tree.configure(KEEP_ONE)
    tree.add_job(schedule=MANUAL)
    run(tree, "precious\ndone"), run(tree)
    tree.respond(tree.open_ask(), decision="approve")
    tree.advance(2 * DAY)
    await tree.start()
    await until(lambda: not tables_with(tree, "precious"), "the output to be freed")
    tree.config_path.write_text(f"{tree.config_path.read_text()}\n{keeping('asks')}")
    await until(lambda: records(tree, "config.reloaded"), "the reload")
    assert "asks for 1d" in str(records(tree, "config.reloaded"))
    assert tree.asks()
    await until(lambda: tree.advance(600) or not tree.asks(), "the ask to be pruned")


@pytest.mark.parametrize(("last_seen", "reason"), [(1, "pruned"), (999, "ahead"), (2, None)])
async def test_a_stream_is_told_of_a_gap_and_goes_on(tree, last_seen, reason):
    tree.configure(keeping("events"))
    tree.open_ask(), tree.open_ask()
    await after(tree, 2)
    await tree.start()
    headers = {"Authorization": f"Bearer {tree.token('read')}", "Last-Event-ID": str(last_seen)}
    async with aiohttp.request("GET", f"{tree.url}/v1/events", headers=headers) as stream:
        if reason:
            gap = await next_event(stream)
            assert (gap["event"], json.loads(gap["data"])["data"]["reason"]) == ("stream.gap", reason)
        tree.open_ask()
        assert (await next_event(stream))["event"] == (
            "ask.created" if reason == "ahead" else "token.created"
        )


async def test_a_slow_reader_is_told_when_pruning_overtakes_it(tree):
    tree.configure(keeping("events"))
    tree.open_ask()
    async with aclosing(events.resume(tree.app.store, 0)) as stream:
        await anext(stream)
        tree.open_ask()
        await after(tree, 2)
        tree.open_ask("Seen")
        gap, (event,) = await anext(stream), await anext(stream)
    assert (gap.reason, gap.pruned_to, event.data["title"]) == ("pruned", 2, "Seen")
