"""Starting and pausing jobs in a browser."""

import re

import pytest
from playwright.async_api import expect

from tests.operator_api.web.browser.pages import PHONE, button

pytestmark = pytest.mark.browser


async def test_a_job_is_paused_and_then_watched_to_its_end(real_tree, inbox):
    real_tree.add_job(schedule={"interval": "1h"}, command="echo shipped", require_approval=True)
    page = await inbox()
    await page.get_by_role("link", name="Jobs").click()
    await page.locator("#job-job .about").click()
    await button(page, "Pause: job").click()
    await button(page, "Resume: job").click()
    await expect(button(page, "Pause: job")).to_be_visible()
    await button(page, "Run now: job").click()
    await expect(page.get_by_text("Waiting for:")).to_be_visible()
    real_tree.respond(await real_tree.pending_ask(), "ben", decision="approve")
    await expect(page.locator("#timeline")).to_contain_text(
        re.compile("ben approved.*shipped.*Verified", re.S)
    )


async def test_a_job_is_started_with_values_on_a_phone(real_tree, inbox):
    params = {
        "version": {"pattern": r"^\d", "description": "A released tag"},
        "region": {"enum": ["eu", "us"]},
    }
    real_tree.add_job("deploy", {"manual": True}, params=params, require_approval=True)
    page = await inbox(**PHONE)
    await page.goto(f"{real_tree.url}/inbox/jobs/deploy")
    await page.get_by_label("version").fill("latest")
    await page.get_by_label("region").select_option("us")
    await button(page, "Run").click()
    await expect(page.get_by_role("alert")).to_contain_text("version must be")
    await page.get_by_label("version").fill("2.4")
    await button(page, "Run").dblclick()
    await expect(page.locator("#parameters")).to_contain_text("2.4")
    assert [run.params for run in real_tree.runs("deploy")] == [{"version": "2.4", "region": "us"}]


@pytest.mark.parametrize("has_scripts", [True, False])
async def test_a_pause_that_would_cancel_runs_is_confirmed_as_it_stands(real_tree, inbox, has_scripts):
    real_tree.add_job(schedule={"manual": True}, require_approval=True)
    real_tree.operate("request_run")
    page = await inbox(**PHONE, java_script_enabled=has_scripts)
    await page.goto(f"{real_tree.url}/inbox/jobs/job")
    await button(page, "Pause: job").click()
    await expect(page.get_by_text("waiting for approval will be cancelled")).to_be_visible()
    second = real_tree.operate("request_run")
    await button(page, "Pause the job").click()
    await expect(page.get_by_role("link", name=second.id)).to_be_visible()
    assert real_tree.job().enabled
    await button(page, "Pause the job").click()
    await expect(page.locator("#done")).to_contain_text("waiting for its turn is cancelled")
    assert [run.status for run in real_tree.runs()] == ["cancelled"] * 2
