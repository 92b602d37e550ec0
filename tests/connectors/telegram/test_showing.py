"""An ask is shown whole, and as text."""

from hypothesis import given, settings

from connectors.telegram import render
from tests.connectors.large_asks import LINK, large_asks
from tests.connectors.telegram.waits import delivery, shows
from tests.fakes import telegram_html
from tests.fakes.telegram import rate_limit
from tests.support.worktree import ANA


async def test_hostile_text_stays_text(running, telegram):
    hostile = '</pre></code><a href="https://evil.example">x</a> &amp; *_` @everyone /pending \u202e'
    running.open_ask(hostile, "question", body=hostile, options=[hostile, "ok"], allow_other=True)
    message = await telegram.message("evil.example")
    assert message.text.count(hostile.replace("\u202e", "⟨U+202E⟩")) == 3
    receipt = await telegram.reply_to(telegram.say(ANA, f"{hostile}!", reply_to=message))
    await shows(message, "Answered")
    assert not any("evil" in each.live_text or "@" in each.live_text for each in (message, receipt))


async def test_what_does_not_fit_comes_whole_as_a_file_before_the_buttons(running, telegram):
    body = "😀<" * 20_000 + "; rm -rf /"
    telegram.faults["sendMessage"].append(rate_limit(1))
    ask = running.open_ask(body=body)
    await delivery(running, ask, attempts=1)
    running.advance(1)
    message = await telegram.message("This is only the start")
    file, _ = telegram.messages
    assert body in file.document.decode()
    telegram.say(ANA, "no, " + "😀" * 2000, reply_to=message)
    await shows(message, "Rejected")


@settings(max_examples=100)
@given(ask=large_asks())
def test_every_state_of_every_ask_fits_in_a_message(ask):
    markup = render.message(ask, LINK)
    text, _ = telegram_html.parse(markup)
    assert len(text.encode("utf-16-le")) // 2 <= 4096
    assert len(markup.encode()) <= 32768
    assert render.ask_named_in(text) == ask.id
