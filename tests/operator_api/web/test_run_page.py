"""A run's page is a true record."""

import asyncio
import re

import pytest

from gateway.model.people import OPERATOR
from scheduler.replay.interruptions import RUN_AGAIN
from scheduler.state import logs
from scheduler.state.tables import runs, session_entries, steps
from tests.support.waiting import until
from tests.support.worktree import person

pytestmark = pytest.mark.thorough

RELEASE = """set -e
sayso step build -- sh -c 'echo BUILT | rev'
sayso step deploy --approve --attach sayso.toml -- sh -c 'echo DEPLOYED-$SAYSO_ATTEMPT | rev; test -e mended'
"""


@pytest.fixture
def tree(real_tree):
    return real_tree


async def page_of(visitor, run):
    return await visitor.open(f"/inbox/runs/{run.id}")


def tells(page, *story):
    return re.search(".*".join(map(re.escape, story)), page.text.partition("Timeline")[2])


async def test_output_follows_its_step_its_attempt_and_its_yes(tree, visitor):
    ana = await visitor("ana")
    tree.add_job(command=RELEASE, retries=1, backoff=0.01)
    ask = await tree.pending_ask()
    await ana.press(await ana.open(f"/inbox/asks/{ask.id}"), "Send comment", {"question": "Why now?"})
    tree.respond(ask, decision="approve")
    second = await tree.pending_ask()
    (tree.path / "mended").touch()
    tree.respond(second, "ben", decision="approve")
    page = await page_of(ana, await tree.run_is("verified"))
    assert tells(
        page,
        *("Step build", "TLIUB", "Asked: Run step deploy? with sayso.toml", "ana commented", "Why now?"),
        *("ana approved", "The script started again", "Step deploy exit status 1", "1-DEYOLPED"),
        *("Attempt 1 failed", "Attempt 2 began", "ben approved", "Step deploy done", "2-DEYOLPED"),
    ), page.text
    assert page.text.rpartition("Step build")[2].partition("Asked")[2].count("TLIUB") == 0


async def test_a_failure_leads_with_its_cause_and_end_and_a_huge_log_is_a_download(tree, visitor, cli):
    ana = await visitor("ana")
    tree.add_job(command="seq 1 300000; echo FATAL $SAYSO_TOKEN; echo Done.; exit 1", retries=0)
    page = await page_of(ana, run := await tree.run_is("failed"))
    lead = page.text.partition("Opened")[0]
    assert re.search(r"exit status 1: FATAL .*The end of its output.* 300000 FATAL \[secret\] Done\. $", lead)
    assert len(page.source) < 40_000
    log = await ana.open(next(each for each in page.addresses if each.endswith("logs.txt")))
    assert log.headers["Content-Disposition"].endswith(f"attachment; filename*=UTF-8''{run.id}.txt")
    assert log.source.startswith("1\n2\n") and "\n300000\nFATAL [secret]\nDone.\n" in log.source
    assert cli("runs", "logs", run.id).out == log.source
    assert "Summary" not in cli("runs", "show", run.id).out


async def test_a_thousand_talkative_steps_make_a_light_page_that_has_the_failed_one(tree, visitor):
    ana = await visitor("ana")
    tree.add_job()
    run = await tree.run_is("verified")

    def add_steps(tx):
        for n in range(1000):
            times = {"started_at": tx.after(n), "finished_at": tx.after(n)}
            tx.insert(
                steps, run_id=run.id, name=f"s{n}", command="x", epoch=1, exit_status=int(n == 500), **times
            )
            piece = logs.Piece("output", "line\n" * 200, tx.after(n), {"steps": [f"s{n}"]})
            logs.append(tx, run.session, run.id, 1, [piece], 0)

    tree.write(add_steps)
    page = await page_of(ana, run)
    assert tells(page, "Step s0 ", "799 more steps", "Step s500 exit status 1", "Step s999 ")
    assert len(page.source) < 250_000


async def test_a_log_without_steps_or_attempts_is_shown_by_its_times(tree, visitor):
    """As 0.1.0 stored it."""
    ana = await visitor("ana")
    tree.add_job(command="set -e; echo ONE | rev; sayso ask --approval Go; echo TWO | rev; exit 3", retries=0)
    tree.respond(await tree.pending_ask(), decision="approve")
    run = await tree.run_is("failed")
    tree.write(lambda tx: tx.update(session_entries, detail={}))
    page = await page_of(ana, run)
    assert (
        tells(page, "ENO", "ana approved", "OWT") and "OWT" in page.text.partition("The end of its")[2][:50]
    )


