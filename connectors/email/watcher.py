"""Going through the mailbox: each message is dealt with, and only then is our place moved past it."""

import asyncio
import logging
from datetime import date, timedelta

from imapclient.exceptions import LoginError

from connectors.email.imap import IMAP_ERRORS, Mailbox
from connectors.email.intake import Intake
from connectors.email.oauth import AccessTokens
from connectors.email.settings import EmailSettings
from gateway.backoff import doubled
from gateway.clock import system_clock
from gateway.delivery.inbox import Inbox
from gateway.fields import View

log = logging.getLogger(__name__)

_GLANCE = 64 * 1024
_LARGEST = 10 * 2**20
_LOOK_BACK = timedelta(days=7)
_FETCH_TRIES = 3
_LONGEST_WAIT = 30
_LONGEST_PAUSE = 60


class _Place(View):
    mailbox: str
    uid: int
    day: date
    """When we were here. If the UIDs change, we read again from a little before."""


class Watcher:
    def __init__(self, settings: EmailSettings, tokens: AccessTokens | None, inbox: Inbox) -> None:
        self._settings = settings
        self._tokens = tokens
        self._inbox = inbox
        self._intake = Intake(settings, inbox)
        self._setbacks = 0
        self._failed_fetches: dict[int, int] = {}

    async def run(self) -> None:
        server = self._settings.imap
        while True:
            try:
                async with Mailbox(self._settings, self._tokens) as mailbox:
                    await self._inbox.report(None)
                    await self._watch(mailbox)
            except IMAP_ERRORS as error:
                self._setbacks += 1
                what = "refused our sign-in" if isinstance(error, LoginError) else "cannot be read"
                await self._inbox.report(f"the mailbox at {server.host}:{server.port} {what}: {error}")
                await asyncio.sleep(doubled(self._setbacks, base=0.5, cap=_LONGEST_PAUSE))

    async def _watch(self, mailbox: Mailbox) -> None:
        server = self._settings.imap
        name = f"{server.username} {server.host} {server.folder} {mailbox.validity}"
        stored = await self._inbox.recall("place")
        place = (
            _Place.model_validate(stored) if stored else _Place(mailbox="", uid=0, day=system_clock().date())
        )
        if place.mailbox != name:
            newest = await mailbox.newest_uid()
            recent = await mailbox.uids(0, since=place.day - _LOOK_BACK)
            place = _Place(mailbox=name, uid=min([newest + 1, *recent]) - 1, day=place.day)
            await self._inbox.remember("place", place.model_dump(mode="json"))
        last, quiet_looks = place.uid, 0
        while True:
            while uids := await mailbox.uids(last):
                quiet_looks = 0
                for last in uids:
                    await self._read(mailbox, last)
                    place = _Place(
                        mailbox=name, uid=last, day=system_clock().date() if last == uids[-1] else place.day
                    )
                    await self._inbox.remember("place", place.model_dump(mode="json"))
            # Mail that arrives just before IDLE begins is not announced. That is likeliest in a burst.
            quiet_looks += 1
            await mailbox.wait(doubled(quiet_looks, base=0.25, cap=_LONGEST_WAIT))
            self._setbacks = 0

    async def _read(self, mailbox: Mailbox, uid: int) -> None:
        if self._failed_fetches.get(uid, 0) >= _FETCH_TRIES:
            log.warning("email: skipped message %s, which the server cannot hand over", uid)
            return
        try:
            raw = await mailbox.start_of(uid, _GLANCE)
            if len(raw) >= _GLANCE and await self._intake.may_concern_us(raw):
                raw = await mailbox.start_of(uid, _LARGEST)
        except IMAP_ERRORS:
            self._failed_fetches = {uid: self._failed_fetches.get(uid, 0) + 1}
            raise
        try:
            await self._intake.take(raw, whole=len(raw) < _LARGEST)
        except Exception as error:  # One message that we cannot read must not block those behind it.
            log.warning("email: skipped message %s, which cannot be read (%s)", uid, type(error).__name__)
