"""Finding things in a browser."""

import pytest
from playwright.async_api import expect

from tests.operator_api.web.browser.pages import PHONE

pytestmark = pytest.mark.browser

MANUAL = {"manual": True}


async def test_a_live_update_leaves_the_search_field_alone(real_tree, inbox):
    for name in ("backup", "deploy"):
        real_tree.add_job(name, MANUAL)
    page = await inbox()
    await page.get_by_role("link", name="Jobs").click()
    names = page.locator("#jobs strong")
    await page.get_by_role("searchbox").press_sequentially("bkup")
    for _ in "kup":
        await page.keyboard.press("ArrowLeft")
    real_tree.add_job("backup-2", MANUAL)
    await expect(names).to_have_count(3)
    await page.keyboard.type("ac\n")
    await expect(names).to_have_text(["backup", "backup-2"])
    await page.get_by_role("searchbox").fill("half typed")
    for name in ("other", "backup-3"):
        real_tree.add_job(name, MANUAL)
    await expect(names).to_have_text(["backup", "backup-2", "backup-3"])
    await expect(page.get_by_role("searchbox")).to_have_value("half typed")
    await expect(page.get_by_role("searchbox")).to_be_focused()


async def test_forty_jobs_are_short_and_can_be_tapped_on_a_phone(real_tree, inbox):
    for number in range(39):
        real_tree.add_job(f"job-{number}", {"cron": "0 0 29 2 *"})
    real_tree.add_job("z" * 64, command="false", retries=0)
    page = await inbox(**PHONE)
    await real_tree.run_is("failed", "z" * 64)
    await page.get_by_role("link", name="Jobs").click()
    await expect(page.locator("#jobs > li").first).to_contain_text("failed")
    heights = await page.locator("#jobs a").evaluate_all("all => all.map(each => each.offsetHeight)")
    assert set(heights) == {44}
    assert await page.evaluate("document.documentElement.scrollHeight") < 2100
    await page.locator("#jobs .about").first.click()
    mark = await page.locator(".strip a").bounding_box()
    assert mark["width"] >= 24 and mark["height"] >= 44


async def test_every_section_is_reached_from_one_row_on_a_phone(inbox):
    page = await inbox(**PHONE)
    sections = page.get_by_role("navigation", name="Sections")
    for name in ("Runs", "History", "Grants", "Channels", "Away"):
        if not await sections.get_by_role("link", name=name).is_visible():
            await sections.locator("summary").click()
        await sections.get_by_role("link", name=name).click()
        await expect(sections.locator("[aria-current]").first).to_have_text(name)
        assert (await sections.bounding_box())["height"] < 50
        assert await page.evaluate("document.documentElement.scrollWidth") == 375
