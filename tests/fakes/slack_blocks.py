"""Block Kit's rules, for the blocks that we use."""

import html
import json
import re


class InvalidBlocks(Exception):
    pass


def _require(condition, what):
    if not condition:
        raise InvalidBlocks(what)


def _text(text, limit, plain_only=False):
    _require(text["type"] == "plain_text" or (text["type"] == "mrkdwn" and not plain_only), "text type")
    _require(1 <= len(text["text"].encode("utf-16-le")) // 2 <= limit, f"text of 1 to {limit} characters")
    return html.unescape(text["text"])


def read(blocks, most=50):
    """The text that a reader sees, and the buttons by their labels."""
    _require(1 <= len(blocks) <= most, "number of blocks")
    shown, buttons = [], {}
    for block in blocks:
        match block["type"]:
            case "header":
                shown.append(_text(block["text"], 150, plain_only=True))
            case "section":
                shown.append(_text(block["text"], 3000))
            case "context":
                _require(1 <= len(block["elements"]) <= 10, "context elements")
                shown += [_text(element, 3000) for element in block["elements"]]
            case "actions":
                elements = block["elements"]
                _require(1 <= len(elements) <= 25, "action elements")
                _require(len({each["action_id"] for each in elements}) == len(elements), "action_id twice")
                _require(
                    all(len(each["action_id"]) <= 255 and len(each["value"]) <= 2000 for each in elements),
                    "ids",
                )
                buttons |= {_text(each["text"], 75, plain_only=True): each for each in elements}
            case "input":
                shown.append(_text(block["label"], 2000, plain_only=True))
            case other:
                raise InvalidBlocks(f"unknown block {other}")
    return shown, buttons


def read_modal(view):
    _text(view["title"], 24, plain_only=True)
    _text(view["submit"], 24, plain_only=True)
    _require(len(view.get("private_metadata", "")) <= 3000, "private_metadata")
    return read(view["blocks"], most=100)[0]


def too_long_as_a_whole(blocks):
    return len(json.dumps(blocks, ensure_ascii=False)) > 13_000


def live_markup(message):
    """What Slack would turn into a mention, a link or formatting."""
    raw = json.dumps([message["text"], message["blocks"]])
    return re.findall(r"<[^>]*>|mrkdwn", raw)
