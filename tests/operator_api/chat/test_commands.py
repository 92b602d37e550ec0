"""Chat commands, as a connector hands them in."""

from itertools import count

import pytest

from gateway.channels.inbound import Inbox
from gateway.model.connector import Incoming
from tests.support.waiting import until
from tests.support.worktree import ANA, BEN, STRANGER, person, telegram_table

DAILY = {"cron": "0 2 * * *"}


@pytest.fixture
async def say(tree, telegram):
    agent = '[agent]\nmodel = "m"\napi_key = "planted-secret"\nbase_url = "http://127.0.0.1:1"'
    tree.configure(telegram_table(telegram), agent, server='public_url = "https://ops.test"')
    await tree.start()
    app, keys = tree.app, count()
    inbox = Inbox("telegram", app.store, app.asks, app.config, tree.url, app.commands)

    async def say(text, account=ANA):
        receipt = await inbox.command(Incoming(f"key{next(keys)}", str(account), str(account)), text)
        assert len(receipt.text) < 2500
        return receipt.text

    return say


async def fail(tree, name, command="echo disk full; false"):
    tree.add_job(name, command=command, retries=0)
    return await tree.run_is("failed", name)


@pytest.mark.thorough
async def test_status_shows_what_failed_what_waits_and_what_comes_next(tree, say):
    assert await say("/status") == "0 jobs, none failing. 0 open asks."
    await fail(tree, "backup")
    tree.add_job("deploy", require_approval=True)
    await tree.run_is("waiting_approval", "deploy")
    tree.add_job("report", DAILY)
    tree.add_job("idea", DAILY, approval="manual")
    tree.advance(7200)
    assert (await say("/status")).split("\n\n") == [
        "4 jobs, 1 failing, 1 proposed. 1 open ask.",
        "❌ backup failed 2h ago: exit status 1: disk full",
        "✋ deploy waits for approval, started 2h ago",
        "🕑 report is due in 12h",
    ]


@pytest.mark.thorough
async def test_runs_lists_the_latest_of_all_jobs_or_of_one(tree, say):
    assert await say("/runs") == "No runs to show."
    failed = await fail(tree, "backup")
    tree.add_job("report")
    passed = await tree.run_is("verified", "report")
    backup = f"❌ backup failed just now: exit status 1: disk full\n{failed.id}"
    assert await say("/runs") == f"✅ report verified just now\n{passed.id}\n\n{backup}"
    assert await say("/Runs  BACKUP ") == backup


@pytest.mark.thorough
async def test_a_double_tap_starts_one_run_even_if_that_is_already_over(tree, say):
    tree.add_job("report", DAILY)
    assert "Started report as run_" in await say("/run Report")
    assert (await tree.run_is("verified", "report")).started_by == "ana"
    assert "You have just started report" in await say("/run report")
    assert len(tree.runs("report")) == 1
    tree.advance(10)
    assert "Started report" in await say("/run report")


@pytest.mark.thorough
async def test_starting_a_job_approves_nothing(tree, say):
    tree.add_job("idea", DAILY, approval="manual")
    assert "only proposed" in await say("/run idea")
    assert (tree.runs("idea"), tree.job("idea").status) == ([], "proposed")
    tree.add_job("deploy", DAILY, require_approval=True)
    assert "It waits for approval." in await say("/run deploy")
    assert "one at a time" in await say("/run deploy", BEN)
    assert (tree.run("deploy").status, (await tree.pending_ask()).decisions) == ("waiting_approval", [])


@pytest.mark.thorough
async def test_a_yes_given_ahead_stays_for_the_scheduled_run(tree, say):
    tree.add_job("deploy", DAILY, require_approval=True)
    tree.operate("approve", "deploy", by=person("ben"))
    assert "It waits for approval." in await say("/run deploy")
    tree.respond(await tree.pending_ask(), decision="reject")
    tree.advance(86400)
    await until(lambda: len(tree.runs("deploy")) == 2)
    assert (await tree.run_is("verified", "deploy")).approved_by == "ben"


@pytest.mark.thorough
async def test_a_retry_of_a_gated_job_asks_again(tree, say):
    tree.add_job("deploy", command="false", retries=0, require_approval=True)
    tree.respond(await tree.pending_ask(), decision="approve")
    await tree.run_is("failed", "deploy")
    assert "It waits for approval." in await say("/retry")
    assert tree.run("deploy").status == "waiting_approval"


@pytest.mark.parametrize("command", ["/retry", "/retry Backup", "/retry {id}"])
@pytest.mark.thorough
async def test_a_failed_run_is_retried_once_for_two_taps(tree, say, command):
    failed = await fail(tree, "backup")
    assert "Retrying backup as run_" in await say(command.format(id=failed.id.upper()))
    retried = await tree.run_is("failed", "backup")
    assert retried.id in await say(command.format(id=failed.id))
    assert [run.retry_of for run in tree.runs("backup")] == [None, failed.id]
    suggested = (await say(f"/retry {failed.id}")).rpartition(": ")[2]
    assert suggested == f"/retry {retried.id}."
    assert "Retrying backup" in await say(suggested)


