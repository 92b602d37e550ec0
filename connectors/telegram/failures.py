"""What Telegram's errors mean, for us and for the operator."""

import re
from datetime import timedelta

from telegram.error import (
    BadRequest,
    ChatMigrated,
    Conflict,
    Forbidden,
    InvalidToken,
    RetryAfter,
    TelegramError,
)

from connectors.api import Result, Retry, Sent, Undeliverable

# Telegram answers 400 for a fault of the chat as well as for one of the message.
_ABOUT_THE_CHAT = re.compile(
    r"(?:chat|user|thread) not found|rights|topic_(?:closed|deleted)|peer_id"
    r"|chat_(?:id|write|restricted|admin)|channel_private|deactivated|upgraded",
    re.IGNORECASE,
)


def result_of(error: TelegramError) -> Result:
    if isinstance(error, BadRequest) and "message is not modified" in error.message.lower():
        return Sent()
    if isinstance(error, BadRequest | Forbidden | ChatMigrated):
        return Undeliverable(describe(error), only_this_message=not _is_about_the_chat(error))
    if "entity too large" in error.message.lower():  # The library takes a 413 for a network error.
        return Undeliverable("Telegram refused it as too large (413)", only_this_message=True)
    return Retry(describe(error), requested_wait(error))


def _is_about_the_chat(error: TelegramError) -> bool:
    return isinstance(error, Forbidden) or bool(_ABOUT_THE_CHAT.search(error.message))


def requested_wait(error: TelegramError) -> float | None:
    if not isinstance(error, RetryAfter):
        return None
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


def describe(error: TelegramError) -> str:
    said = error.message.lower()
    match error:
        case InvalidToken():  # Its own message holds the token.
            return "Telegram refused the bot token (401 or 404); check `token` and `api_url` under [telegram]"
        case Conflict() if "webhook" in said:
            return "conflict (409): this bot has a webhook; remove it with deleteWebhook, or use another bot"
        case Conflict():
            return (
                "conflict (409): another program is polling this bot; stop it, or give Sayso a bot of its own"
            )
        case RetryAfter():
            return f"rate limited (429): Telegram asks us to wait {requested_wait(error):g}s"
        case Forbidden() | BadRequest() if any(
            word in said for word in ("blocked", "initiate", "chat not found")
        ):
            return f"{error.message}; check the id, and have them open the bot and press Start"
        case Forbidden() | BadRequest() | ChatMigrated():
            return error.message
    return f"Telegram cannot be reached: {error.message}"
