"""Watching an agent's calls."""

import pytest
from playwright.async_api import expect

from tests.fakes.model import call
from tests.operator_api.web.browser.pages import PHONE
from tests.support.worktree import agent_table

pytestmark = pytest.mark.browser

SLOW = "seq 30; until test -e go; do sleep 0.05; done; echo FATAL; exit 1"


async def test_a_running_commands_output_is_followed_and_stays_open_when_it_fails(real_tree, inbox, model):
    tree = real_tree
    tree.configure(agent_table(model))
    later = call("run_command", id="b", command="./publish " + "x" * 100)
    model.will([call("run_command", id="a", command=SLOW, reason="To build it."), later])
    page = await inbox(**PHONE)
    tree.add_job(prompt="Release.")
    tree.respond(await tree.pending_ask(), decision="approve")
    await page.goto(f"{tree.url}/inbox/runs/{tree.run().id}")
    first, second = (page.locator("[id^=call-]").nth(number) for number in (0, 1))
    await expect(first.locator(".output")).to_contain_text("30")
    await expect(first.locator(".badge")).to_have_text("running")

    (tree.path / "go").touch()
    await expect(second.locator(".badge")).to_have_text("waiting for a person")
    tree.cancel()
    await expect(second.locator(".badge")).to_have_text("never ran")
    await expect(first.locator(".badge")).to_have_text("failed")
    await expect(first.locator(".output")).to_contain_text("FATAL")
    await expect(first.locator(".output")).to_be_visible()
    assert await page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
