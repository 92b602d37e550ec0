"""Jobs, runs and channels."""

import re

import pytest

from gateway.channels import channel_tests
from tests.fakes.model import call
from tests.support.waiting import until
from tests.support.worktree import agent_table, telegram_table

NIGHTLY = {"cron": "0 2 * * *"}


@pytest.mark.thorough
async def test_a_job_is_run_paused_and_resumed(tree, visitor):
    tree.add_job("größe", NIGHTLY, command="echo all done")
    ana = await visitor("ana")
    jobs = await ana.open("/inbox/jobs/größe")
    assert "Next run in 14 hours" in jobs.text
    started = await ana.press(jobs, "Run now")
    run = await tree.run_is("verified", "größe")
    assert started.path == f"/inbox/runs/{run.id}"
    assert "all done" in (await ana.open(started.path)).text
    paused = await ana.press(jobs, "Pause")
    assert started.path in paused.addresses and not tree.job("größe").enabled
    await ana.press(paused, "Resume")
    assert tree.job("größe").enabled


async def test_run_now_never_approves(tree, visitor):
    tree.add_job(schedule=NIGHTLY, require_approval=True)
    tree.add_job("idea", NIGHTLY, approval="manual")
    ana = await visitor("ana")
    jobs = await ana.open("/inbox/jobs/job")
    run = await ana.press(jobs, "Run now")
    assert "one at a time" in (await ana.press(jobs, "Run now", expect=409)).text
    assert tree.run().status == "waiting_approval"
    await ana.request("POST", "/inbox/jobs/idea/run", 409, data=jobs.form_with("Run now").fields)
    await ana.press(run, "Cancel the run")
    assert tree.run().status == "cancelled"


async def test_a_job_shows_the_files_that_its_yes_covers(tree, visitor):
    tree.add_job(schedule=NIGHTLY, require_approval=True, covers=["<b>", "*.tf"])
    ana = await visitor("ana")
    assert "<b>, *.tf" in (await ana.open("/inbox/jobs/job")).text


async def test_whoever_presses_run_now_is_the_requester(tree, visitor):
    tree.configure("[policies.default]\nrequester_may_approve = false")
    tree.add_job(schedule=NIGHTLY, require_approval=True)
    ana = await visitor("ana")
    await ana.press(await ana.open("/inbox/jobs/job"), "Run now")
    assert (await tree.pending_ask()).approvers == ["ben"]
    page = await ana.open()
    assert "This is for ben to decide" in page.text and "Approve" not in page.buttons


@pytest.mark.thorough
async def test_a_job_that_proposes_itself_leads_to_its_ask(tree, visitor):
    tree.add_job(schedule=NIGHTLY, approval="manual", propose=True)
    ana, path = await visitor("ana"), f"/inbox/asks/{tree.job().proposal_ask}"
    jobs = await ana.open("/inbox/jobs/job")
    assert path in jobs.addresses and jobs.buttons == ["Sign out"]
    await ana.press(await ana.open(path), "Approve")
    assert "Run now" in (await ana.open("/inbox/jobs/job")).buttons


@pytest.mark.thorough
async def test_a_grant_is_given_used_shown_in_the_timeline_and_revoked(tree, visitor, model):
    tree.configure(agent_table(model))
    model.will(*(call("run_command", id=id, command="echo hello") for id in "ab"), "Greeted twice.")
    tree.add_job(prompt="Greet")
    ana = await visitor("ana")
    await tree.pending_ask()
    tree.advance(60)
    await ana.press(await ana.open(), "Always allow")
    run = await tree.run_is("verified")
    story = r"echo hello.*ana approved always, for this job.*Allowed by a grant from ana.*Greeted twice"
    assert re.search(story, (await ana.open(f"/inbox/runs/{run.id}")).text)
    grants = await ana.open("/inbox/grants")
    assert re.search("echo hello.*Given by ana.*Used 1 time", grants.text)
    assert (await ana.press(grants, "Revoke")).buttons == ["Sign out"]
    assert "No standing grants" in (await ana.open("/inbox/grants")).text
    assert "revoked by ana" in (await ana.press(grants, "Revoke", expect=409)).text


@pytest.mark.thorough
async def test_a_timeline_tells_who_decided_and_how_long_it_took(tree, visitor):
    tree.add_job(command="echo oops; exit 3", require_approval=True, retries=1, backoff=60)
    ana = await visitor("ana")
    ask = await tree.pending_ask()
    tree.advance(5400)
    tree.respond(ask, "ben", decision="approve", comment="go on")
    await tree.run_is("backoff")
    tree.advance(3600)
    run = await tree.run_is("failed")
    text = (await ana.open(f"/inbox/runs/{run.id}")).text
    assert "Waited for people1h 30m" in text
    story = (
        "Asked:",
        "ben approved via cli, after 1h 30m",
        "Attempt 1 began",
        "Attempt 1 failed",
        "Attempt 2",
    )
    assert [text.index(part) for part in story] == sorted(text.index(part) for part in story)


async def test_a_test_message_goes_to_whoever_asked_for_it(tree, visitor, telegram):
    tree.configure(telegram_table(telegram))
    ana = await visitor("ana")
    page = await ana.press(await ana.open("/inbox/channels"), "Send me a test")
    await until(
        lambda: tree.read(channel_tests.results, int(page.path.partition("=")[2]))[0].status == "sent"
    )
    text = (await ana.open(page.path)).text
    assert "Test sent to ana on telegram" in text and "to ben" not in text


@pytest.mark.thorough
async def test_a_failed_run_is_retried_once_and_the_two_lead_to_each_other(tree, visitor):
    tree.add_job(command="test -e mended", retries=0)
    ana = await visitor("ana")
    failed = await ana.open(f"/inbox/runs/{(await tree.run_is('failed')).id}")
    (tree.path / "mended").touch()
    retry = await ana.press(failed, "Retry")
    assert (await tree.run_is("verified")).started_by == "ana"
    assert failed.path in retry.addresses
    late = await ana.press(failed, "Retry", expect=409)
    assert "which has succeeded" in late.text and retry.path in late.addresses
    assert ("Retry" in late.buttons, len(tree.runs())) == (False, 2)


@pytest.mark.thorough
async def test_no_retry_is_offered_once_a_later_run_has_succeeded(tree, visitor):
    tree.add_job(command="test -e mended", retries=0)
    ana = await visitor("ana")
    failed = await ana.open(f"/inbox/runs/{(await tree.run_is('failed')).id}")
    (tree.path / "mended").touch()
    tree.operate("run_now")
    await tree.run_is("verified")
    late = await ana.press(failed, "Retry", expect=409)
    assert ("can no longer be retried" in late.text, "Retry" in late.buttons) == (True, False)


@pytest.mark.thorough
async def test_a_failed_runs_page_opens_with_the_cause(tree, visitor):
    tree.add_job(command="echo starting; echo All done.; exit 3", retries=0)
    ana = await visitor("ana")
    run = await tree.run_is("failed")
    assert f"failed {run.reason} " in (await ana.open(f"/inbox/runs/{run.id}")).text.partition("Opened")[0]
