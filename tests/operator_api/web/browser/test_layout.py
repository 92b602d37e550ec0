"""Every page fits a phone and passes axe-core's accessibility rules. Each leaves a screenshot."""

import os
import re
from pathlib import Path

import pytest

from operator_api.web.serving import ROUTES
from tests.operator_api.web.browser import busy_day
from tests.operator_api.web.browser.pages import DIFF, PHONE
from tests.operator_api.web.visitor import sign_in_path

pytestmark = pytest.mark.browser

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PAGES = [route.path for route in ROUTES if route.method == "GET" and not (route.public or route.is_file)]
VIOLATIONS = """async () => {
    const { violations } = await axe.run({ rules: { "target-size": { enabled: true } } });
    return violations.flatMap(({ help, nodes }) => nodes.map(({ html }) => `${help}: ${html}`));
}"""


def addresses(tree, telegram):
    """A route with a new kind of parameter fails here until it is given samples."""
    samples = {
        "/inbox/asks/{id}": [ask.id for ask in tree.asks()[-2:]],
        "/inbox/jobs/{name}": ["release", "tidy-branches", "rotate-keys", "scale"],
        "/inbox/jobs/{name}/run": ["scale"],
        "/inbox/jobs/{name}/pause": ["rotate-keys"],
        "/inbox/jobs/{name}/resume": ["digest"],
        "/inbox/runs/{id}": [tree.run(name).id for name in ("release", "tidy-branches", "rotate-keys")],
    }
    for path in PAGES:
        yield from (re.sub(r"{\w+}", each, path) for each in samples[path]) if "{" in path else [path]
    yield re.search(r"/a/[\w-]+", str(telegram.calls))[0]
    yield sign_in_path(tree)
    yield "/inbox/no-such-page"


async def faults(page):
    axe = os.environ.get("AXE_CORE")
    assert axe, "$AXE_CORE must name axe.min.js; `make test-browser` installs it"
    await page.evaluate("document.querySelectorAll('main details').forEach((each) => each.open = true)")
    await page.evaluate(Path(axe).read_text())
    too_wide = await page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]
    return await page.evaluate(VIOLATIONS) + ["It scrolls sideways"] * too_wide


@pytest.mark.timeout(300)
async def test_every_page_fits_and_is_accessible(real_tree, telegram, model, inbox, tmp_path_factory):
    await busy_day.fill(real_tree, telegram, model)
    screenshots, found = tmp_path_factory.mktemp("screenshots"), {}
    for size, options, scheme in ("phone", PHONE, "dark"), ("desktop", DESKTOP, "light"):
        page = await inbox(color_scheme=scheme, **options)
        for number, path in enumerate(addresses(real_tree, telegram)):
            await page.goto(real_tree.url + path)
            await page.screenshot(
                path=screenshots / f"{size}-{number:02}.png", full_page=True, caret="initial"
            )
            found[size, path] = await faults(page)
    assert {place: each for place, each in found.items() if each} == {}


async def test_long_words_wrap_and_a_diff_is_coloured_in_light_and_dark(real_tree, inbox):
    ask = real_tree.open_ask("W" * 200, body=DIFF, timeout="1h")
    real_tree.open_ask("Which?", "question", options=["x" * 200, "y"])
    real_tree.add_job("j" * 64, command=f"echo {'z' * 300}")
    page = await inbox(**PHONE)
    run = await real_tree.run_is("verified", "j" * 64)
    plain = [path for path in PAGES if "{" not in path]
    for path in (*plain, f"/inbox/jobs/{run.job}", f"/inbox/runs/{run.id}", f"/inbox/asks/{ask.id}"):
        await page.goto(real_tree.url + path)
        assert await page.evaluate("document.documentElement.scrollWidth") == 375, path
    colours = set()
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        for part in ("body", "pre .added", "pre .removed"):
            colours.add(await page.locator(part).evaluate("part => getComputedStyle(part).backgroundColor"))
    assert len(colours) == 6


async def test_the_check_notices_faults(inbox):
    page = await inbox(**PHONE)
    await page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    await page.evaluate("document.querySelector('main').style.width = '400px'")
    assert re.search("must have discernible text.*scrolls sideways", str(await faults(page)))
