"""The inbox when the connection or the session is lost."""

from datetime import timedelta

import pytest
from playwright.async_api import expect

from operator_api.web import sign_ins
from tests.operator_api.web.browser.pages import PHONE, button, card
from tests.operator_api.web.browser.proxy import Proxy
from tests.operator_api.web.visitor import sign_in_path
from tests.support.waiting import until

pytestmark = pytest.mark.browser


@pytest.fixture
async def proxy(real_tree):
    await real_tree.start()
    async with Proxy(real_tree.url) as started:
        yield started


@pytest.fixture
async def page(inbox, proxy):
    """The list of asks, through the proxy, on a clock that can be put forward."""
    opened = await inbox(**PHONE)
    await opened.clock.install()
    await opened.goto(f"{proxy.url}/inbox")
    return opened


def is_called_unsent(ask_card):
    return ask_card.evaluate(
        """card => [...card.querySelectorAll("*")].some(
            part => getComputedStyle(part, "::before").content.includes("was not sent"))"""
    )


def again(scope):
    return scope.get_by_role("alert").get_by_role("button", name="again")


async def try_again(page, proxy):
    await expect(page.get_by_role("alert")).to_contain_text("may not have arrived")
    proxy.mend()
    await again(page).click()
    await expect(page.get_by_role("alert")).to_have_count(0)


async def test_forms_work_without_javascript_and_under_a_prefix(real_tree, inbox):
    real_tree.configure(server='public_url = "http://sayso.test/tools"')
    ask = real_tree.open_ask()
    page = await inbox(java_script_enabled=False)
    await button(page, "Approve").click()
    await page.get_by_role("link", name="Back to the asks").click()
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert page.url == f"{real_tree.url}/tools/inbox"
    assert real_tree.ask(ask).status == "approved"


async def test_a_draft_outlasts_a_restart_and_a_new_sign_in(real_tree, inbox):
    ask = real_tree.open_ask("Note?", "question")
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
    await expect(page.get_by_text("open it in another tab")).to_be_visible()
    other_tab = await page.context.new_page()
    await other_tab.goto(real_tree.url + sign_in_path(real_tree))
    await button(other_tab, "Sign in as ana").click()
    await expect(page.locator("#connection")).to_be_hidden()
    await expect(page.get_by_label("Your answer")).to_have_value("Long thought")
    await again(page).click()
    assert (await real_tree.closed(ask)).answer == "Long thought"


async def test_a_request_that_hangs_shows_it_times_out_and_counts_once(real_tree, page, proxy):
    ask = real_tree.open_ask(timeout="1h")
    await page.get_by_text("Extend the deadline").click()
    proxy.hold("request")
    await button(page, "+1 hour").click()
    await expect(card(page, real_tree.open_ask("Meanwhile?"))).to_be_visible()
    await expect(button(page, "+1 hour")).to_have_attribute("aria-busy", "true")
    await page.clock.fast_forward(15_000)
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    await try_again(page, proxy)  # The first request now arrives after all.
    await until(lambda: proxy.forms_answered == 2)
    assert real_tree.ask(ask).expires_at == ask.expires_at + timedelta(hours=1)

    await button(page, "+1 hour").click()
    await until(lambda: real_tree.ask(ask).expires_at == ask.expires_at + timedelta(hours=2))


async def test_after_a_lost_reply_trying_again_does_nothing_twice(real_tree, page, proxy):
    ask = real_tree.open_ask()
    await page.get_by_text("Ask back").click()
    await page.get_by_label("A question or remark").fill("Why?")
    proxy.drop("reply")
    await button(page, "Send comment").click()
    await expect(page.get_by_role("alert")).to_be_visible()
    proxy.mend()
    await button(page, "Send comment").click()
    await expect(page.get_by_label("A question or remark")).to_have_value("")
    assert [each.text for each in real_tree.ask(ask).comments] == ["Why?"]

    real_tree.add_job(schedule={"manual": True}, require_approval=True)
    await page.goto(f"{proxy.url}/inbox/jobs/job")
    proxy.drop("reply")
    await button(page, "Run now: job").click()
    await try_again(page, proxy)
    (run,) = real_tree.runs()
    await expect(page).to_have_url(f"{proxy.url}/inbox/runs/{run.id}")


async def test_words_are_called_unsent_only_when_they_are(real_tree, page, proxy):
    recorded, lost = (card(page, real_tree.open_ask(title, "question")) for title in ("First?", "Second?"))
    await recorded.get_by_label("Your answer").fill("Arrives")
    proxy.hold("reply")
    await button(recorded, "Send answer").click()
    await expect(recorded).to_contain_text("Answered by ana")
    assert not await is_called_unsent(recorded)
    await page.clock.fast_forward(15_000)
    await expect(recorded.locator("form")).to_have_count(0)
    await expect(page.get_by_role("alert")).to_have_count(0)
    proxy.mend()

    await lost.get_by_label("Your answer").fill("Never arrives")
    proxy.drop("request")
    await button(lost, "Send answer").click()
    await expect(lost.get_by_role("alert")).to_be_visible()
    real_tree.respond(real_tree.asks("pending")[0], "ben", text="Sooner")
    await expect(lost).to_contain_text("Answered by ben")
    proxy.mend()
    await again(lost).click()
    await expect(lost.locator(".overtaken").get_by_label("Your answer")).to_have_value("Never arrives")
    assert await is_called_unsent(lost)


