"""Deciding asks in a browser."""

import pytest
from playwright.async_api import expect

from tests.operator_api.web.browser.pages import DIFF, PHONE, button, card
from tests.support.files import PNG, ask_with

pytestmark = pytest.mark.browser


async def test_asks_arrive_and_close_live_and_typing_is_never_disturbed(real_tree, inbox):
    page = await inbox()
    first, second = real_tree.open_ask("First?"), real_tree.open_ask("Note?", "question")
    await page.get_by_label("Your answer").press_sequentially("Half a ")
    third = real_tree.open_ask("Third?")
    real_tree.respond(first, "ben", decision="reject")
    await expect(card(page, first)).to_contain_text("Rejected by ben")
    await expect(card(page, third)).to_be_visible()
    await expect(page).to_have_title("(2) Asks · Sayso")
    await page.keyboard.type("joke")
    await card(page, third).get_by_label("reason").fill("a draft")
    await page.get_by_label("Your answer").press("Control+Enter")
    await expect(card(page, second)).to_contain_text("Answered by ana via web")
    await expect(card(page, second).locator("form")).to_have_count(0)
    assert real_tree.ask(second).answer == "Half a joke"

    real_tree.respond(third, "ben", decision="approve")
    await expect(card(page, third)).to_contain_text("Approved by ben")
    await expect(card(page, third).get_by_label("reason")).to_have_value("a draft")
    await expect(button(page, "Approve")).to_have_count(0)


async def test_an_edit_by_someone_else_takes_over_the_page_and_is_edited_again(real_tree, inbox):
    real_tree.configure("[policies.default]\nquorum = 2")
    ask = real_tree.open_ask(arguments={"replicas": 2})
    page = await inbox(**PHONE)
    await page.goto(f"{real_tree.url}/inbox/asks/{ask.id}")
    bens = real_tree.respond(ask, "ben", decision="approve", arguments={"replicas": 3})
    await expect(card(page, bens)).to_contain_text("1 of 2, approved by ben")
    await page.get_by_text("Edit before approving").click()
    await page.get_by_label("replicas").fill('"four"')
    await button(page, "Approve as edited").click()
    await expect(page.get_by_role("alert")).to_contain_text("does not fit")
    await page.get_by_label("replicas").fill("4")
    await button(page, "Approve as edited").click()
    await expect(page.get_by_text("1 of 2, approved by ana")).to_be_visible()
    assert [each.arguments for each in real_tree.asks("pending")] == [{"replicas": 4}]


async def test_the_keyboard_is_enough(real_tree, inbox):
    first, second = real_tree.open_ask("First?"), real_tree.open_ask("Second?")
    page = await inbox()
    for key in ("j", "j", "Tab", "Tab", "n", "o", "Enter", "Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    assert (await real_tree.closed(second)).summary == "rejected by ana via web: no"
    await expect(card(page, second)).to_be_focused()
    await page.keyboard.press("k")
    await expect(card(page, first)).to_be_focused()


async def test_files_are_shown_and_saved_and_none_of_them_runs(real_tree, inbox):
    page = await inbox(**PHONE)
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>document.title = "ran"</script></svg>'
    ask = await ask_with(real_tree, {"graph": PNG, "größe #1.svg": svg, "plan.diff": DIFF.encode()})
    await page.get_by_role("link", name="Deploy?").click()
    await expect(page.get_by_alt_text("The image graph")).to_have_js_property("naturalWidth", 1)
    await expect(page.get_by_text(svg.decode())).to_be_visible()
    assert await page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    async with page.expect_download() as started:
        await page.get_by_role("link", name="Download größe #1.svg").click()
    saved = await started.value
    assert (saved.suggested_filename, (await saved.path()).read_bytes()) == ("größe #1.svg", svg)
    await button(page, "Approve").click()
    assert (await real_tree.closed(ask)).status == "approved"
    assert "ran" not in await page.title()


async def test_a_half_filled_form_survives_a_comment_and_is_sent_with_its_types(real_tree, inbox):
    page = await inbox(**PHONE)
    fields = {
        "replicas": {"type": "integer", "minimum": 1, "maximum": 9, "description": "In each region."},
        "region": {"enum": ["eu", "us"], "default": "eu"},
        "canary": {"type": "boolean", "title": "Canary first"},
    }
    form = real_tree.open_ask("Scale?", "question", form={"properties": fields, "required": ["replicas"]})
    several = real_tree.open_ask("Which?", "question", options=["lint", "unit", "e2e"], multiple=True)
    await page.get_by_label("replicas").fill("4")
    await page.get_by_label("region").select_option(label="us")
    await page.get_by_label("e2e").check()
    for ask in (form, several):
        real_tree.write(real_tree.app.asks.reply, ask.id, "test", "Traffic has doubled.")
        await expect(card(page, ask)).to_contain_text("Traffic has doubled.")
    await button(card(page, form), "Send answer").click()
    assert (await real_tree.closed(form)).values == {"replicas": 4, "region": "us"}
    await button(card(page, several), "Send answer").click()
    assert (await real_tree.closed(several)).values == ["e2e"]


async def test_no_button_drops_what_is_typed_or_chosen_elsewhere_on_the_card(real_tree, inbox):
    page = await inbox(**PHONE)
    fields = {"region": {"enum": ["eu", "us"]}, "note": {"type": "string"}, "owner": {"type": "string"}}
    ask = real_tree.open_ask(
        "Scale?", "question", form={"properties": fields, "required": ["owner"]}, timeout="1h"
    )
    await page.get_by_label("region").select_option(label="us")
    await page.get_by_label("note").fill("Slowly")
    await page.get_by_text("Ask back", exact=True).click()
    question = page.get_by_label("A question or remark")
    await question.fill("Who owns it?")
    await page.get_by_text("Extend the deadline").click()
    await button(page, "+1 hour").click()
    await expect(card(page, ask)).to_contain_text("extended by ana")
    await expect(question).to_have_value("Who owns it?")
    await question.press("Control+Enter")
    await expect(page.get_by_role("list", name="Comments")).to_contain_text("Who owns it?")
    await expect(question).to_have_value("")
    await page.get_by_label("owner").fill("ben")
    await button(page, "Send answer").click()
    assert (await real_tree.closed(ask)).values == {"region": "us", "note": "Slowly", "owner": "ben"}

    choice = real_tree.open_ask("Where?", "question", options=["eu", "us"], allow_other=True)
    await page.get_by_label("Or your own answer").fill("asia")
    await button(page, "eu").click()
    await expect(page.get_by_role("alert")).to_contain_text("you have typed an answer")
    await button(card(page, choice), "Send answer").click()
    assert (await real_tree.closed(choice)).answer == "asia"


async def test_a_list_left_open_goes_on_showing_new_cards(real_tree, inbox):
    page = await inbox()
    await page.goto(f"{real_tree.url}/inbox?limit=2")
    for number in range(5):
        ask = real_tree.open_ask(f"Number {number}?")
        await expect(button(card(page, ask), "Approve")).to_be_visible()
        real_tree.respond(ask, "ben", decision="approve")
    await expect(card(page, ask)).to_contain_text("Approved by ben")
    await expect(page.locator("article")).to_have_count(2)
