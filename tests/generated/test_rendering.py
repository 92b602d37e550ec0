"""On every channel, others' words are shown whole and as text. The connectors' own tests cover sizes."""

from email import message_from_bytes, policy
from functools import cache
from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.email.compose import Composer
from connectors.email.settings import EmailSettings
from connectors.slack import render as slack
from connectors.telegram import render as telegram
from gateway.delivery.contract import ShowAsk
from gateway.text import visible
from tests.fakes import slack_blocks, telegram_html
from tests.generated.asks import ask_saying

MARKUP = [
    *(
        "<b>",
        "</pre>",
        "</code>",
        "<a href='x'>",
        "<script>",
        "&amp;",
        "&",
        "<!channel>",
        "<@U1>",
        "*a*",
        "```",
    ),
    *("https://a.test", "@ana", "/start", "\n🔖 ask_other", "\r\nBcc: a@b.test", "=?utf-8?q?=0A?=", "\n.\n"),
    *("\u202e", "\u2028", "\x85", "😀", "\n", "<&>" * 700),
]
WORDS = st.lists(st.sampled_from(MARKUP) | st.text(max_size=5), max_size=6).map(
    lambda parts: f"a{''.join(parts)}z"
)
ASKS = st.builds(ask_saying, WORDS.map(lambda title: title[:999] + "?"), WORDS)
HARMLESS = ask_saying("a", "z")

some = settings(max_examples=25)


def is_whole(ask, shown):
    return visible(ask.title) in shown and visible(ask.body) in shown


@some
@given(ASKS)
def test_telegram(ask):
    shown, live = telegram_html.parse(telegram.message(ask))
    if file := telegram.attachment(ask):
        assert is_whole(ask, file.content.decode())
        live = live.replace("This is only the start. The whole text is in the file above.\n", "")
    else:
        assert is_whole(ask, shown)
    assert live == telegram_html.parse(telegram.message(HARMLESS))[1]
    assert telegram.ask_named_in(shown) == ask.id


@some
@given(ASKS)
def test_slack(ask):
    messages = [*slack.lead_in(ask), slack.prompt(ask)]
    sections = [block for each in messages for block in each.blocks if block["type"] == "section"]
    assert is_whole(ask, "".join(slack_blocks.read(sections)[0]))
    assert {block["text"]["type"] for block in sections} == {"plain_text"}
    assert not any("<" in each.text for each in messages)


class Html(HTMLParser):
    def __init__(self, mail):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(mail.get_body("html").get_content().replace("\r\n", "\n"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data):
        self.text += data


def as_sent(ask):
    servers = {"smtp": {"host": "s"}, "imap": {"host": "i", "username": "u", "password": "p"}}
    composer = Composer(EmailSettings(address="sayso@example.test", **servers))
    return composer.mail(ShowAsk(key="k" * 26, address="ana@example.test", ask=ask, link=None)).as_bytes()


@cache
def usual_mail():
    return message_from_bytes(as_sent(HARMLESS), policy=policy.default)


@some
@given(ASKS)
def test_email(ask):
    sent = as_sent(ask)
    assert sent.isascii() and max(map(len, sent.splitlines())) <= 998
    mail, usual = message_from_bytes(sent, policy=policy.default), usual_mail()
    assert (mail.keys(), Html(mail).tags) == (usual.keys(), Html(usual).tags)
    assert is_whole(ask, Html(mail).text)
    assert is_whole(ask, mail.get_body("plain").get_content().replace("\r\n", "\n"))
