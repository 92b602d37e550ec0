"""Storing, changing and closing an ask, and telling of it. Every route to an outcome ends in `close`."""

from collections.abc import Callable
from typing import Any

from gateway.access.actors import publish
from gateway.access.audit import SAYSO
from gateway.asks import obstacles, routing, voting
from gateway.asks.queries import ask_row, ask_view, view_of, voters_now
from gateway.delivery import outbox
from gateway.model import wording
from gateway.model.asks import Ask, AskStatus
from gateway.model.people import Actor, Directory
from gateway.model.replies import answer
from gateway.model.responses import Response
from gateway.store import Tx, blobs, events
from gateway.store.tables import asks
from gateway.util.errors import AlreadyClosed, Conflict
from gateway.util.ids import new_id


class Changes:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._on_close: list[Callable[[Tx, Ask], None]] = []

    def on_close(self, consequence: Callable[[Tx, Ask], None]) -> None:
        """`consequence` commits together with the outcome."""
        self._on_close.append(consequence)

    def insert(self, tx: Tx, values: dict[str, Any]) -> Ask:
        row = tx.insert(asks, id=new_id("ask"), created_at=tx.now, **values)
        for file in row.attachments:
            blobs.hold(tx, file["sha256"], row.id)
        row = routing.reschedule(tx, row, self._directory.in_force(row.policy))
        voters = voters_now(tx, row, self._directory)
        routing.send(tx, row, voters, tried=set(), failed=set())
        events.record(tx, "ask.created", ask := view_of(row, voters, [], outbox.of_ask(tx, row.id)))
        if ask.away and ask.undelivered:
            events.record(tx, "ask.undelivered", ask)
        if ask.stuck:
            obstacles.note(tx, ask, self._directory)
        with_notices = outbox.of_ask(tx, row.id)
        return ask if with_notices == ask.deliveries else view_of(row, voters, [], with_notices)

    def changed(self, tx: Tx, before: Ask, event: str) -> Ask:
        ask = ask_view(tx, ask_row(tx, before.id), self._directory)
        self.update_copies(tx, before, ask)
        events.record(tx, event, ask)
        obstacles.note(tx, ask, self._directory)
        return ask

    def update_copies(self, tx: Tx, before: Ask, ask: Ask, only: int | None = None) -> None:
        if ask.status == "pending" and wording.news(ask) != wording.news(before):
            outbox.queue_updates(tx, ask.id, "progress", wording.news(ask), only)
        if ask.status == "pending" and ask.expires_at != before.expires_at:
            outbox.queue_updates(tx, ask.id, "deadline", wording.deadline(ask) or "", only)

    def require_open(self, tx: Tx, ask: Ask) -> None:
        # The deadline holds even if no daemon was there to enforce it.
        if ask.status == "pending" and ask.expires_at and ask.expires_at <= tx.now:
            ask = self.expire(tx, ask)
        if ask.status != "pending":
            raise _too_late(ask)

    def expire(self, tx: Tx, ask: Ask) -> Ask:
        if not ask.default:
            return self.close(tx, ask, "expired")
        default = answer(ask, Response(text=ask.default, verbatim=not ask.multiple))
        return self.close(tx, ask, "answered", answer=default.text, answer_values=default.values)

    def close(self, tx: Tx, ask: Ask, status: AskStatus, by: Actor = SAYSO, **values: Any) -> Ask:
        count = {"quorum": ask.quorum, "missing_groups": ask.missing_groups, **voting.columns(ask.votes)}
        values = {**count, "due_at": None, **values}
        won = tx.update_by(
            asks, {"id": ask.id, "status": "pending"}, status=status, closed_at=tx.now, **values
        )
        if not won:
            winner = ask_view(tx, ask_row(tx, ask.id), self._directory)
            raise Conflict(str(_too_late(winner)))  # No Refusal, which would commit the vote.
        outbox.queue_outcomes(tx, ask.id)
        closed = ask_view(tx, won[0], self._directory)
        publish(tx, by, f"ask.{status}", closed)
        for consequence in self._on_close:
            consequence(tx, closed)
        return closed


def _too_late(ask: Ask) -> AlreadyClosed:
    return AlreadyClosed(f"too late: this ask is already {ask.outcome}")
