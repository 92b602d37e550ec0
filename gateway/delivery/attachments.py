"""Getting an ask's files to whoever has a copy of it.

A file follows its copy as a delivery of its own, so that no trouble with it loses or repeats the ask.
"""

from gateway.delivery import outbox
from gateway.model import wording
from gateway.model.asks import Ask
from gateway.model.connector import Retry, Undeliverable
from gateway.store import Row, Tx
from gateway.store.tables import deliveries

BOUNCED = "bounced"
"""The text of a copy that takes the place of one that came back."""

_ATTEMPTS = 3


def queue_files(tx: Tx, ask: Ask, copy_id: int) -> None:
    copy = tx.row(deliveries.select().where(deliveries.c.id == copy_id, deliveries.c.status == "sent"))
    if copy and ask.status == "pending":
        for each in ask.attachments:
            if each.size:  # Chats refuse an empty file, and the copy says all there is to know of it.
                outbox.follow_up(tx, "file", copy, text=each.name)


def within_attempts(file: Row, result: Retry | Undeliverable) -> Retry | Undeliverable:
    """A link now is better than a file that may never get through, or that arrives again and again."""
    if isinstance(result, Retry) and result.after is None and file.attempts + 1 >= _ATTEMPTS:
        return Undeliverable(result.error)
    return result


def queue_link(tx: Tx, ask: Ask, file: Row, link: str | None) -> None:
    """After a copy's last file, one message says where to get those that were not sent."""
    # A file names its copy until it has been sent.
    same = (deliveries.c[name] == getattr(file, name) for name in ("purpose", "channel", "ask_id", "message"))
    files = tx.rows(deliveries.select().where(*same).order_by(deliveries.c.id))
    failed = [each.text for each in files if each.status == "failed"]
    if failed and ask.status == "pending" and all(each.status != "pending" for each in files):
        outbox.follow_up(tx, "link", file, text=wording.not_sent(ask, failed, link))


def went_with(ask: Ask, bounced: Row) -> bool:
    """Whether the message that came back held the ask's files."""
    return bool(ask.attachments) and (bounced.purpose, bounced.text) == ("ask", None)


def queue_after_bounce(tx: Tx, ask: Ask, copy: Row) -> None:
    """Its files may have been the cause, so it gets one more try without them."""
    if ask.status == "pending" and went_with(ask, copy):
        outbox.follow_up(tx, "ask", copy, text=BOUNCED, message=None)
