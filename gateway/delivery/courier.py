"""Carrying the outbox to the connectors."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from gateway.asks.service import Asks
from gateway.clock import earliest
from gateway.delivery import outbox
from gateway.delivery.contract import Connector, Outgoing, Result, Retry, Say, Sent, ShowAsk, ShowOutcome
from gateway.delivery.outbox import Lane
from gateway.errors import StoreError
from gateway.secrets import Secrets
from gateway.store import Row, Store, Tx

log = logging.getLogger(__name__)

_SEND_SECONDS = 60


class Courier:
    def __init__(
        self, store: Store, asks: Asks, connectors: Mapping[str, Connector], secrets: Secrets
    ) -> None:
        self._store = store
        self._asks = asks
        self._connectors = connectors
        self._secrets = secrets
        self._busy: set[Lane] = set()
        # A provider's "wait" also binds messages that are queued after it said so.
        self._paused_until: dict[Lane, datetime] = {}

    async def run(self, tick: float) -> None:
        async with asyncio.TaskGroup() as senders:
            await self._store.keep_up(lambda: self._start_due_lanes(senders), tick)

    async def flush(self) -> None:
        """Returns once all that is due has been tried."""
        while True:
            changed = self._store.changes.next()
            if not self._busy and all(
                due > self._store.clock() for due in (await self._idle_lanes()).values()
            ):
                return
            await changed.wait()

    async def _idle_lanes(self) -> dict[Lane, datetime]:
        return {
            lane: max(due, self._paused_until.get(lane, due))
            for lane, due in (await self._store.read(outbox.lanes)).items()
            if lane not in self._busy
        }

    async def _start_due_lanes(self, senders: asyncio.TaskGroup) -> datetime | None:
        later = None
        for lane, due in (await self._idle_lanes()).items():
            if due > self._store.clock():
                later = earliest(later, due)
            else:
                self._busy.add(lane)
                senders.create_task(self._send_next(lane))
        return later

    async def _send_next(self, lane: Lane) -> None:
        try:
            if work := await self._store.read(self._next, lane):
                delivery, outgoing = work
                result = await self._attempt(lane, outgoing)
                await self._store.write_eventually(self._record, lane, delivery, result)
        except StoreError as error:
            log.error("%s", error)
            await asyncio.sleep(1)
        finally:
            self._busy.remove(lane)
            self._store.changes.announce()

    def _next(self, tx: Tx, lane: Lane) -> tuple[Row, Outgoing] | None:
        delivery = outbox.next_due(tx, lane)
        if delivery is None:
            return None
        if delivery.purpose == "reply":
            return delivery, Say(lane.address, delivery.text, delivery.message)
        ask = self._asks.get(tx, delivery.ask_id)
        if delivery.purpose == "outcome":
            return delivery, ShowOutcome(lane.address, ask, delivery.message)
        return delivery, ShowAsk(lane.address, ask)

    async def _attempt(self, lane: Lane, outgoing: Outgoing) -> Result:
        result: Result
        if lane.channel not in self._connectors:
            result = Retry(f"the config has no [{lane.channel}] table any more")
        else:
            try:
                async with asyncio.timeout(_SEND_SECONDS):
                    result = await self._connectors[lane.channel].send(outgoing)
            except Exception as error:  # One connector's fault must not stop the others.
                result = Retry(f"{type(error).__name__}: {error}")
        if isinstance(result, Sent):
            return result
        result = replace(result, error=self._secrets.redact(result.error))
        verdict = "will retry" if isinstance(result, Retry) else "gave up"
        log.warning("could not send to %s:%s (%s): %s", *lane, verdict, result.error)
        return result

    def _record(self, tx: Tx, lane: Lane, delivery: Row, result: Result) -> None:
        outbox.record_attempt(tx, delivery, result)
        if isinstance(result, Retry) and result.after is not None:
            self._paused_until[lane] = tx.after(result.after)