async def test_an_edit_parameters_and_a_retry_are_told_and_no_link_leads_nowhere(tree, visitor):
    ana = await visitor("ana")
    job = {"params": {"region": {"default": "eu"}}, "require_approval": True}
    tree.add_job(command="exit 3", retries=0, **job)
    tree.respond(await tree.pending_ask(), "ben", decision="approve", arguments={"region": "us"})
    failed = await tree.run_is("failed")
    retry = tree.write(tree.app.jobs.retry, failed.id, person("ana"))
    story = (
        "ben edited it",
        "region: eu → us",
        "ben approved",
        "Attempt 1 began with region",
        "Retried by ana",
    )
    assert tells(await page_of(ana, failed), *story)
    tree.operate("remove", by=OPERATOR)
    tree.write(lambda tx: tx.update(runs, runs.c.id == retry.id, retry_of="run_pruned"))
    for run in (failed, retry):
        page = await page_of(ana, run)
        assert "Its job has been removed" in page.text and "Retry" not in page.buttons
        assert not [each for each in page.addresses if "/jobs/" in each or "run_pruned" in each]


async def test_a_failed_steps_captured_output_is_shown_and_steps_keep_their_own_lines(tree, visitor, cli):
    ana = await visitor("ana")
    tree.add_job(
        command="set -e; printf '10%%\\r90%%\\r'; sayso step a -- printf one; sayso step b -- printf two\n"
        "v=$(sayso step c -- sh -c 'echo FATAL $SAYSO_TOKEN; exit 9')",
        retries=0,
    )
    run = await tree.run_is("failed")
    assert run.reason == "step c failed with exit status 9: FATAL [secret]"
    assert re.search(r"one two sayso: .* FATAL \[secret\] Opened", (await page_of(ana, run)).text)
    log = cli("runs", "logs", run.id).out
    assert log.startswith("10%\n90%\n") and "It ended with:\nFATAL [secret]\n" in log
    assert log == (await ana.open(f"/inbox/runs/{run.id}/logs.txt")).source


async def test_the_page_says_where_output_was_left_out(tree, visitor):
    ana = await visitor("ana")
    commands = {"a": "seq 400000", "b": "echo middle", "c": "seq 1000000 1200000", "d": "echo end"}
    tree.add_job(command="; ".join(f"sayso step {name} -- {each}" for name, each in commands.items()))
    page = await page_of(ana, await tree.run_is("verified"))
    assert tells(
        page,
        *("Step a", "Last line before the part left out: 158730", "characters of output"),
        *("Step b", "whatever it printed was left out", "Step c", "the rest was left out", "Step d"),
    )
    assert page.text.count("whatever it printed") == 1


async def test_an_interruption_and_a_cancellation_are_on_the_page_and_in_the_log(tree, visitor, cli):
    tree.configure("[scheduler]\nshutdown_grace = 0")
    await tree.start()
    tree.add_job(command="sayso step copy -- sh -c 'echo begun; echo x >> log; sleep 100'")
    await until(lambda: tree.runs() and tree.entries("job", "output"))
    await tree.stop()
    await tree.start()
    ana = await visitor("ana")
    tree.respond(await tree.pending_ask(), text=RUN_AGAIN)
    await until(lambda: len(tree.entries("job", "output")) == 2)
    story = ("Step copy cut off", "begun", "Interrupted", RUN_AGAIN, "Step copy running")
    assert tells(await page_of(ana, tree.run()), *story)
    tree.cancel()
    await until(lambda: tree.entries()[-1].detail.get("notice") == "end")
    lead = (await page_of(ana, run := tree.run())).text.partition("Opened")[0]
    assert run.reason in lead and "begun" not in lead
    assert cli("runs", "logs", run.id).out.splitlines() == [
        *("[step copy]", "begun", "[interrupted: Sayso stopped while the run was working]"),
        *("[step copy was cut off]", "[the script starts again]", "[step copy]", "begun"),
        f"[cancelled: {run.reason}]",
    ]


async def test_a_skipped_run_leads_with_who_said_no(tree, visitor, cli):
    ana = await visitor("ana")
    tree.add_job(require_approval=True)
    tree.respond(await tree.pending_ask(), "ben", decision="reject")
    run = await tree.run_is("skipped")
    assert "rejected by ben" in (await page_of(ana, run)).text.partition("Opened")[0]
    assert cli("runs", "logs", run.id).out == f"[skipped: {run.reason}]\n"


async def test_a_one_time_jobs_open_run_is_listed_and_its_removal_says_what_it_cancels(tree, visitor, cli):
    ana = await visitor("ana")
    tree.add_job(command="sleep 100")
    run = await tree.run_is("running")
    assert "Only this run" in (await ana.open("/inbox/jobs")).text
    removed = await asyncio.to_thread(cli, "jobs", "remove", "job")
    assert f"The run under way is cancelled ({run.id})." in removed.out
    tree.add_job(schedule={"manual": True})
    assert run.id not in (await ana.open("/inbox/runs?job=job")).source
    assert run.id in (await ana.open("/inbox/runs?search=job")).source
