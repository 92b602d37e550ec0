"""Mail that no person wrote. It is never an answer, and never gets a reply."""

import re
from email.message import Message

from connectors.email.reading.headers import header_text, raw_values, sender_of
from connectors.email.reading.phrases import AUTOMATIC_SUBJECT

_FLAGS = ("X-Autoreply", "X-Autorespond", "X-Autoresponder", "X-Auto-Reply", "X-MS-Exchange-Inbox-Rules-Loop")
_ROBOTS = re.compile(r"mailer-daemon@")
_REACTION = re.compile(rb"\breacted (?:to your message ?:|via gmail\b)", re.IGNORECASE)


def is_report(headers: Message) -> bool:
    """A bounce, a delay notice or a read receipt."""
    from_a_robot = bool(_ROBOTS.match(sender_of(headers)[1]))
    return (
        from_a_robot or headers.get_content_type() == "multipart/report" or "X-Failed-Recipients" in headers
    )


def delivery_failure(report: Message) -> str | None:
    for part in report.walk():
        if header_text(part, "Action").lower().startswith("failed"):
            return f"{header_text(part, 'Status')} {header_text(part, 'Diagnostic-Code')}".strip()[:300]
    # Exim and qmail write their bounces as plain text.
    final = "X-Failed-Recipients" in report or header_text(report, "Subject").lower() == "failure notice"
    return "the address does not take mail" if final else None


def is_automatic(mail: Message) -> bool:
    submitted = (
        re.sub(r"\([^()]*\)|;.*", "", value).strip().lower() for value in raw_values(mail, "Auto-Submitted")
    )
    return (
        any(value != "no" for value in submitted)
        or any(value in ("<>", "") for value in raw_values(mail, "Return-Path")[:1])
        or any(flag in mail for flag in _FLAGS)
        or header_text(mail, "X-MS-Exchange-Generated-Message-Source").lower() == "mailbox rules agent"
        or header_text(mail, "Precedence").lower() in ("auto_reply", "bulk", "junk")
        # Only at the start: the rest of the subject is ours, and an ask's title can say anything.
        or bool(AUTOMATIC_SUBJECT.match(header_text(mail, "Subject")))
        or any(map(_is_reaction, mail.walk()))
    )


def _is_reaction(part: Message) -> bool:
    if "reaction" in part.get_content_type() or part.get_content_disposition() == "reaction":
        return True
    content = part.get_payload(decode=True) if part.get_content_maintype() == "text" else None
    words = re.sub(rb"<[^<>]*>|\s+", b" ", content[:20_000]) if isinstance(content, bytes) else b""
    return bool(_REACTION.search(b" ".join(words.split())[:400]))
