"""Carrying the outbox to the connectors."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime

from sqlalchemy.exc import DBAPIError

from gateway.access import audit
from gateway.asks import resending
from gateway.asks.service import Asks
from gateway.channels import reminders
from gateway.channels.resender import Resender
from gateway.config import Config
from gateway.delivery import attachments, destination_health, health, order, outbox, plain_text, quiet
from gateway.delivery.outbox import DestinationQueue
from gateway.model.connector import (
    Announce,
    CannotSend,
    Channel,
    Connector,
    FileSender,
    Notice,
    Outgoing,
    Result,
    Retry,
    Say,
    SendFile,
    Sent,
    ShowAsk,
    ShowChange,
    ShowOutcome,
    Undeliverable,
)
from gateway.model.people import Destination
from gateway.store import Row, Store, Tx, events
from gateway.store.events import Event
from gateway.store.tables import deliveries
from gateway.util.clock import earliest
from gateway.util.text import one_line, visible

log = logging.getLogger(__name__)

_SEND_SECONDS, _SEND_SECONDS_OF_A_FILE = 60, 180
_FILES_AT_ONCE = 4  # Each is held in memory.
_ASKED_FOR = ("reply", "notice")  # In quiet hours, the only notice that goes is a test.
_UNREADABLE = Undeliverable(
    "this version of Sayso cannot make the message from what is stored; see the log", only_this_message=True
)


class _Unwanted:
    """In the place of a notice that its recipient may no longer have."""


class OutboxSender:
    def __init__(
        self,
        store: Store,
        asks: Asks,
        channels: Mapping[str, Channel],
        connectors: Mapping[str, Connector],
        config: Config,
        describe: Callable[[Tx, Event, Destination], Notice],
        may_still_have: Callable[[Tx, Row], bool],
        awaits_restart: Callable[[str, str], bool],
    ) -> None:
        self._store = store
        self._asks = asks
        self._channels = channels
        self._connectors = connectors
        self._secrets = config.secrets
        self._directory = config.directory
        self._resender = Resender(store, config.directory)
        self._describe = describe
        self._may_still_have = may_still_have
        self._awaits_restart = awaits_restart
        self._busy: set[DestinationQueue] = set()
        self._uploads = asyncio.Semaphore(_FILES_AT_ONCE)
        # A provider's "wait" also binds messages that are queued after it said so.
        self._pauses: dict[DestinationQueue, tuple[datetime, datetime]] = {}
        # What is kept here spares a message that simply goes through from asking the store.
        self._cannot_send: set[str] = set()
        self._reported: set[int] = set()

    async def run(self, tick: float) -> None:
        for name in self._channels:
            if await self._store.read_with_retry(health.sending_problem, name):
                self._cannot_send.add(name)
        async with asyncio.TaskGroup() as senders:
            senders.create_task(self._resender.run(tick))
            await self._store.run_on_change(lambda: self._start_due_queues(senders), tick, deliveries.name)

    async def flush(self) -> None:
        """Returns once all that is due has been tried."""
        while True:
            changed = self._store.changes.next()
            queues = await self._idle_queues()
            # In this order, since a queue may become busy during the read.
            if not self._busy and all(due > self._store.clock() for due in queues.values()):
                return
            await changed.wait()

    async def _idle_queues(self) -> dict[DestinationQueue, datetime]:
        return {
            queue: self._after_pause(queue, due)
            for queue, due in (await self._store.read(order.queues, self._quiet())).items()
            if queue not in self._busy
        }

    def _quiet(self) -> quiet.Quiet:
        return quiet.at(self._store.clock(), self._directory)

    def _after_pause(self, queue: DestinationQueue, due: datetime) -> datetime:
        since, until = self._pauses.get(queue, (due, due))
        return max(due, until) if since <= self._store.clock() else due  # The clock may have been set back.

    async def _start_due_queues(self, senders: asyncio.TaskGroup) -> datetime | None:
        later = self._quiet().may_end(self._store.clock())
        for queue, due in (await self._idle_queues()).items():
            if due > self._store.clock():
                later = earliest(later, due)
            else:
                self._busy.add(queue)
                senders.create_task(self._send_next(queue))
        return later

    async def _send_next(self, queue: DestinationQueue) -> None:
        try:
            tried = await self._send(lambda tx: order.next_due(tx, queue, self._quiet()))
            if tried and order.may_be_overtaken(*tried):
                await self._send(lambda tx: order.overtaker(tx, tried[0], self._quiet()))
        finally:
            self._busy.remove(queue)
            self._store.changes.announce([deliveries.name])

    async def _send(self, choose: Callable[[Tx], Row | None]) -> tuple[Row, Result] | None:
        if (work := await self._store.read_with_retry(self._next, choose)) is None:
            return None
        delivery, outgoing = work
        if isinstance(outgoing, _Unwanted):
            log.info("withdrew a notice that %s:%s may no longer have", delivery.channel, delivery.address)
            await self._store.write_with_retry(outbox.withdraw, delivery)
            return None
        if isinstance(outgoing, Say | Announce) and reminders.is_one(self._directory, delivery, outgoing):
            outgoing = await self._store.write_with_retry(
                reminders.up_to_date, self._directory, delivery, outgoing
            )
            if outgoing is None:
                return None
        if outgoing and delivery.purpose not in _ASKED_FOR and self._quiet().covers(delivery):
            outgoing = replace(outgoing, silent=True)
        result = await self._attempt(delivery, outgoing) if outgoing else _UNREADABLE
        await self._store.write_with_retry(self._record, delivery, outgoing, result)
        await self._note_health(delivery, result)
        await self._resender.follow_attempt(delivery, result)
        return delivery, result

    async def _note_health(self, delivery: Row, result: Result) -> None:
        channel = delivery.channel
        # Once for each message, or one that is refused while others pass would be reported for ever.
        if isinstance(result, CannotSend) and delivery.id not in self._reported:
            self._reported.add(delivery.id)
            self._cannot_send.add(channel)
            await self._store.write_with_retry(health.report_sending, channel, result.error)
        elif isinstance(result, Sent) and channel in self._cannot_send:
            self._cannot_send.remove(channel)
            await self._store.write_with_retry(health.report_sending, channel, None)

    def _next(
        self, tx: Tx, choose: Callable[[Tx], Row | None]
    ) -> tuple[Row, Outgoing | SendFile | _Unwanted | None] | None:
        """The message is None if it cannot be made, as from an event that another version has stored."""
        if (delivery := choose(tx)) is None:
            return None
        try:
            if delivery.purpose == "notice" and not self._may_still_have(tx, delivery):
                return delivery, _Unwanted()
            return delivery, self._outgoing(tx, delivery)
        except DBAPIError:
            raise
        except Exception as error:  # It would fail again at every start, and hold up all that follows.
            cause = one_line(repr(error), 500)
            log.warning("could not make a message for %s:%s: %s", delivery.channel, delivery.address, cause)
            return delivery, None

    def _outgoing(self, tx: Tx, delivery: Row) -> Outgoing | SendFile:
        key, address = delivery.key, delivery.address
        match delivery.purpose:
            case "notice":
                event = events.get(tx, delivery.event_id)
                headline, _, excerpt = (delivery.text or "").partition("\n")
                if headline:
                    return Announce(key, address, event, Notice(headline, {}, excerpt))
                place = Destination(delivery.channel, address, delivery.person)
                return Announce(key, address, event, self._describe(tx, event, place))
            case "reply" | "reminder" | "comment":
                ask = self._asks.get(tx, delivery.ask_id) if delivery.ask_id else None
                unprompted, comment = delivery.purpose != "reply", delivery.purpose == "comment"
                return Say(key, address, delivery.text, delivery.message, ask, unprompted, comment=comment)
            case "outcome":
                return ShowOutcome(key, address, self._asks.get(tx, delivery.ask_id), delivery.message)
        ask, link = self._asks.get(tx, delivery.ask_id), self._asks.link_for(tx, delivery)
        match delivery.purpose:
            case "ask":
                return ShowAsk(key, address, ask, link, bounced=delivery.text == attachments.BOUNCED)
            case "file":
                return SendFile(key, address, ask, delivery.message, ask.attachment(delivery.text))
            case "link":
                return Say(key, address, delivery.text, delivery.message, ask, reminder=True, link=link)
        return ShowChange(key, address, ask, delivery.message, delivery.purpose, delivery.text, link)

    async def _attempt(self, delivery: Row, outgoing: Outgoing | SendFile) -> Result:
        queue = DestinationQueue(delivery.channel, delivery.address)
        result: Result
        if self._awaits_restart(*queue):
            result = Retry(f"{queue.channel}:{queue.address} is new in the config; restart Sayso to use it")
        elif queue.channel not in self._connectors:
            result = Retry(f"the channel {queue.channel} is not running; check its table in the config")
        else:
            try:
                result = _checked(await self._hand_over(queue.channel, outgoing))
            except Exception as error:  # One connector's fault must not stop the others.
                result = Retry(f"{type(error).__name__}: {error}")
        if isinstance(result, Sent):
            return result
        if isinstance(outgoing, SendFile):
            result = attachments.within_attempts(delivery, result)
        error_text = self._secrets.redact(result.error).replace(outgoing.key, "[secret]")
        if isinstance(outgoing, ShowAsk | ShowChange | Say) and outgoing.link:
            error_text = error_text.replace(outgoing.link, "[link]")
        result = replace(result, error=one_line(visible(error_text), 500))
        verdict = "will retry" if isinstance(result, Retry) else "gave up"
        log.warning("could not send to %s:%s (%s): %s", *queue, verdict, result.error)
        return result

    async def _hand_over(self, channel: str, outgoing: Outgoing | SendFile) -> object:
        connector = self._connectors[channel]
        if not isinstance(outgoing, SendFile):
            async with asyncio.timeout(_SEND_SECONDS):
                return await connector.send(plain_text.within_abilities(outgoing, self._channels[channel]))
        if not isinstance(connector, FileSender):
            return Undeliverable("this connector no longer sends files")
        async with self._uploads, asyncio.timeout(_SEND_SECONDS_OF_A_FILE):
            return await connector.send_file(outgoing)

    def _record(self, tx: Tx, delivery: Row, outgoing: Outgoing | SendFile | None, result: Result) -> None:
        queue = DestinationQueue(delivery.channel, delivery.address)
        if pause := outbox.record_attempt(tx, delivery, result):
            self._pauses[queue] = tx.now, pause
        if isinstance(result, Sent) and delivery.ask_id:
            audit.record_message(tx, delivery.id, delivery.purpose)
        order.follow_attempt(tx, delivery, result)
        destination_health.follow_attempt(tx, delivery, result)
        if isinstance(outgoing, SendFile):
            ask = self._asks.get(tx, outgoing.ask.id)
            attachments.queue_link(tx, ask, delivery, self._asks.link_for(tx, delivery))
        elif isinstance(result, Undeliverable) and delivery.failed_at:
            resending.refused_again(tx, self._directory, delivery)
        elif isinstance(result, Undeliverable):
            self._asks.delivery_failed(tx, delivery)
        elif isinstance(result, Sent) and isinstance(outgoing, ShowAsk):
            self._asks.copy_sent(tx, outgoing.ask, delivery)
            if outgoing.ask.attachments and isinstance(self._connectors.get(queue.channel), FileSender):
                attachments.queue_files(tx, self._asks.get(tx, outgoing.ask.id), delivery.id)


def _checked(result: object) -> Result:
    """A connector from another package may return anything."""
    match result:
        case Sent(str() | None, str() | None) | Retry(str(), int() | float() | None) | Undeliverable(str()):
            return result
    raise TypeError("the connector's send() must return Sent, Retry (with seconds) or Undeliverable")
