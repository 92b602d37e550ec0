"""The inbox and the API behind nginx, with TLS and a path prefix."""

import asyncio
import re

import aiohttp
import pytest
from playwright.async_api import expect

from tests.operator_api.web.browser.pages import PHONE, button, card
from tests.operator_api.web.visitor import sign_in_path
from tests.support.files import EVERY_BYTE
from tests.support.nginx import Nginx
from tests.support.waiting import until
from tests.support.worktree import telegram_table

pytestmark = pytest.mark.browser


@pytest.fixture
async def nginx(real_tree, telegram, tmp_path_factory):
    proxy = Nginx(tmp_path_factory.mktemp("nginx"))
    real_tree.configure(telegram_table(telegram), server=f'public_url = "{proxy.url}"')
    await real_tree.start()
    await proxy.start(real_tree.url)
    yield proxy
    proxy.stop()


async def test_a_phone_signs_in_sees_an_ask_arrive_and_decides_it(real_tree, nginx, sayso, new_page):
    page = await new_page(ignore_https_errors=True, **PHONE)
    await page.goto(nginx.url.removesuffix("/sayso") + sign_in_path(real_tree))
    await button(page, "Sign in as ana").click()
    await expect(page).to_have_url(f"{nginx.url}/inbox")
    (cookie,) = await page.context.cookies()
    assert (cookie["secure"], cookie["path"]) == (True, "/sayso/inbox")

    plan = EVERY_BYTE * 10_000  # more than nginx accepts by default
    (real_tree.path / "plan.bin").write_bytes(plan)
    access = {"SAYSO_URL": nginx.url, "SAYSO_TOKEN": real_tree.token("ask")}
    asking = await sayso.start(
        "ask", "Apply?", "--approval", "--attach", "plan.bin", SSL_CERT_FILE=str(nginx.authority), **access
    )
    ask = await real_tree.pending_ask()
    async with page.expect_download() as started:
        await page.get_by_role("link", name="Download plan.bin").click()
    assert (await (await started.value).path()).read_bytes() == plan
    await button(card(page, ask), "Approve").click()
    await expect(card(page, ask)).to_contain_text("Approved by ana")
    assert (await asking.result()).status == 0

    await button(page, "Sign out").click()
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert "/sign-in/" not in (nginx.folder / "access.log").read_text()


async def test_a_personal_link_decides_without_a_session(real_tree, nginx, telegram, new_page):
    ask = real_tree.open_ask()
    link = await until(lambda: re.search(rf"{nginx.url}/a/[\w-]+", str(telegram.calls)), "a link")
    page = await new_page(ignore_https_errors=True, **PHONE)
    await page.goto(link[0])
    await button(page, "Reject").click()
    await expect(card(page, ask)).to_contain_text("Rejected by")
    assert "/a/" not in (nginx.folder / "access.log").read_text()


async def test_the_event_stream_is_not_held_back(real_tree, nginx):
    headers = {"Authorization": f"Bearer {real_tree.token('read')}"}
    async with (
        asyncio.timeout(20),
        aiohttp.ClientSession(headers=headers) as session,
        session.get(f"{nginx.url}/v1/events", ssl=nginx.tls) as stream,
    ):
        ask = real_tree.open_ask()
        assert await stream.content.readuntil(ask.id.encode())
