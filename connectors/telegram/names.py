"""The strings by which we know Telegram's chats and messages."""

from typing import NamedTuple, Self

from telegram import Message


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
