"""What a connector keeps between starts, such as its place in a mailbox."""

from typing import Any

from gateway.store import Tx
from gateway.store.tables import channel_state


def recall(tx: Tx, channel: str, name: str) -> Any:
    row = tx.find(channel_state, channel=channel, name=name)
    return row.value if row else None


def remember(tx: Tx, channel: str, name: str, value: Any) -> None:
    if not tx.update_by(channel_state, {"channel": channel, "name": name}, value=value):
        tx.insert(channel_state, channel=channel, name=name, value=value)


def recall_all(tx: Tx, channel: str, prefix: str) -> dict[str, Any]:
    named = channel_state.c.name.startswith(prefix, autoescape=True)
    rows = tx.rows(channel_state.select().where(channel_state.c.channel == channel, named))
    return {row.name: row.value for row in rows}


def forget(tx: Tx, channel: str, name: str) -> None:
    tx.delete_by(channel_state, channel=channel, name=name)
