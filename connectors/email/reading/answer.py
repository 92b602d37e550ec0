"""The words that the sender typed, and nothing else."""

from email.message import Message

from connectors.email.reading.bodies import body_lines
from connectors.email.reading.quotes import own_passages
from connectors.email.reading.signatures import without_signature
from gateway.asks.replies import is_yes


def typed_text(mail: Message, sender: str, *, approval: bool) -> str:
    # HTML shows by its structure what is quoted, and is not broken into lines of 76.
    html = _own_text(body_lines(mail, "html"), sender, approval)
    if approval and is_yes(html):
        return _own_text(body_lines(mail, "plain"), sender, approval)  # A yes must be one in both forms.
    return html


def _own_text(lines: list[str], sender: str, wary: bool) -> str:
    passages = (without_signature(passage, sender, wary=wary) for passage in own_passages(lines))
    texts = ("\n".join(line.rstrip() for line in passage).strip() for passage in passages)
    return "\n\n".join(filter(None, texts))
