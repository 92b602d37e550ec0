"""Two quick taps do what one does."""

import asyncio
from datetime import timedelta

import pytest
from playwright.async_api import expect

from gateway.model.ask_requests import Offer, ToolRequest
from gateway.model.asks import Requester
from gateway.store.tables import grants
from operator_api.web import sign_ins
from tests.operator_api.web.browser.pages import PHONE, button, card
from tests.operator_api.web.browser.proxy import Proxy
from tests.operator_api.web.visitor import sign_in_path
from tests.support.waiting import until
from tests.support.worktree import telegram_table

pytestmark = pytest.mark.browser

NIGHTLY = {"cron": "0 2 * * *"}
BOTH_MODES = pytest.mark.parametrize("has_script", [True, False], ids=["script", "no script"])


async def animation_speed(page):
    """Gives its setter. An animation times how long a new button ignores taps, so at 0 no tap comes late."""
    devtools = await page.context.new_cdp_session(page)
    await devtools.send("Animation.enable")
    return lambda speed: devtools.send("Animation.setPlaybackRate", {"playbackRate": speed})


async def aim_at(target):
    await target.evaluate("button => button.scrollIntoView({block: 'center'})")
    await target.click(trial=True)
    box = await target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Thumb:
    def __init__(self, page, proxy, gap, is_slow, set_speed):
        self.page, self.proxy, self.gap, self.is_slow, self.set_speed = page, proxy, gap, is_slow, set_speed

    async def open(self, path):
        await self.page.goto(self.proxy.url + path)

    async def tap_twice(self, target, then_see):
        """On one spot, whatever is there the second time."""
        spot = await aim_at(target)
        await self.set_speed(0)
        if self.is_slow:
            self.proxy.hold("reply")
        first = asyncio.create_task(self.page.mouse.click(*spot))
        await asyncio.sleep(self.gap)
        await asyncio.gather(first, self.page.mouse.click(*spot))
        self.proxy.mend()
        await expect(self.page.locator("body")).to_contain_text(then_see)
        await self.set_speed(20)


def give_grant(tree, subject):
    offer = Offer(holder="job", version="1", subject=subject, covers="the same")
    request = ToolRequest(kind="approval", title="Run?", body="ls", offers={"job": offer})
    ask = tree.write(tree.app.asks.open, request, Requester("test", "token test"))
    tree.respond(ask, decision="approve", grant="job")


@pytest.mark.parametrize(
    ("has_script", "gap", "is_slow"),
    [(True, 0.05, True), (True, 0.2, False), (False, 0.2, False)],
    ids=["script 50ms slow", "script 200ms", "no script 200ms"],
)
@pytest.mark.timeout(300)
async def test_each_button_acts_once(telegram, real_tree, new_page, has_script, gap, is_slow):
    tree = real_tree
    tree.configure(telegram_table(telegram))
    for subject in "ab":
        give_grant(tree, subject)
    first, second = (tree.open_ask(timeout="1h") for _ in "ab")
    tree.add_job("nightly", NIGHTLY)
    tree.add_job("broken", {"manual": True}, command="false", retries=0)
    await tree.start()
    page = await new_page(java_script_enabled=has_script, **PHONE)
    async with Proxy(tree.url) as proxy:
        thumb = Thumb(page, proxy, gap, is_slow, await animation_speed(page))
        await thumb.open(sign_in_path(tree))
        await thumb.tap_twice(button(page, "Sign in as ana"), "Sign out")

        await card(page, first).get_by_text("Extend the deadline").click()
        await thumb.tap_twice(button(card(page, first), "+1 hour"), "extended by ana")
        await thumb.open("/inbox")
        await card(page, first).get_by_text("Ask back").click()
        await card(page, first).get_by_label("A question or remark").fill("Why now?")
        await thumb.tap_twice(button(card(page, first), "Send comment"), "Why now?")
        await thumb.open("/inbox")
        await thumb.tap_twice(button(card(page, first), "Approve"), "Approved by ana")

        await thumb.open("/inbox/grants")
        await thumb.tap_twice(page.get_by_role("button", name="Revoke").first, "The grant is revoked")
        await thumb.open("/inbox/jobs/nightly")
        await thumb.tap_twice(button(page, "Pause: nightly"), "Resume")
        await thumb.open("/inbox/channels")
        await thumb.tap_twice(page.get_by_role("button", name="Send me a test"), "Test")
        await thumb.open("/inbox/away")
        await page.get_by_label("Back on").fill("3d")
        await thumb.tap_twice(button(page, "Go away"), "ana is away until")

        await thumb.open("/inbox/jobs/broken")
        await thumb.tap_twice(button(page, "Run now: broken"), "Started by")
        failed = await tree.run_is("failed", "broken")
        await thumb.open(f"/inbox/runs/{failed.id}")
        await thumb.tap_twice(button(page, "Retry"), "Started by")
        await until(lambda: len(tree.runs("broken")) > 1)
        await expect(page).to_have_url(f"{proxy.url}/inbox/runs/{tree.run('broken').id}")
        await until(lambda: proxy.forms_answered == proxy.forms_received)

    decided = tree.ask(first)
    assert (decided.status, tree.ask(second).status) == ("approved", "pending")
    assert (decided.expires_at - first.expires_at, len(decided.comments)) == (timedelta(hours=1), 1)
    assert sorted(bool(each.ended_at) for each in tree.read(lambda tx: tx.find_all(grants))) == [False, True]
    assert (tree.job("nightly").enabled, tree.runs("nightly")) == (False, [])
    assert [run.status == "cancelled" for run in tree.runs("broken")] == [False, False]
    assert tree.event_types("channel.tested") == ["channel.tested"]
    assert tree.event_types("person.") == ["person.away"]
    assert tree.write(sign_ins.end_all, "ana") == 1


@BOTH_MODES
async def test_what_comes_under_the_finger_takes_no_tap_at_first(real_tree, inbox, has_script):
    """With animations stopped, and put forward by hand to a second tap that comes after 500 ms."""
    first, second = real_tree.open_ask("First?"), real_tree.open_ask("Second?")
    page = await inbox(java_script_enabled=has_script, **PHONE)
    await button(card(page, second), "Approve").click(trial=True)
    set_speed = await animation_speed(page)
    await set_speed(0)

    def takes_taps(target):
        return target.evaluate(
            """target => {
                for (const animation of target.getAnimations()) animation.currentTime = 500;
                return getComputedStyle(target).pointerEvents !== "none";
            }"""
        )

    real_tree.respond(first, "ben", decision="approve")
    if not has_script:
        await page.reload()
        assert not await takes_taps(page.get_by_role("link", name="Second?"))
    await expect(button(page, "Approve")).to_have_count(1)
    assert not await takes_taps(button(page, "Approve"))
    await set_speed(1)
    await button(page, "Approve").click()
    assert (await real_tree.closed(second)).status == "approved"


async def test_without_javascript_a_decision_leaves_no_button_for_a_later_tap(real_tree, inbox):
    for subject in "ab":
        give_grant(real_tree, subject)
    for title in ("First?", "Second?"):
        real_tree.open_ask(title)
    page = await inbox(java_script_enabled=False, **PHONE)
    async with Proxy(real_tree.url) as proxy:
        for path, label, done in (
            ("/inbox", "Approve", "Approved."),
            ("/inbox/grants", "Revoke", "Revoked."),
        ):
            await page.goto(proxy.url + path)
            await page.get_by_role("button", name=label).first.click()
            await expect(page.locator("#done")).to_have_text(done)
            await expect(page.locator("main button")).to_have_count(0)
