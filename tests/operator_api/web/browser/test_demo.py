"""The demo, answered in a browser."""

import asyncio
import os
import pty
import re
import signal
from contextlib import suppress

import pytest
from playwright.async_api import expect

from tests.operator_api.web.browser.pages import button
from tests.support.commands import SAYSO
from tests.support.waiting import until

pytestmark = pytest.mark.browser


async def test_the_demo_can_be_answered_from_the_inbox(new_page):
    keyboard, terminal = pty.openpty()
    os.set_blocking(keyboard, False)
    demo = await asyncio.create_subprocess_exec(SAYSO, "demo", stdin=terminal, stdout=terminal)
    screen = bytearray()

    def shown(pattern):
        with suppress(BlockingIOError):
            screen.extend(os.read(keyboard, 2**16))
        return re.search(pattern, screen.decode(errors="replace"))

    try:
        page = await new_page()
        await page.goto((await until(lambda: shown(r"(http://\S+)\s"), "the link"))[1])
        await button(page, "Sign in as you").click()
        await button(page, "Approve").click()
        await until(lambda: shown("Your answer:"), "the second daemon")
        await page.get_by_label("Your answer").fill("By browser")
        await button(page, "Send answer").click()
        await page.goto((await until(lambda: shown(r"timeline: (\S+)\s"), "the end"))[1])
        await expect(page.locator("#timeline")).to_contain_text("Published with the note: By browser")
        os.write(keyboard, b"\n")
        assert await demo.wait() == 0
    finally:
        if demo.returncode is None:
            demo.send_signal(signal.SIGINT)
            await demo.wait()
        os.close(keyboard)
        os.close(terminal)
