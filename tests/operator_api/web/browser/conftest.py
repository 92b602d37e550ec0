import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.operator_api.web.browser.pages import button
from tests.operator_api.web.visitor import sign_in_path

expect.set_options(timeout=20_000)


@pytest.fixture
async def new_page():
    """Any script error, breach of the content policy or request to elsewhere fails the test."""
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on the PATH; on Debian: apt-get install chromium"
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)

        async def open_page(**options):
            page = await (await browser.new_context(**options)).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
            page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
            return page

        yield open_page
        await browser.close()
    assert faults == []


@pytest.fixture
def inbox(real_tree, new_page):
    async def sign_in(**options):
        if real_tree.url is None:
            await real_tree.start()
        page = await new_page(**options)
        await page.goto(real_tree.url + sign_in_path(real_tree))
        await button(page, "Sign in as ana").click()
        await expect(button(page, "Sign out")).to_be_visible()
        return page

    return sign_in
