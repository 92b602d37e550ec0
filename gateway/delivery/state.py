"""What a connector keeps between starts, such as its place in a mailbox."""

from typing import Any

from sqlalchemy import select

from gateway.store import Tx
from gateway.tables import channel_state


def recall(tx: Tx, channel: str, name: str) -> Any:
    return tx.value(
        select(channel_state.c.value).where(channel_state.c.channel == channel, channel_state.c.name == name)
    )


def remember(tx: Tx, channel: str, name: str, value: Any) -> None:
    if not tx.update(
        channel_state, channel_state.c.channel == channel, channel_state.c.name == name, value=value
    ):
        tx.insert(channel_state, channel=channel, name=name, value=value)
