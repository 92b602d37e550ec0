"""The asks that have closed, and the audit."""

from aiohttp import web
from pydantic import Field

from gateway.access import roles
from gateway.model.asks import AskQuery
from gateway.store import Tx
from gateway.store.tables import asks
from gateway.util.errors import NotAllowed
from operator_api.runtime import audit_records
from operator_api.runtime.audit_records import AuditQuery
from operator_api.web.finding import Finder
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit

routes = Routes()


class _AskQuery(AskQuery):
    limit: int = Field(30, ge=1, le=100)


class _AuditQuery(AuditQuery):
    limit: int = Field(50, ge=1, le=100)


@routes.page("/inbox/history")
def closed_asks(tx: Tx, visit: Visit) -> web.Response:
    query = visit.query(_AskQuery)
    seen = visit.app.ask_access.seen_by(tx, visit.actor)
    page = visit.app.asks.page(tx, query, None, seen, asks.c.status != "pending")
    finder, has_audit = Finder(visit, "history", query), _why_no_audit(tx, visit) is None
    return render(tx, visit, "history.html", page=page, has_audit=has_audit, finder=finder, **_live(finder))


@routes.page("/inbox/audit")
def audit(tx: Tx, visit: Visit) -> web.Response:
    if reason := _why_no_audit(tx, visit):
        raise NotAllowed(reason)  # Unlike other refusals it is not recorded, since a page writes nothing.
    query = visit.query(_AuditQuery)
    page = audit_records.newest_first(tx, query, visit.app.config.scheduler.timezone)
    finder = Finder(visit, "audit", query)
    return render(tx, visit, "audit.html", page=page, finder=finder, **_live(finder))


def _live(finder: Finder) -> dict[str, str]:
    """A search may read the whole history, which is too much to repeat at every change."""
    return {} if "search" in finder.filters else {"live": finder.here}


def _why_no_audit(tx: Tx, visit: Visit) -> str | None:
    """It tells of every job, so it is also closed to anyone from whom one is hidden."""
    may = roles.may(visit.app.config.directory, visit.actor, "audit", roles.Resource("audit"))
    if may and not visit.reader(tx).hidden:
        return None
    return f"{visit.actor.person} may not read the audit; that takes the role admin"