@pytest.mark.parametrize("command", ["/retry", "/logs"])
@pytest.mark.thorough
async def test_with_no_argument_nothing_is_guessed(tree, say, command):
    await fail(tree, "mended", "test -e ok")
    (tree.path / "ok").touch()
    tree.operate("run_now", "mended")
    await tree.run_is("verified", "mended")
    assert "No job's latest run has failed" in await say(command)
    failed = [await fail(tree, name) for name in ("backup", "report")]
    choices = [line for line in (await say(command)).splitlines() if line.startswith("/")]
    assert choices == [f"{command} {run.id}" for run in reversed(failed)]
    assert [len(tree.runs(run.job)) for run in failed] == [1, 1]


@pytest.mark.thorough
async def test_logs_shows_the_plain_end_of_long_output_without_secrets(tree, say):
    run = await fail(
        tree, "backup", r"seq 300000; printf '1%%\r\033[31mbad key planted-secret\033[0m'; false"
    )
    reply = await say("/logs")
    assert reply.startswith(f"❌ backup failed just now: exit status 1: bad key [secret]\n{run.id}\n\n…\n")
    assert reply.endswith(f"300000\nbad key [secret]\n\nhttps://ops.test/inbox/runs/{run.id}")


@pytest.mark.thorough
async def test_logs_follows_a_run_that_is_under_way(tree, say):
    tree.add_job("backup", command="echo copying; sleep 60")
    await until(lambda: tree.runs("backup") and tree.entries("backup", "output"))
    assert "\n\ncopying\n\n" in await say("/logs backup")
    tree.cancel("backup")


@pytest.mark.thorough
async def test_logs_of_an_agent_shows_its_session(tree, say):
    tree.add_job("triage", prompt="Triage", retries=0)
    await tree.run_is("failed", "triage")
    assert "[error] " in await say("/logs triage")


@pytest.mark.thorough
async def test_many_long_failures_still_fit_a_phone(tree, say):
    for number in range(12):
        await fail(tree, f"{number}".ljust(60, "x"), "printf '%0500d'; false")
    assert "… and 7 more" in await say("/status")
    assert "… and 4 more" in await say("/retry")
    assert (await say("/runs")).count("\nrun_") == 10


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        ("/run", "Write /run JOB; the jobs are: report."),
        ("/run reprot", "There is no job 'reprot' (did you mean 'report'?)"),
        ("/run report version=2", "it has none"),
        ("/run report now", "'now' is not NAME=VALUE"),
        ("/run re\0port", "There is no job"),
        ("/runs ''x", "There is no job 'x'"),
        ("/retry run_22222", "There is no run 'run_22222'; /runs"),
        ("/logs report", "has not run yet"),
        ("/status report", "/runs JOB"),
    ],
)
async def test_a_mistake_is_explained_and_starts_nothing(tree, say, command, reply):
    tree.add_job("report", DAILY)
    assert reply in await say(command)
    assert tree.runs("report") == []


async def test_a_stranger_learns_and_starts_nothing(tree, say):
    await fail(tree, "backup")
    for command in ("/status", "/runs", "/logs", "/retry", "/run backup"):
        assert "backup" not in await say(command, STRANGER)
    assert len(tree.runs("backup")) == 1


def add_deploy(tree):
    params = {"version": {}, "replicas": {"type": "integer", "default": 3}}
    tree.add_job("deploy", {"manual": True}, params=params, require_approval=True)


@pytest.mark.thorough
async def test_a_start_takes_values_and_queues_unless_it_is_a_double_tap(tree, say):
    add_deploy(tree)
    assert "It waits for approval.\nversion=2.4 replicas=3" in await say("/run deploy Version=2.4")
    assert 'for its turn.\nversion="a b=c" replicas=5' in await say(
        "/run deploy version=“a b=c” replicas = 5"
    )
    assert "You have just started" in await say("/run deploy replicas=3 version=2.4")
    assert "It waits for its turn." in await say("/run deploy version=2.4", BEN)
    assert [run.started_by for run in tree.runs("deploy")] == ["ana", "ana", "ben"]
    assert (await tree.pending_ask()).decisions == []


async def test_bad_values_start_nothing_and_show_what_to_write(tree, say):
    add_deploy(tree)
    for words in (
        "",
        "2.4",
        "version=a b",
        "version= 2",
        "version=1 version=2",
        "version=1 replicas=x",
        "v=1",
    ):
        assert "write /run deploy version=VALUE [replicas=VALUE]" in await say(f"/run deploy {words}")
    assert tree.runs("deploy") == []


async def test_a_start_says_that_it_uses_up_a_one_time_run(tree, say):
    tree.add_job("move", {"at": "in 2h"})
    assert "uses up the job's one run, so it will not run at its planned time" in await say("/run move")
    await tree.run_is("verified", "move")
    assert tree.job("move").next_run_at is None
