"""Sending and editing messages."""

import logging
from typing import Any

from telegram import Bot, ForceReply, InlineKeyboardMarkup, LinkPreviewOptions, Message, ReplyParameters
from telegram.constants import ParseMode
from telegram.error import ChatMigrated

from connectors.api import (
    Announce,
    Ask,
    Inbox,
    Outgoing,
    Result,
    Say,
    SendFile,
    Sent,
    ShowAsk,
    ShowChange,
    ShowOutcome,
    Undeliverable,
)
from connectors.telegram import keyboards, render
from connectors.telegram.drafts import Drafts
from connectors.telegram.footers import Role, footer
from connectors.telegram.names import MessageName, Place

log = logging.getLogger(__name__)

AS_HTML: dict[str, Any] = {
    "parse_mode": ParseMode.HTML,
    "link_preview_options": LinkPreviewOptions(is_disabled=True),
}


async def post(
    bot: Bot,
    place: Place,
    text: str,
    buttons: InlineKeyboardMarkup | ForceReply | None,
    quoted: int | None = None,
    *,
    silent: bool = False,
) -> Message:
    return await bot.send_message(
        place.chat,
        text,
        message_thread_id=place.topic,
        reply_markup=buttons,
        reply_parameters=ReplyParameters(quoted, allow_sending_without_reply=True) if quoted else None,
        disable_notification=silent or None,
        **AS_HTML,
    )


class Sender:
    def __init__(self, bot: Bot, inbox: Inbox) -> None:
        self._bot = bot
        self._inbox = inbox
        # Files whose message is still to follow. Sending one again would use up a rate limit for ever.
        self._attached: set[str] = set()

    async def send(self, outgoing: Outgoing) -> Result:
        """Raises TelegramError."""
        if isinstance(outgoing, ShowChange | ShowOutcome):
            link = outgoing.link if isinstance(outgoing, ShowChange) else None
            return await self._edit(MessageName.parse(outgoing.message), outgoing.ask, link)
        place = Place.parse(outgoing.address)
        try:
            return Sent(await self._post(place, outgoing))
        except ChatMigrated as moved:
            log.warning("telegram:%s is now telegram:%s; update the config", place, moved.new_chat_id)
            place = Place(moved.new_chat_id)
            return Sent(await self._post(place, outgoing), moved_to=str(place))

    async def send_file(self, outgoing: SendFile, content: bytes) -> Sent:
        """Raises TelegramError."""
        place, copy = Place.parse(outgoing.address), MessageName.parse(outgoing.message)
        sent = await self._bot.send_document(
            place.chat,
            content,
            filename=outgoing.attachment.name,
            caption=render.caption(outgoing.ask, outgoing.attachment),
            parse_mode=ParseMode.HTML,
            message_thread_id=place.topic,
            reply_parameters=ReplyParameters(copy.message, allow_sending_without_reply=True),
            disable_notification=True,  # The ask has just rung.
            disable_content_type_detection=True,  # Or it may become a sticker or a video.
            read_timeout=60,
        )
        return Sent(str(MessageName(self._bot.id, sent.chat_id, sent.message_id)))

    async def _post(self, place: Place, outgoing: ShowAsk | Say | Announce) -> str:
        if isinstance(outgoing, Announce):
            return await self._message(
                place, render.notice(outgoing.notice), keyboards.for_notice(outgoing.notice)
            )
        if isinstance(outgoing, Say):
            return await self._say(place, outgoing)
        ask = outgoing.ask
        # The file goes first: nobody gets a button before they have the whole text.
        if outgoing.key not in self._attached and (file := render.attachment(ask)):
            await self._bot.send_document(
                place.chat,
                file.content,
                filename=file.filename,
                caption=file.caption,
                parse_mode=ParseMode.HTML,
                message_thread_id=place.topic,
                disable_notification=outgoing.silent or None,
            )
            self._attached.add(outgoing.key)
        name = await self._message(
            place,
            render.message(ask, outgoing.link),
            await self._buttons(place.chat, ask),
            silent=outgoing.silent,
        )
        self._attached.discard(outgoing.key)
        return name

    async def _say(self, place: Place, said: Say) -> str:
        target = MessageName.parse(said.in_reply_to) if said.in_reply_to else None
        # In another chat, or with another bot, the same number is some other message.
        quoted = target.message if target and target[:2] == (self._bot.id, place.chat) else None
        if said.comment and said.ask:
            text, buttons = render.comment(said.text, said.link), keyboards.for_comment(said.ask)
        else:
            text, buttons = render.remark(said.text, said.link), None
        if said.ask and (said.comment or said.reminder):
            text += footer(said.ask.id, Role.FOLLOW_UP)
        return await self._message(place, text, buttons, quoted, silent=said.silent)

    async def _message(
        self,
        place: Place,
        text: str,
        buttons: InlineKeyboardMarkup | None,
        quoted: int | None = None,
        *,
        silent: bool = False,
    ) -> str:
        sent = await post(self._bot, place, text, buttons, quoted, silent=silent)
        return str(MessageName(self._bot.id, sent.chat_id, sent.message_id))

    async def _edit(self, name: MessageName, ask: Ask, link: str | None) -> Result:
        if name.bot != self._bot.id:
            return Undeliverable(
                "the message was sent by another bot, which alone can edit it", only_this_message=True
            )
        text, buttons = render.message(ask, link), await self._buttons(name.chat, ask)
        await self._bot.edit_message_text(text, name.chat, name.message, reply_markup=buttons, **AS_HTML)
        return Sent()

    async def _buttons(self, chat: int, ask: Ask) -> InlineKeyboardMarkup | None:
        if ask.multiple and chat > 0:  # A private chat has its person's id.
            return keyboards.for_ask(ask, (await Drafts(self._inbox, chat, str(chat)).of(ask.id)).ticked)
        return keyboards.for_ask(ask, None)
