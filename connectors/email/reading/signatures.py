"""Taking signatures, device footers and legal notices off the end of a passage."""

import re

from connectors.email.reading import phrases
from connectors.email.reading.phrases import HEDGE

_DELIMITER = re.compile(r"\s*(?:--|—|_{2,})\s*")
_LINK = re.compile(
    r"<(?:https?|mailto|tel):[^<>\s]*>|\(https?:[^()\s]*\)|\[(?:cid|image):[^\[\]]*\]|https?://\S+"
)
_DASHES = "-–—~/"
_LONGEST_SIGNATURE = 25
_LONGEST_LINE = 200


def without_signature(passage: list[str], sender: str, *, wary: bool) -> list[str]:
    """If `wary`, even what is marked as a signature stays when it reads like a condition."""
    lines = [line for line in _without_notices(passage) if not _is_device_footer(line)]
    written = [index for index, line in enumerate(lines) if line.strip()]
    for above, index in list(zip([None, *written], written, strict=False))[-_LONGEST_SIGNATURE:]:
        below = [
            _LINK.sub("", line[: _LONGEST_LINE * 10]).strip() for line in lines[index + 1 :] if line.strip()
        ]
        if _DELIMITER.fullmatch(lines[index]):
            is_signature = not (wary and any(map(HEDGE.search, below)))
        else:
            # A name after "Assign it to:" is the answer.
            could_end = above is not None and not lines[above].rstrip().endswith(":")
            is_signature = (
                could_end and _signs_off(lines[index], lines[index - 1], sender) and all(map(_is_card, below))
            )
        if is_signature:
            return lines[:index]
    return lines


def _without_notices(passage: list[str]) -> list[str]:
    kept: list[str] = []
    paragraph: list[str] = []
    for line in [*passage, ""]:
        if line.strip():
            paragraph.append(line)
            continue
        # A notice is a long paragraph of its own, below what was written.
        text = " ".join(each.strip() for each in paragraph)
        is_notice = (
            len(text) > 80
            and phrases.NOTICE_START.match(text[:200])
            and len(phrases.LEGALESE.findall(text)) >= 2
        )
        if not (is_notice or phrases.SAVE_PAPER.fullmatch(text[:200])):
            kept += paragraph
        kept.append("")
        paragraph = []
    return kept


def _is_device_footer(line: str) -> bool:
    return len(line) < _LONGEST_LINE and bool(phrases.DEVICE_FOOTER.fullmatch(_LINK.sub("", line).strip()))


def _signs_off(line: str, previous: str, sender: str) -> bool:
    line = line.strip()
    if farewell := phrases.FAREWELL.fullmatch(line[:_LONGEST_LINE]):
        return not farewell["name"] or _is_name(farewell["name"], sender)
    return _is_name(line.lstrip(_DASHES + " "), sender) and (not previous.strip() or line[0] in _DASHES)


def _is_name(text: str, sender: str) -> bool:
    words = set(re.findall(r"\w+", text.casefold()))
    return bool(words) and not HEDGE.search(text) and words <= set(re.findall(r"\w+", sender.casefold()))


def _is_card(line: str) -> bool:
    """Whether it reads like a line of a business card, and not like a sentence."""
    words = re.findall(r"[^\W\d_]+", phrases.CONTACT_DETAIL.sub("", line[:_LONGEST_LINE]))
    shouted = len(words) > 1 and line.isupper()
    tidy = all(not word.islower() or phrases.WORD_ON_A_CARD.fullmatch(word) for word in words)
    return len(line) < _LONGEST_LINE and tidy and not shouted and not HEDGE.search(line)