async def test_a_repeat_is_offered_only_while_the_form_shows_what_was_sent(real_tree, page, proxy):
    deploy, count = real_tree.open_ask(arguments={"version": "1"}), real_tree.open_ask("Count?", "question")
    proxy.drop("request")
    await button(page, "Approve").click()
    await expect(button(page, "Send the approval again")).to_be_visible()
    await page.get_by_text("Edit before approving").click()
    await page.get_by_label("version").fill("2")
    await expect(page.get_by_role("alert")).to_contain_text("You have changed the form since")
    await expect(again(page)).to_have_count(0)
    proxy.mend()
    await button(page, "Approve as edited").click()
    await expect(page.get_by_role("alert")).to_have_count(0)
    assert real_tree.ask(deploy).arguments == {"version": "2"}

    await page.get_by_label("Your answer").fill("10")
    proxy.hold("request")
    await button(page, "Send answer").click()
    await page.get_by_label("Your answer").fill("100")  # Before there is any warning.
    await page.clock.fast_forward(15_000)
    await expect(page.get_by_role("alert")).to_contain_text("Your answer may not have arrived")
    await expect(again(page)).to_have_count(0)
    proxy.mend(release=False)
    await button(page, "Send answer").click()
    assert (await real_tree.closed(count)).answer == "100"


async def test_an_ignored_tap_says_why_and_a_warning_names_what_was_sent(real_tree, page, proxy):
    ask = real_tree.open_ask()
    proxy.hold("request")
    await button(page, "Approve").click()
    await button(page, "Reject").click()
    alert = page.get_by_role("alert")
    await expect(alert).to_contain_text("Your approval is still on its way, so “Reject” did nothing")
    await page.clock.fast_forward(15_000)
    await expect(alert).to_contain_text("Your approval may not have arrived")
    await expect(again(page)).to_have_text("Send the approval again")
    proxy.mend(release=False)
    await button(page, "Reject").click()
    assert (await real_tree.closed(ask)).status == "rejected"
    await expect(alert).to_have_count(0)


async def test_a_warning_stays_until_its_own_matter_is_settled(real_tree, page, proxy):
    first, second = real_tree.open_ask("First?", timeout="1h"), real_tree.open_ask("Second?")
    proxy.drop("request")
    await button(card(page, first), "Reject").click()
    await expect(page.get_by_role("alert")).to_contain_text("Your rejection may not have arrived")
    proxy.mend()
    await button(card(page, second), "Approve").click()
    await expect(card(page, second)).to_contain_text("Approved by ana")
    await page.get_by_text("Extend the deadline").click()
    await button(page, "+1 hour").click()
    await expect(page.locator("#done")).to_contain_text("extended")
    async with page.expect_event("dialog") as leaving:
        await page.evaluate("setTimeout(() => location.reload())")
    await (await leaving.value).dismiss()
    await button(card(page, first), "Send the rejection again").click()
    assert (await real_tree.closed(first)).status == "rejected"


async def test_a_warning_goes_once_the_card_shows_that_the_decision_arrived(real_tree, inbox):
    real_tree.configure("[policies.default]\nquorum = 2")
    ask = real_tree.open_ask(arguments={"version": "1"})
    page = await inbox(**PHONE)
    async with Proxy(real_tree.url) as proxy:
        await page.goto(f"{proxy.url}/inbox")
        await page.get_by_label("reason").fill("Fine by me")
        proxy.hold("stream")
        proxy.drop("reply")
        await button(page, "Approve").click()
        await expect(page.get_by_role("alert")).to_contain_text("Your approval may not have arrived")
        proxy.mend()
        await expect(card(page, ask).locator(".badge").first).to_have_text("you have approved")
        await expect(page.get_by_role("alert")).to_have_count(0)
        await expect(page.get_by_label("reason")).to_have_value("")

        await page.get_by_text("Edit before approving").click()
        await page.get_by_label("version").fill("2")
        proxy.drop("reply")
        await button(page, "Approve as edited").click()
        await expect(card(page, ask)).to_contain_text("See the edited ask")
        await expect(card(page, ask).locator("form")).to_have_count(0)
        await expect(page.get_by_role("alert")).to_have_count(0)


async def test_what_is_typed_while_a_comment_is_on_its_way_is_kept(real_tree, page, proxy):
    real_tree.open_ask()
    await page.get_by_text("Ask back").click()
    field = page.get_by_label("A question or remark")
    await field.fill("Why?")
    proxy.hold("reply")
    await field.press("Control+Enter")
    await field.fill("And when?")
    proxy.mend()
    await expect(page.locator("#done")).to_contain_text("Sent.")
    await expect(field).to_have_value("And when?")


async def test_signing_in_and_out_say_when_they_fail_and_can_be_tried_again(real_tree, new_page, proxy):
    page = await new_page()
    await page.goto(proxy.url + sign_in_path(real_tree))
    proxy.drop("reply")
    await button(page, "Sign in as ana").click()
    await try_again(page, proxy)
    proxy.drop("request")
    await button(page, "Sign out").click()
    await expect(page.get_by_role("alert")).to_contain_text("You may still be signed in.")
    proxy.mend()
    await again(page).click()
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert real_tree.write(sign_ins.end_all, "ana") == 0


async def test_a_stream_that_has_silently_died_is_noticed_and_replaced(real_tree, page, proxy):
    await expect(card(page, real_tree.open_ask("Seen?"))).to_be_visible()
    proxy.hold("stream")
    missed = real_tree.open_ask("Missed?")
    await page.clock.fast_forward(25_000)
    await expect(page.get_by_text("this page may be out of date")).to_be_visible()
    proxy.mend(release=False)
    await page.clock.fast_forward(5_000)
    await expect(card(page, missed)).to_be_visible()
    await expect(page.locator("#connection")).to_be_hidden()
