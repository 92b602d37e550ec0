"""Standing grants."""

from aiohttp import web

from gateway.store import Tx
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit, redirect

routes = Routes()


@routes.page("/inbox/grants")
def standing_grants(tx: Tx, visit: Visit) -> web.Response:
    access, actor = visit.app.ask_access, visit.actor
    grants = [(each, access.may_revoke(tx, actor, each)) for each in access.unended_grants(tx, actor)]
    return render(tx, visit, "grants.html", grants=grants, live=visit.url("grants"))


@routes.action("/inbox/grants/{id}/revoke", standing_grants)
def revoke(tx: Tx, visit: Visit) -> web.Response:
    visit.app.ask_access.revoke(tx, visit["id"], visit.actor)
    return redirect(visit.url("grants", "revoked", done="revoked"))


@routes.page("/inbox/grants/revoked")
def revoked(tx: Tx, visit: Visit) -> web.Response:
    """Not the list, where the next grant's button would have moved under the finger."""
    return render(tx, visit, "revoked.html")
