"""The inbox in Firefox. Playwright drives only its own build of it, so this uses Selenium."""

import asyncio
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.support.wait import WebDriverWait

from tests.operator_api.web.visitor import sign_in_path

pytestmark = pytest.mark.browser


class Firefox:
    """Each call runs on a thread, since the daemon needs this one."""

    def __init__(self, driver):
        self.driver = driver

    async def open(self, url):
        await asyncio.to_thread(self.driver.get, url)

    async def press(self, label):
        await self._until(lambda: self._find(f"//button[normalize-space()='{label}']").click() or True)

    async def type(self, ask, text):
        await self._until(lambda: self._find(f"//*[@id='{ask.id}']//textarea").send_keys(text) or True)

    async def shows(self, text):
        await self._until(lambda: text in self._find("//body").text, f"the page never said {text!r}")

    def _find(self, path):
        return self.driver.find_element("xpath", path)

    async def _until(self, condition, failure=""):
        wait = WebDriverWait(self.driver, 30, 0.1, ignored_exceptions=[WebDriverException])
        await asyncio.to_thread(wait.until, lambda _: condition(), failure)


@pytest.fixture
def firefox():
    program, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    assert program and driver, "this test needs Firefox and geckodriver on the PATH"
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as session:
        yield Firefox(session)


async def test_asks_are_answered_and_a_run_is_followed(real_tree, firefox):
    script = 'sayso step deploy --approve -- echo "rolled $((1 + 1)) hosts"'
    real_tree.add_job(schedule={"manual": True}, command=script)
    await real_tree.start()
    await firefox.open(real_tree.url + sign_in_path(real_tree))
    await firefox.press("Sign in as ana")
    await firefox.shows("Nothing is waiting")

    question = real_tree.open_ask("Note?", "question")
    await firefox.type(question, "Half a ")
    real_tree.write(real_tree.app.asks.reply, question.id, "test", "Keep it short.")
    await firefox.shows("Keep it short.")
    await firefox.type(question, "joke")
    await firefox.press("Send answer")
    assert (await real_tree.closed(question)).answer == "Half a joke"

    await firefox.open(f"{real_tree.url}/inbox/jobs/job")
    await firefox.press("Run now")
    real_tree.respond(await real_tree.pending_ask(), "ben", decision="approve")
    await firefox.shows("rolled 2 hosts")
