"""The strings by which we know Telegram's chats, messages and buttons."""

from typing import NamedTuple, Self

from telegram import Message

from gateway.asks.models import Response
from gateway.asks.replies import Picked, Utterance


class Place(NamedTuple):
    """A chat, or one topic of a forum: CHAT or CHAT/TOPIC."""

    chat: int
    topic: int | None = None

    @classmethod
    def parse(cls, address: str) -> Self:
        return cls(*map(int, address.split("/")))

    @classmethod
    def of(cls, message: Message) -> Self:
        return cls(message.chat_id, message.message_thread_id if message.is_topic_message else None)

    def __str__(self) -> str:
        return f"{self.chat}/{self.topic}" if self.topic else str(self.chat)


class MessageName(NamedTuple):
    """Message ids start again in each chat, and with each bot."""

    bot: int
    chat: int
    message: int

    @classmethod
    def parse(cls, name: str) -> Self:
        return cls(*map(int, name.split(":")))

    def __str__(self) -> str:
        return f"{self.bot}:{self.chat}:{self.message}"


def button_data(ask_id: str, choice: str | int) -> str:
    """Says all there is to know, so a button outlives any restart. Telegram allows 64 bytes."""
    return f"{ask_id}:{choice}"


def read_button(data: str) -> tuple[str, Utterance] | None:
    ask_id, _, choice = data.partition(":")
    if choice in ("approve", "reject"):
        return ask_id, Response.model_validate({"decision": choice})
    return (ask_id, Picked(int(choice))) if choice.isdecimal() else None
