"""Telegram's HTML mode: a few tags, four named entities, and no mercy."""

import html
import re

_TAGS = {"b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "code", "pre", "a", "blockquote"}
_PIECE = re.compile(r"<(/?)([^\s<>]*)[^<>]*>|<|&(?:lt|gt|amp|quot|#\d+);|[^<]", re.DOTALL)


class Unparsable(Exception):
    pass


def parse(markup):
    """The text that a reader sees, and the part of it that is outside <pre> and <code>."""
    shown, live, open_tags = [], [], []
    for piece in _PIECE.finditer(markup):
        closing, tag = piece.groups()
        if piece[0] == "<":
            raise Unparsable(f"Unclosed start tag at byte offset {piece.start()}")
        if tag is None:
            shown.append(html.unescape(piece[0]) if len(piece[0]) > 1 else piece[0])
            if not {"pre", "code"} & set(open_tags):
                live.append(shown[-1])
        elif tag not in _TAGS:
            raise Unparsable(f'Unsupported start tag "{tag}" at byte offset {piece.start()}')
        elif not closing:
            open_tags.append(tag)
        elif not open_tags or open_tags.pop() != tag:
            raise Unparsable(f"Unexpected end tag at byte offset {piece.start()}")
    if open_tags:
        raise Unparsable(f'Can\'t find end tag corresponding to start tag "{open_tags[-1]}"')
    return "".join(shown).strip(), "".join(live)
