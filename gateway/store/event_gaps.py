"""Whether a reader that resumes after some event has missed others."""

from typing import Literal

from pydantic import Field
from sqlalchemy import func, select

from gateway.store import Tx, matching
from gateway.store.tables import channel_state, events
from gateway.util.fields import View

_MARK = {"channel": "@events", "name": "pruned_to"}  # No channel can have this name.


class Gap(View):
    reason: Literal["pruned", "ahead"]
    message: str
    resumes_after: int = Field(description="The id after which the stream goes on.")
    pruned_to: int = Field(description="The highest id that has been pruned, or 0.")


def pruned_to(tx: Tx) -> int:
    """The highest id that has been pruned. Every later event is still there."""
    return tx.value(select(channel_state.c.value).where(matching(channel_state, **_MARK))) or 0


def note_pruned(tx: Tx, event_id: int) -> None:
    if not tx.update(channel_state, matching(channel_state, **_MARK), value=max(event_id, pruned_to(tx))):
        tx.insert(channel_state, **_MARK, value=event_id)


def after(tx: Tx, event_id: int) -> Gap | None:
    if event_id < (pruned := pruned_to(tx)):
        message = f"events after {event_id} and up to {pruned} have been pruned, and cannot be shown"
        return Gap(reason="pruned", message=message, resumes_after=event_id, pruned_to=pruned)
    if event_id == pruned or tx.has(events, id=event_id):
        return None
    latest = max(pruned, tx.value(select(func.max(events.c.id))) or 0)
    message = (
        f"this store has no event {event_id}; it may have been restored from a backup, or be another one"
    )
    return Gap(reason="ahead", message=message, resumes_after=min(event_id, latest), pruned_to=pruned)
