"""Following a run's output."""

import pytest
from playwright.async_api import expect

from tests.operator_api.web.browser.pages import PHONE

pytestmark = pytest.mark.browser

AT_ITS_END = (
    "box => box.firstElementChild.getBoundingClientRect().bottom <= box.getBoundingClientRect().bottom"
)


async def test_live_output_is_followed_until_the_reader_scrolls_up_or_folds_it(real_tree, inbox):
    feed = real_tree.path / "feed"
    feed.write_text("line 0\n")

    def print_lines(first, last):
        with feed.open("a") as file:
            file.writelines(f"line {number}\n" for number in range(first, last + 1))

    page = await inbox(**PHONE)
    real_tree.add_job(command="sayso step build -- tail -s 0.1 -n +1 -f feed")
    await page.goto(f"{real_tree.url}/inbox/runs/{(await real_tree.run_is('running')).id}")
    box, summary = page.locator("#timeline .output"), page.locator("#timeline summary")
    await expect(box).to_have_text("line 0")

    await page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    print_lines(1, 100)
    await expect(box).to_contain_text("line 100")
    await expect(box).to_be_in_viewport(ratio=0.9)
    assert await box.evaluate(AT_ITS_END)

    await box.evaluate(
        "box => new Promise(done => { box.onscroll = done; box.scrollBy(0, -300) }).then(() => 0)"
    )
    print_lines(101, 5000)
    await expect(summary).to_have_text("Last line: line 5000")
    assert (await box.inner_text()).strip().endswith("line 100")
    assert await box.evaluate("box => box.scrollTop") == -300

    await box.evaluate("box => box.scrollBy(0, 300)")
    await expect(box).to_contain_text("line 5000")
    assert await box.evaluate(AT_ITS_END)

    await summary.click()
    print_lines(5001, 5001)
    await expect(summary).to_have_text("Last line: line 5001")
    await expect(box).to_be_hidden()
    real_tree.cancel()
