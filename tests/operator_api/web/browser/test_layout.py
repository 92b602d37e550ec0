"""How the pages look."""

import pytest

from tests.operator_api.web.browser.pages import DIFF, PHONE

pytestmark = pytest.mark.browser


async def test_every_page_fits_a_phone_in_light_and_dark(real_tree, inbox):
    ask = real_tree.open_ask("W" * 200, body=DIFF, timeout="1h")
    real_tree.open_ask("Which?", "question", options=["x" * 200, "y"])
    real_tree.add_job("j" * 64, command=f"echo {'z' * 300}")
    page = await inbox(**PHONE)
    run = await real_tree.run_is("verified", "j" * 64)
    colours = set()
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        for path in (
            "/jobs",
            f"/jobs/{run.job}",
            f"/runs/{run.id}",
            "/grants",
            "/channels",
            f"/asks/{ask.id}",
            "",
        ):
            await page.goto(f"{real_tree.url}/inbox{path}")
            assert await page.evaluate("document.documentElement.scrollWidth") == 375, path
        for part in ("body", "pre .added", "pre .removed"):
            colours.add(await page.locator(part).evaluate("part => getComputedStyle(part).backgroundColor"))
    assert len(colours) == 6
