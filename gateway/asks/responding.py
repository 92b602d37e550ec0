"""Acting on what an approver says: a yes, a no, an answer, an edit or more time."""

from datetime import timedelta
from typing import Any

from gateway.asks import opening, routing, voting
from gateway.asks.changes import Changes
from gateway.asks.grants import Grants
from gateway.asks.queries import ask_row, ask_view, voters_now
from gateway.config import Config
from gateway.model import arguments, changed_arguments
from gateway.model.ask_requests import Offer
from gateway.model.asks import Ask, Extension, PastEdit
from gateway.model.people import Actor
from gateway.model.replies import Edit, Utterance, interpret
from gateway.model.responses import MoreTime, Response
from gateway.store import Tx
from gateway.store.tables import asks
from gateway.util.errors import Invalid

_FURTHEST_DEADLINE = 3650 * 86400


class Responding:
    def __init__(self, config: Config, changes: Changes, grants: Grants) -> None:
        self._directory = config.directory
        self._secrets = config.secrets
        self._changes = changes
        self._grants = grants

    def respond(self, tx: Tx, ask: Ask, actor: Actor, said: Utterance) -> Ask:
        """For an actor who has been admitted."""
        match meant := interpret(ask, said, actor.language):
            case MoreTime(by=seconds):
                return self._extend(tx, ask, actor, seconds)
            case Edit(text):
                if edit := self._edit(tx, ask, actor, arguments.typed_changes(ask.arguments or {}, text)):
                    return self._replace(tx, ask, edit)
                raise Invalid("nothing was decided: that edit changes nothing")
            case Response(decision="approve"):
                return self._approve(tx, ask, actor, meant)
        voting.settle(tx, ask, voters_now(tx, ask_row(tx, ask.id), self._directory), actor, meant)
        return self._changes.close(
            tx,
            ask,
            "rejected" if meant.decision else "answered",
            answer=meant.text,
            answer_values=meant.values,
        )

    def _approve(self, tx: Tx, ask: Ask, actor: Actor, response: Response) -> Ask:
        if response.grant and not (
            response.grant in ask.grants and self._directory.in_force(ask.policy).grant_lifetime
        ):
            raise Invalid("nothing was decided: this ask offers no such grant. Approve or reject it")
        voters = voters_now(tx, ask_row(tx, ask.id), self._directory)
        if response.arguments is not None and (edit := self._edit(tx, ask, actor, response.arguments)):
            if voting.decides_alone(voters, actor):
                tx.update(asks, asks.c.id == ask.id, **edit)
                ask = ask_view(tx, ask_row(tx, ask.id), self._directory).model_copy(update=voting.columns([]))
            else:
                ask = self._replace(tx, ask, edit)
        if (yes := voting.approve(tx, ask, voters, actor, response)) is None:
            if actor.person in ask.can_move:  # Someone may have got their say back.
                routing.reach(tx, ask_row(tx, ask.id), self._directory)
            return self._changes.changed(tx, ask, "ask.voted")
        count: dict[str, Any] = voting.columns(yes.votes) | {"missing_groups": []}
        closed = self._changes.close(
            tx, ask, "approved", **count, granted=yes.granted, by_operator=actor.owner
        )
        if yes.granted:
            offer = Offer(**ask_row(tx, ask.id).offers[yes.granted])
            self._grants.give(tx, closed, yes.granted, offer, actor)
        return closed

    def _edit(self, tx: Tx, ask: Ask, actor: Actor, changes: arguments.Arguments) -> dict[str, Any]:
        row = ask_row(tx, ask.id)
        if not (edit := opening.edited(row, changes, actor.person, self._secrets)):
            return {}
        record = PastEdit(
            person=actor.person,
            channel=actor.channel,
            at=tx.now,
            ask_id=ask.id,
            changes=changed_arguments.diff(row.arguments, edit["arguments"]),
            decisions=ask.decisions,
            comments=len(ask.comments),
        )
        return edit | {"edits": [*row.edits, record.model_dump(mode="json")]}

    def _replace(self, tx: Tx, ask: Ask, edit: dict[str, Any]) -> Ask:
        """A new ask, so that no vote and no button that was meant for the old arguments can count."""
        successor = self._changes.insert(tx, opening.successor(ask_row(tx, ask.id), edit))
        reason = f"{successor.edited_by} edited it; decide on {successor.id} instead"
        self._changes.close(tx, ask, "cancelled", reason=reason, replaced_by=successor.id)
        return successor

    def _extend(self, tx: Tx, ask: Ask, actor: Actor, seconds: float | None) -> Ask:
        if ask.expires_at is None:
            raise Invalid("this ask has no deadline, so there is nothing to extend")
        row = ask_row(tx, ask.id)
        deadline = ask.expires_at + timedelta(seconds=row.timeout if seconds is None else seconds)
        if not ask.expires_at < deadline < tx.after(_FURTHEST_DEADLINE):
            raise Invalid("extend it by more than nothing, and to less than ten years from now")
        extension = Extension(person=actor.person, channel=actor.channel, at=tx.now, previous=ask.expires_at)
        extensions = [*row.extensions, extension.model_dump(mode="json")]
        routing.reschedule(
            tx, row, self._directory.in_force(row.policy), expires_at=deadline, extensions=extensions
        )
        return self._changes.changed(tx, ask, "ask.extended")
