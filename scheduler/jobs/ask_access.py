"""Asks and grants as an actor may see and end them. The gateway knows nothing of the jobs behind them."""

from sqlalchemy import ColumnElement, or_, select, true

from gateway.access import roles
from gateway.access.roles import Resource
from gateway.asks import waiting
from gateway.asks.grants import Grant, GrantQuery
from gateway.asks.queries import deputies, no_such_ask
from gateway.asks.service import Asks
from gateway.config import Config
from gateway.model.asks import Ask, AskQuery
from gateway.model.people import Actor
from gateway.model.votes import Voters
from gateway.store import Tx
from gateway.store.tables import asks, decisions, grants
from gateway.util.fields import Page
from gateway.util.ids import canonical
from scheduler.jobs.access import operators_of
from scheduler.jobs.grant_checks import GrantChecks
from scheduler.state import visibility
from scheduler.state.tables import jobs


class AskAccess:
    """With `requester`, here as in `Asks`, other requesters' asks do not exist."""

    def __init__(self, config: Config, asks: Asks) -> None:
        self._config = config
        self._directory = config.directory
        self._asks = asks

    def get(self, tx: Tx, ask_id: str, actor: Actor, requester: str | None = None) -> Ask:
        ask = self._asks.get(tx, ask_id, requester)
        if not (requester or self.sees(tx, actor, ask.id)):
            raise no_such_ask(ask_id)
        return ask

    def page(self, tx: Tx, query: AskQuery, actor: Actor, requester: str | None = None) -> Page[Ask]:
        return self._asks.page(tx, query, requester, true() if requester else self.seen_by(tx, actor))

    def sees(self, tx: Tx, actor: Actor, ask_id: str) -> bool:
        return bool(tx.value(select(asks.c.seq).where(asks.c.id == ask_id, self.seen_by(tx, actor))))

    def seen_by(self, tx: Tx, actor: Actor) -> ColumnElement[bool]:
        """All but the asks of hidden jobs, unless they name the actor."""
        if not (hidden := visibility.hidden_from(tx, self._directory, actor)):
            return true()
        is_open_to_all = ~visibility.covers_ask(hidden)
        return is_open_to_all | self._names(tx, actor.person) if actor.known else is_open_to_all

    def cancel(self, tx: Tx, ask_id: str, actor: Actor, requester: str | None = None) -> Ask:
        ask = self.get(tx, ask_id, actor, requester)
        if ask.source.startswith("job ") and not requester:  # To withdraw it is to stop the job's work.
            resource = Resource("ask", ask.id, self._operators(tx, ask.source))
        else:
            resource = Resource("ask", ask.id, person=ask.requested_by)
        roles.authorize(tx, self._directory, actor, "withdraw", resource)
        return self._asks.cancel(tx, ask.id, actor)

    def grants(self, tx: Tx, query: GrantQuery, actor: Actor) -> Page[Grant]:
        page = self._asks.grants.page(tx, query, self._grants_seen_by(tx, actor))
        return page.model_copy(update={"items": tx.each(page.items, GrantChecks(tx, self._config).checked)})

    def unended_grants(self, tx: Tx, actor: Actor) -> list[Grant]:
        found = self._asks.grants.unended(tx, self._grants_seen_by(tx, actor))
        return tx.each(found, GrantChecks(tx, self._config).checked)

    def revoke(self, tx: Tx, grant_id: str, actor: Actor) -> Grant:
        grant = self._asks.grants.get(tx, grant_id, self._grants_seen_by(tx, actor))
        roles.authorize(tx, self._directory, actor, "revoke", self._resource_of(tx, grant, actor))
        return self._asks.grants.revoke(tx, grant.id, actor)

    def may_revoke(self, tx: Tx, actor: Actor, grant: Grant) -> bool:
        return roles.may(self._directory, actor, "revoke", self._resource_of(tx, grant, actor))

    def _resource_of(self, tx: Tx, grant: Grant, actor: Actor) -> Resource:
        """Whoever gave a yes, or had it given for them, may take it back."""
        giver = actor.person if actor.person in (*grant.approved_by, *grant.on_behalf_of.values()) else None
        return Resource("grant", grant.id, self._operators(tx, grant.source), giver)

    def _grants_seen_by(self, tx: Tx, actor: Actor) -> ColumnElement[bool]:
        if not visibility.hidden_from(tx, self._directory, actor):
            return true()
        return select(asks.c.seq).where(asks.c.id == grants.c.ask_id, self.seen_by(tx, actor)).exists()

    def _names(self, tx: Tx, person: str) -> ColumnElement[bool]:
        """As one who is asked, has decided, or speaks for what is asking."""
        away = deputies(tx, self._directory)
        stages = [
            (asks.c.policy == name) & (asks.c.escalations >= number)
            for name, policy in self._directory.policies.items()
            for number in range(len(policy.stages))
            if person in Voters(self._directory, policy, (), number, away).everyone
        ]
        has_voted = select(decisions.c.seq).where(
            decisions.c.ask_id == asks.c.id, decisions.c.person == person
        )
        speaks_for_it = (
            (asks.c.requested_by == person) | (asks.c.retried_by == person) | (asks.c.owner == person)
        )
        return or_(
            *stages, waiting.as_a_deputy(tx, self._directory, person), has_voted.exists(), speaks_for_it
        )

    @staticmethod
    def _operators(tx: Tx, source: str) -> list[list[str]]:
        return operators_of(tx.find(jobs, canonical_name=canonical(source.removeprefix("job "))))
