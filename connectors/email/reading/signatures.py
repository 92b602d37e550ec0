"""Taking signatures, device footers and legal notices off the end of a passage."""

import re

from connectors.email.reading import phrases
from connectors.email.reading.phrases import HEDGE

_DASHES = "-–—~/"
_RULE = re.compile(r"\s*(?:--|—|_{2,})\s*")
_LINK = re.compile(
    r"<(?:https?|mailto|tel):[^<>\s]*>|\((?:https?|mailto|tel):[^()\s]*\)|\[(?:cid|image):[^\[\]]*\]"
)
_PLAIN_SIGNS = re.compile(r"[\w\s|·•,.:;()&/+@*'’®™©–-]*")
_POSTSCRIPT = re.compile(r"\s*p\.?s\b", re.IGNORECASE)
_LONGEST_SIGNATURE = 25
_LONGEST_LINE = 200


def without_signature(passage: list[str], sender: str, *, wary: bool, follows_text: bool) -> list[str]:
    """If `wary`, even what is marked as a signature goes only if each of its lines is plainly part of one."""
    lines = [line for line in _without_notices(passage) if not _is_footer(line)]
    written = [index for index, line in enumerate(lines) if line.strip()]
    for above, index in list(zip([None, *written], written, strict=False))[-_LONGEST_SIGNATURE:]:
        below = [line for line in lines[index + 1 :] if line.strip()]
        if lines[index] == "-- " and not wary:
            return lines[:index] + [line for line in below if _POSTSCRIPT.match(line)]
        # A name after "Assign it to:" is the answer.
        could_end = follows_text if above is None else not lines[above].rstrip().endswith(":")
        apart = above != index - 1 or bool(below and _is_name(below[0], sender))
        opens = _RULE.fullmatch(lines[index]) or (
            could_end and _signs_off(lines[index], sender, apart or wary)
        )
        if opens and _is_card(below, sender):
            return lines[:index]
    return lines


def _without_notices(passage: list[str]) -> list[str]:
    kept: list[str] = []
    paragraph: list[str] = []
    dictated = False
    for line in [*passage, ""]:
        if line.strip():
            paragraph.append(line)
            continue
        if dictated or not _is_notice(" ".join(each.strip() for each in paragraph)):
            kept += paragraph
        dictated = paragraph[-1].rstrip().endswith(":") if paragraph else dictated
        kept.append("")
        paragraph = []
    return kept


def _is_notice(text: str) -> bool:
    if len(text) <= 80 or not phrases.NOTICE_START.match(text[:_LONGEST_LINE]):
        return False
    if not phrases.SECRECY.search(text) or phrases.ABOUT_THE_ASK.search(text):
        return False
    sentences = re.split(r"(?<=[.!?])\s+", text)
    return all(
        phrases.LEGALESE.search(each) and each.endswith(".") and not _POSTSCRIPT.match(each)
        for each in sentences
    )


def _is_footer(line: str) -> bool:
    text = _LINK.sub("", line).strip() if len(line) < 10 * _LONGEST_LINE else ""
    return bool(phrases.DEVICE_FOOTER.fullmatch(text) or phrases.ADVERTISEMENT.fullmatch(text))


def _signs_off(line: str, sender: str, apart: bool) -> bool:
    line = line.strip()[:_LONGEST_LINE]
    if farewell := phrases.FAREWELL.fullmatch(line):
        return _is_name(farewell["name"], sender) if farewell["name"] else apart
    return _is_name(line, sender) and (apart or line[0] in _DASHES)


def _is_name(text: str, sender: str) -> bool:
    words = set(re.findall(r"\w+", text.casefold()))
    is_plain = _PLAIN_SIGNS.fullmatch(text.lstrip(_DASHES)) and not HEDGE.search(text)
    return bool(words and is_plain) and words <= set(re.findall(r"[^\W_]+", sender.casefold()))


def _is_card(lines: list[str], sender: str) -> bool:
    """Whether each line is the sender's name, a title, a firm, or a way to reach them."""
    texts = (_LINK.sub("", line[: 10 * _LONGEST_LINE]).strip() for line in lines)
    return all(
        not text or _RULE.fullmatch(text) or _is_name(text, sender) or _is_detail(text, sender)
        for text in texts
    )


def _is_detail(line: str, sender: str) -> bool:
    if phrases.FAREWELL.fullmatch(line[:_LONGEST_LINE]):
        return _signs_off(line, sender, apart=True)
    if len(line) > _LONGEST_LINE:
        return False
    rest, contacts = phrases.CONTACT_DETAIL.subn(" ", line)
    words = re.findall(r"[^\W\d_]+", rest)
    tidy = all(word[0].isupper() or phrases.WORD_ON_A_CARD.fullmatch(word) for word in words)
    # With no display name to go by, a full name is known by its first word being in the address.
    named = 1 < len(words) <= 3 and _is_name(words[0], sender)
    recognised = contacts or named or phrases.TITLE_OR_FIRM.search(rest)
    return bool(recognised and tidy and _PLAIN_SIGNS.fullmatch(rest)) and not HEDGE.search(rest)
