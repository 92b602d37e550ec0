"""Pause, Resume and Run now say what will happen first, and what happened afterwards."""

import pytest

from tests.scheduler.stepping import work

pytestmark = pytest.mark.thorough

HOURLY, JOB = {"interval": "1h"}, "/inbox/jobs/job"


async def test_a_pause_that_loses_nothing_is_one_tap_and_a_second_changes_nothing(tree, visitor):
    tree.add_job(schedule=HOURLY)
    ana = await visitor("ana")
    page = await ana.open(JOB)
    assert (await ana.press(page, "Pause")).text.endswith("Paused.")
    assert "It is already paused." in (await ana.press(page, "Pause")).text


async def test_a_pause_shows_the_run_that_it_would_cancel(tree, visitor):
    tree.add_job(schedule=HOURLY, require_approval=True)
    ana = await visitor("ana")
    page = await ana.open(JOB)
    run = tree.operate("request_run")
    asked = await ana.press(page, "Pause")
    assert f"will be cancelled, and its ask withdrawn. {run.id}" in asked.text and tree.job().enabled
    done = await ana.press(asked, "Pause the job")
    assert "Paused. The run that was waiting for approval is cancelled" in done.text
    assert tree.run().status == "cancelled"


async def test_nothing_is_done_if_the_consequence_has_changed(tree, visitor):
    tree.add_job(schedule={"manual": True}, require_approval=True)
    tree.operate("request_run")
    ana = await visitor("ana")
    asked = await ana.press(await ana.open(JOB), "Pause")
    second = tree.operate("request_run")
    again = await ana.press(asked, "Pause the job", expect=409)
    assert "Nothing was done" in again.text and second.id in again.text and tree.job().enabled
    await ana.press(again, "Pause the job")
    assert [run.status for run in tree.runs()] == ["cancelled"] * 2


async def test_resuming_an_overdue_job_takes_a_second_step(tree, visitor):
    tree.add_job(schedule=HOURLY)
    tree.operate("disable")
    tree.advance(7200)
    ana = await visitor("ana")
    asked = await ana.press(await ana.open(JOB), "Resume")
    assert "will start at once. It was due" in asked.text and not tree.job().enabled
    assert "Resumed. A run was overdue" in (await ana.press(asked, "Resume the job")).text
    await tree.run_is("verified")


async def test_a_job_that_has_had_its_one_run_offers_no_resume(tree, visitor):
    tree.add_job(schedule={"at": "in 2h"})
    tree.operate("disable")
    ana = await visitor("ana")
    stale = await ana.open(JOB)
    asked = await ana.press(stale, "Run now")
    assert "will use up the job's one run" in asked.text and tree.runs() == []
    assert "Started. This uses up" in (await ana.press(asked, "Run the job")).text
    await tree.run_is("verified")
    spent = await ana.open(JOB)
    assert "No further run" in spent.text and not {"Pause", "Resume"} & set(spent.buttons)
    assert "Nothing was changed. Nothing will run" in (await ana.press(stale, "Resume")).text


async def test_the_second_step_keeps_the_values_that_were_typed(tree, visitor):
    tree.add_job(schedule={"manual": True}, params={"tag": {}}, require_approval=True)
    ana = await visitor("ana")
    form = await ana.open(f"{JOB}/run")
    tree.add_job("deploy", {"after": "job"})
    asked = await ana.press(form, "Run the job", {"field-tag": "v2"}, expect=409)
    assert "the jobs that follow it. deploy" in asked.text and tree.runs() == []
    await ana.press(asked, "Run the job")
    assert tree.run().params == {"tag": "v2"}


async def test_the_form_on_a_jobs_page_says_what_a_run_sets_off(tree, visitor):
    tree.add_job(schedule={"manual": True}, params={"tag": {}}, require_approval=True)
    tree.add_job("deploy", {"after": "job"})
    ana = await visitor("ana")
    page = await ana.open(JOB)
    assert "the jobs that follow it. deploy" in page.text
    await ana.press(page, "Run", {"field-tag": "v2"})
    assert tree.run().params == {"tag": "v2"}


async def test_a_follower_that_is_hidden_is_not_named(tree, visitor):
    tree.configure('[people.vic]\nrole = "operator"')
    tree.add_job(schedule=HOURLY)
    tree.add_job("payroll", {"after": "job"}, viewers=["ben"])
    vic = await visitor("vic")
    assert "payroll" not in (await vic.open(f"{JOB}/pause")).source


async def test_an_action_returns_to_the_page_that_it_came_from(tree, visitor):
    tree.add_job(schedule=HOURLY)
    tree.operate("run_now")
    work(tree)
    tree.add_job("deploy", {"after": "job"})
    ana = await visitor("ana")
    asked = await ana.press(await ana.open(f"{JOB}?cursor=7"), "Pause")
    assert f"{JOB}?cursor=7" in asked.addresses
    assert (await ana.press(asked, "Pause the job")).path.startswith(f"{JOB}?cursor=7&done=")


async def test_the_address_puts_no_words_on_the_page(tree, visitor):
    tree.add_job(schedule=HOURLY)
    ana = await visitor("ana")
    page = await ana.open(f"{JOB}?done=paused.telephone")
    assert page.text.endswith("Paused.") and "telephone" not in page.source
