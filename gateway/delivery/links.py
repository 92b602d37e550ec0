"""Links from a message to the ask's page."""

from sqlalchemy import select

from gateway.model.people import Actor, Directory
from gateway.store import Row, Tx
from gateway.store.tables import deliveries

_RECIPIENT = ("ask_id", "channel", "address", "person")


def for_delivery(tx: Tx, public_url: str | None, delivery: Row) -> str | None:
    """A person's link needs no sign-in, so a shared place gets one that does."""
    if public_url is None:
        return None
    same = (deliveries.c[name] == getattr(delivery, name) for name in _RECIPIENT)
    secret = tx.value(select(deliveries.c.link).where(*same, deliveries.c.link.is_not(None)))
    return f"{public_url}/a/{secret}" if secret else f"{public_url}/inbox/asks/{delivery.ask_id}"


def holder(tx: Tx, directory: Directory, secret: str) -> tuple[str, Actor] | None:
    """The ask and the person of a link, while the account that it was sent to is still theirs."""
    copy = tx.row(deliveries.select().where(deliveries.c.link == secret))
    if copy is None or directory.identify(copy.channel, copy.address).person != copy.person:
        return None
    return copy.ask_id, Actor(copy.person, "web")


def end_all(tx: Tx, person: str) -> int:
    """Gives their number. None is renewed: a new one would appear in the same messages, on the same phone."""
    return len(
        tx.update(deliveries, deliveries.c.person == person, deliveries.c.link.is_not(None), link=None)
    )
