"""The append-only record of every transition, written in the same transaction."""

from abc import abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime
from functools import cache
from typing import Any

from pydantic import BaseModel
from sqlalchemy import BigInteger, bindparam, cast, func, select

from gateway.store import Row, Select, Store, Tx, event_gaps
from gateway.store.changes import wait_for
from gateway.store.event_gaps import Gap
from gateway.store.schema import as_json
from gateway.store.tables import events, events_with_output
from gateway.util.fields import View

_AT_ONCE = 200
# A follower that has stalled holds its batch, so a batch ends with the event that takes it past this.
_BATCH_BYTES = 128 * 1024
_AFTER = (
    select(
        *events.c["id", "type", "timestamp"],
        func.coalesce(events_with_output.c.data, events.c.data).label("data"),
    )
    .outerjoin_from(events, events_with_output)
    .where(events.c.id > bindparam("after"))
    .order_by(events.c.id)
    .limit(bindparam("limit"))
)


class Event(View):
    id: int
    type: str
    timestamp: datetime
    data: dict[str, Any]


class WithOutput(View):
    """The payload of a run. Its events hold its output only until it is pruned."""

    @staticmethod
    @abstractmethod
    def without_output(dumped: dict[str, Any]) -> dict[str, Any]: ...


def record(tx: Tx, type: str, data: BaseModel, **more: Any) -> Row:
    """The row that it gives, and passes to `on_event`, has no output."""
    whole = data.model_dump(mode="json") | more
    lasting = data.without_output(whole) if isinstance(data, WithOutput) else whole
    ask_id = whole["id"] if type.startswith("ask.") else None
    event = tx.insert(
        events, type=type, timestamp=tx.now, data=lasting, size=len(as_json(whole)), ask_id=ask_id
    )
    if lasting != whole:
        tx.insert(events_with_output, id=event.id, run_id=whole["id"], data=whole)
    tx.topics.update((type, str(event.data.get("id", type))))
    for consequence in tx.on_event:
        consequence(tx, event)
    return event


def get(tx: Tx, event_id: int) -> Event:
    return after(tx, event_id - 1, 1)[0]


def after(tx: Tx, event_id: int, limit: int = _AT_ONCE) -> list[Event]:
    return [Event(**row._asdict()) for row in tx.rows(_AFTER, after=event_id, limit=limit)]


def latest_id(tx: Tx) -> int:
    """Even if that event has been pruned."""
    return max(tx.value(select(func.max(events.c.id))) or 0, event_gaps.pruned_to(tx))


async def resume(
    store: Store, event_id: int, heartbeat: float | None = None
) -> AsyncGenerator[list[Event] | Gap, None]:
    """As `follow`, but it tells of events that are missing: at the start, or if pruning overtakes it."""
    told_to = 0
    if gap := await store.read(event_gaps.after, event_id):
        event_id, told_to = gap.resumes_after, gap.pruned_to
        yield gap
    async with aclosing(follow(store, event_id, heartbeat)) as batches:
        async for batch in batches:
            skips = batch and batch[-1].id != event_id + len(batch)
            if skips and (gap := await store.read(event_gaps.after, event_id)) and gap.pruned_to > told_to:
                told_to = gap.pruned_to
                yield gap
            event_id = batch[-1].id if batch else event_id
            yield batch


async def follow(
    store: Store, event_id: int, heartbeat: float | None = None
) -> AsyncGenerator[list[Event], None]:
    """The events after this one, as they happen. A batch is empty after `heartbeat` seconds of nothing."""
    while True:
        changed = store.changes.next(events.name)
        batch, is_full = await store.read(_batch_after, event_id)
        if batch:
            event_id = batch[-1].id
            yield batch
        if not is_full:
            await wait_for(changed, heartbeat)
            if not changed.is_set():
                yield []


def _batch_after(tx: Tx, event_id: int) -> tuple[list[Event], bool]:
    count, size = tx.connection.execute(_next_batch(), {"after": event_id}).one()
    return after(tx, event_id, count) if count else [], size >= _BATCH_BYTES


@cache
def _next_batch() -> Select:
    """Its count and size. It goes from one event to the next, so as to read none beyond the batch."""
    zero, later = cast(0, BigInteger), events.alias()
    start = select(cast(bindparam("after"), BigInteger).label("id"), zero.label("size"))
    so_far = start.cte(recursive=True)
    next_id = select(func.min(later.c.id)).where(later.c.id > so_far.c.id).scalar_subquery()
    with_next = select(events.c.id, so_far.c.size + events.c.size)
    walk = so_far.union_all(
        with_next.join_from(so_far, events, events.c.id == next_id).where(so_far.c.size < _BATCH_BYTES)
    )
    return select(func.count() - 1, func.max(walk.c.size))
