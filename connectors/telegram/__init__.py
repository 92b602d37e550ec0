"""Telegram, by long polling: it needs no public URL."""

from typing import TYPE_CHECKING

from connectors.telegram.settings import ChatAddress, TelegramSettings, UserId
from gateway.delivery.contract import Channel, Connector

if TYPE_CHECKING:
    from gateway.delivery.inbox import Inbox


def _connect(settings: TelegramSettings, inbox: "Inbox") -> Connector:
    from connectors.telegram.connector import TelegramConnector  # only a daemon pays for this import

    return TelegramConnector(settings, inbox)


CHANNEL = Channel(settings=TelegramSettings, account=UserId, address=ChatAddress, connect=_connect)
