"""Signing in and out."""

from aiohttp import web

from gateway.store import Tx
from operator_api.responses.problems import Unauthenticated
from operator_api.web import guards, sign_ins
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit, redirect

routes = Routes()

_SPENT = "this link has been used or has expired"


@routes.page("/inbox/sign-in/{secret}", public=True)
def offer(tx: Tx, visit: Visit) -> web.Response:
    """Previews and scanners open links too, so opening one does not use it."""
    link = sign_ins.find(tx, visit.app.config.directory, "link", visit["secret"])
    if link is None:
        raise Unauthenticated(_SPENT)
    return render(tx, visit, "sign_in.html", link=link)


@routes.action("/inbox/sign-in/{secret}", public=True)
def sign_in(tx: Tx, visit: Visit) -> web.Response:
    config, once = visit.app.config, visit.form.get("once", "")
    session = sign_ins.redeem(tx, config.directory, visit["secret"], visit.request.remote, once)
    if session is None:
        raise Unauthenticated(_SPENT)
    earlier_secret = guards.session_secret(visit.request, config)
    earlier = sign_ins.find(tx, config.directory, "session", earlier_secret)
    if earlier and earlier.secret != session.secret:
        sign_ins.end(tx, earlier, "a new sign-in in that browser took its place")
    return _home(visit, session)


@routes.action("/inbox/sign-out")
def sign_out(tx: Tx, visit: Visit) -> web.Response:
    sign_ins.end(tx, visit.signed_in)
    return _home(visit, None)


def _home(visit: Visit, session: sign_ins.SignIn | None) -> web.Response:
    response = redirect(visit.url())
    guards.set_session(response, visit.request, visit.app.config, session)
    return response
