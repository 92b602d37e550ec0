"""Standing grants: a yes that also holds for later requests of the same kind."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from pydantic import Field
from sqlalchemy import ColumnElement

from gateway.access.actors import publish
from gateway.access.audit import SAYSO
from gateway.asks.queries import ask_row, decisions_on
from gateway.model.ask_requests import Offer
from gateway.model.asks import Ask, GrantScope
from gateway.model.consent import Yes, why_void
from gateway.model.people import Actor, Directory
from gateway.model.votes import votes_of
from gateway.store import Row, Tx, events
from gateway.store.tables import grants
from gateway.util.errors import Conflict, NotFound
from gateway.util.fields import Page, PageQuery, View
from gateway.util.ids import canonical, new_id
from gateway.util.text import clip

_SHOWN_BODY = 1000


class Grant(View):
    id: str
    scope: GrantScope
    active: bool
    source: str = Field(description="Whom it serves.")
    run_id: str | None = Field(description="The run in which it was given.")
    covers: str
    body: str = Field(description="The start of what was approved with it.")
    ask_id: str
    approved_by: list[str]
    uses: int
    created_at: datetime
    expires_at: datetime
    reason: str | None = Field(description="Why it no longer holds.")
    on_behalf_of: dict[str, str] = Field({}, description="For whom each deputy in `approved_by` gave it.")
    ends_with_run: str | None = Field(
        None, description="It ends with this run, or at `expires_at` if sooner."
    )

    @property
    def givers(self) -> list[str]:
        return list(map(str, votes_of(self.approved_by, self.on_behalf_of)))


class GrantQuery(PageQuery):
    all: bool = Field(False, description="Also those that have expired or ended.")


class Grants:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory

    def give(self, tx: Tx, ask: Ask, scope: GrantScope, offer: Offer, actor: Actor) -> None:
        row = tx.insert(
            grants,
            id=new_id("grant"),
            scope=scope,
            **dict(offer),
            ask_id=ask.id,
            by_operator=actor.owner,
            uses=0,
            created_at=tx.now,
            expires_at=tx.after(self._directory.in_force(ask.policy).grant_lifetime),
        )
        publish(tx, actor, "grant.created", self._view(tx, row))

    def use(self, tx: Tx, offers: Iterable[Offer]) -> Grant | None:
        """A grant that stands for one of these, now on record as used."""
        for offer in offers:
            same = (grants.c[name] == getattr(offer, name) for name in ("holder", "version", "subject"))
            for row in tx.rows(grants.select().where(_open(tx), *same)):
                if self._view(tx, row).active:
                    used = self._view(tx, tx.update(grants, grants.c.id == row.id, uses=row.uses + 1)[0])
                    events.record(tx, "grant.used", used)
                    return used
        return None

    def get(self, tx: Tx, grant_id: str, *where: ColumnElement[bool]) -> Grant:
        if (row := tx.row(grants.select().where(grants.c.id == canonical(grant_id), *where))) is None:
            raise NotFound(f"no grant {clip(grant_id, 40)!r}; `sayso grants list` shows their ids")
        return self._view(tx, row)

    def revoke(self, tx: Tx, grant_id: str, actor: Actor) -> Grant:
        grant = self.get(tx, grant_id)
        this = grants.c.id == grant.id
        for revoked in self._end(tx, f"revoked by {actor.person}", this, by=actor):
            return revoked
        raise Conflict(f"{grant.id} has already ended: {grant.reason}")

    def end_for(self, tx: Tx, holder: str, reason: str, *, but_version: str = "") -> None:
        if tx.has(grants, holder=holder):
            self._end(tx, reason, grants.c.holder == holder, grants.c.version != but_version)

    def active(self, tx: Tx, *where: ColumnElement[bool]) -> list[Grant]:
        return [each for each in self.unended(tx, *where) if each.active]

    def unended(self, tx: Tx, *where: ColumnElement[bool]) -> list[Grant]:
        """Newest first. One that is not in force may come back into it."""
        rows = tx.rows(grants.select().where(_open(tx), *where).order_by(grants.c.seq.desc()))
        return [self._view(tx, row) for row in rows]

    def page(self, tx: Tx, query: GrantQuery, *where: ColumnElement[bool]) -> Page[Grant]:
        wanted = where if query.all else (_open(tx), *where)
        return tx.page(grants, query, lambda row: self._view(tx, row), *wanted)

    def _end(self, tx: Tx, reason: str, *where: ColumnElement[bool], by: Actor = SAYSO) -> list[Grant]:
        rows = tx.update(grants, _open(tx), *where, ended_at=tx.now, reason=reason)
        ended = [self._view(tx, row) for row in rows]
        for grant in ended:
            publish(tx, by, "grant.ended", grant)
        return ended

    def _view(self, tx: Tx, row: Row) -> Grant:
        ask = ask_row(tx, row.ask_id)
        reason = row.reason or ("expired" if row.expires_at <= tx.now else self._lapsed(tx, row, ask))
        about = {name: getattr(ask, name) for name in ("source", "run_id", "approved_by", "on_behalf_of")}
        derived = {"reason": reason, "active": reason is None, "body": clip(ask.body, _SHOWN_BODY)}
        ends = {"ends_with_run": ask.run_id if row.scope == "run" else None}
        return Grant.model_validate(row._asdict() | about | derived | ends)

    def _lapsed(self, tx: Tx, row: Row, ask: Row) -> str | None:
        """A grant needs, for as long as it is used, what it took to give it."""
        if not self._directory.in_force(ask.policy).grant_lifetime:
            return "its policy allows no grants"
        wishes = {each.person: each.grant for each in decisions_on(tx, ask.id)}
        backers = tuple(person for person in ask.approved_by if wishes[person] == row.scope)
        yes = replace(Yes.to(ask), people=backers, by_operator=row.by_operator)
        return why_void(yes, yes.inputs, self._directory) and "it lacks its policy's quorum"


def _open(tx: Tx) -> ColumnElement[bool]:
    return grants.c.ended_at.is_(None) & (grants.c.expires_at > tx.now)
