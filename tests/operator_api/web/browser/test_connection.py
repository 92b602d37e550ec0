"""The inbox when the connection or the session is lost."""

import pytest
from playwright.async_api import expect

from operator_api.web import sign_ins
from tests.operator_api.web.browser.pages import button, card

pytestmark = pytest.mark.browser


async def test_forms_work_without_javascript_and_under_a_prefix(real_tree, inbox):
    real_tree.configure(server='public_url = "http://sayso.test/tools"')
    ask = real_tree.open_ask()
    page = await inbox(java_script_enabled=False)
    await button(page, "Approve").click()
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert page.url == f"{real_tree.url}/tools/inbox?done=approved"
    assert real_tree.ask(ask).status == "approved"


async def test_a_draft_outlasts_a_restart_and_a_lost_session(real_tree, inbox):
    real_tree.open_ask("Note?", "question")
    page = await inbox()
    await page.get_by_label("Your answer").fill("Long thought")
    await real_tree.stop()
    await expect(page.get_by_text("The connection is lost")).to_be_visible()
    await button(page, "Send answer").click()
    await expect(page.get_by_role("alert")).to_contain_text("did not answer")
    real_tree.configure(listen=real_tree.url.removeprefix("http://"))
    await real_tree.start()
    await expect(card(page, real_tree.open_ask("Back?"))).to_be_visible()
    real_tree.write(sign_ins.end_all, "ana")
    await expect(page.get_by_text("You are not signed in")).to_be_visible()
    await expect(page.get_by_label("Your answer")).to_have_value("Long thought")
