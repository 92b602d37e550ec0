"""A complete connector. Each person has a folder: asks appear as NAME.txt, and they answer in NAME.reply.

Whoever can write to a person's folder speaks for them.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from pathlib import Path

from connectors.api import (
    Announce,
    Ask,
    Channel,
    Finding,
    Inbox,
    Incoming,
    Outgoing,
    Result,
    Retry,
    Say,
    Sent,
    Settings,
    ShowAsk,
    ShowChange,
    ShowOutcome,
    Typed,
    Undeliverable,
    standing,
    visible,
)


class FolderSettings(Settings):
    root: Path


class FolderConnector:
    def __init__(self, settings: FolderSettings, inbox: Inbox) -> None:
        self._root = settings.root
        self._inbox = inbox

    async def send(self, outgoing: Outgoing) -> Result:
        match outgoing:
            case (
                ShowAsk(key=name, ask=ask)
                | ShowChange(message=name, ask=ask)
                | ShowOutcome(message=name, ask=ask)
            ):
                text = _describe(ask)
            case Say(key=name, text=text):
                pass
            case Announce(key=name, notice=notice):
                text = str(notice)
        return await asyncio.to_thread(self._write, outgoing.address, name, visible(text))

    async def listen(self) -> None:
        await self._inbox.report(None)
        while True:
            for reply, key, text in await asyncio.to_thread(self._replies):
                if ask_id := await self._inbox.ask_shown_in(reply.stem):
                    account = reply.parent.name
                    incoming = Incoming(key, account, address=account, message=reply.stem)
                    await self._inbox.respond(incoming, ask_id, Typed(text))
                    reply.unlink()  # Only now, since the answer has been stored.
            await asyncio.sleep(0.2)

    async def check(self, addresses: Collection[str]) -> AsyncIterator[Finding]:
        for desk in (self._root / address for address in addresses):
            if await asyncio.to_thread(desk.is_dir):
                yield Finding(check="folder", status="ok", detail=f"{desk} is there")
            else:
                yield Finding(check="folder", status="failed", detail=f"{desk} is missing", remedy="Make it")

    async def close(self) -> None:
        """It holds nothing open."""

    def _write(self, address: str, name: str, text: str) -> Result:
        if not self._root.is_dir():
            return Retry(f"{self._root} is not there")
        if not (self._root / address).is_dir():
            return Undeliverable(f"{address} has no folder")
        (self._root / address / f"{name}.txt").write_text(text, "utf-8")
        return Sent(name)

    def _replies(self) -> list[tuple[Path, str, str]]:
        return [
            (reply, f"{reply}:{reply.stat().st_mtime_ns}", text)
            for reply in self._root.glob("*/*.reply")
            if (text := reply.read_text("utf-8-sig", errors="replace"))
        ]


def _describe(ask: Ask) -> str:
    state = ["Waiting for you", *standing(ask)] if ask.status == "pending" else [ask.summary]
    return "\n".join([ask.title, ask.body, *ask.options, *state])


CHANNEL = Channel(settings=FolderSettings, account=str, address=str, connect=FolderConnector)
