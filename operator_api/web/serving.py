"""Putting the inbox on a server, and taking each request through the guards."""

import logging
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from urllib.parse import unquote

from aiohttp import web

from gateway.store import Row, Tx
from gateway.util.errors import NotFound, OverLimit, SaysoError
from operator_api.app import App
from operator_api.responses.problems import INTERNAL_ERROR, Malformed, Unauthenticated, headers_of, status_of
from operator_api.web import addresses, assets, guards, live, repeats, sign_ins
from operator_api.web.pages import (
    asks,
    away,
    channels,
    grants,
    history,
    job_actions,
    jobs,
    links,
    recent_runs,
    runs,
    sign_in,
)
from operator_api.web.rendering import render_error
from operator_api.web.routing import Handler, Route, Visit, redirect

log = logging.getLogger(__name__)


def _to_inbox(tx: Tx, visit: Visit) -> web.Response:
    return redirect(visit.url())


def _no_such_page(tx: Tx, visit: Visit) -> web.Response:
    raise NotFound("there is no such page; check that the address is whole")


_PAGES = (sign_in, asks, links, jobs, job_actions, runs, recent_runs, history, channels, grants, away)

ROUTES = [
    *(route for page in _PAGES for route in page.routes),
    *assets.routes,
    *(Route("GET", path, _to_inbox, public=True) for path in ("/", "/inbox/")),
    *(Route("*", path, _no_such_page, public=True) for path in ("/inbox/{rest:.*}", "/a/{rest:.*}")),
]


def mount(application: web.Application, app: App) -> None:
    prefix = unquote(addresses.prefix(app.config))
    # A proxy may pass the prefix on or take it off.
    for base in dict.fromkeys((prefix, "")):
        for route in ROUTES:
            path = base + route.path.replace("{file}", "{file:[^/]+}")  # A file's name may hold braces.
            application.add_routes([web.route(route.method, path, partial(_handle, app, route))])
    if prefix not in ("", "/inbox"):
        application.router.add_get(prefix, partial(_handle, app, Route("GET", "", _to_inbox, public=True)))
    application.cleanup_ctx.append(partial(_forgetting_the_departed, app))


async def _forgetting_the_departed(app: App, application: web.Application) -> AsyncIterator[None]:
    def on_reload(tx: Tx, event: Row) -> None:
        if event.type == "config.reloaded":
            sign_ins.forget_departed(tx, app.config.directory)

    await app.store.write(sign_ins.forget_departed, app.config.directory)
    app.store.on_event.append(on_reload)
    yield
    app.store.on_event.remove(on_reload)


async def _handle(app: App, route: Route, request: web.Request) -> web.StreamResponse:
    visit = Visit(app, request)
    try:
        guards.check_host(request, app.config)
        if route.method == "POST":
            guards.check_origin(request, app.config)
            visit = replace(visit, form=await _form(request))
            response = await _act(route, visit)
        else:
            show = partial(_show, route, visit)
            # Assets and redirects need no secret, so anyone could use up the live pages with them.
            is_guarded = not route.public or "secret" in request.match_info
            if live.is_wanted(request) and is_guarded and not route.is_file:
                return await live.stream(request, app, show)
            response = await show()
    except SaysoError as error:
        if "secret" in request.match_info and isinstance(error, Unauthenticated | NotFound):
            error = app.failed_sign_ins.count(request.remote, error)
        response = render_error(visit, status_of(error), str(error))
        if isinstance(error, OverLimit):
            response.headers.update(headers_of(error))
    except ConnectionError:
        raise  # The browser has gone, so there is nobody to tell.
    except Exception:
        # The route's path, since the real one may be secret.
        log.exception("%s %s met an internal error", request.method, route.path)
        response = render_error(visit, 500, INTERNAL_ERROR)
    for name, value in guards.HEADERS.items():
        response.headers.setdefault(name, value)
    return response


async def _show(route: Route, visit: Visit) -> web.Response:
    return await visit.app.store.read(_run, route, route.handler, visit)


async def _act(route: Route, visit: Visit) -> web.Response:
    store = visit.app.store
    try:
        return await store.write(_run, route, partial(repeats.carry_out_once, route.handler), visit)
    except SaysoError as error:
        if route.form_page is None or isinstance(error, Unauthenticated):
            raise
        response = await store.read(_run, route, route.form_page, replace(visit, problem=str(error)))
        response.set_status(status_of(error))
        return response


def _run(tx: Tx, route: Route, handler: Handler, visit: Visit) -> web.Response:
    if not route.public:
        config = visit.app.config
        secret = guards.session_secret(visit.request, config)
        visit = replace(visit, session=sign_ins.find(tx, config.directory, "session", secret))
        session = visit.signed_in
        if route.method == "POST":
            guards.check_form_token(visit.form, session)
    return handler(tx, visit)


async def _form(request: web.Request) -> dict[str, str]:
    if request.body_exists and request.content_type != "application/x-www-form-urlencoded":
        raise Malformed("that was not a form of this inbox; programs use the HTTP API, under /v1")
    try:
        fields = await request.post()
    except web.HTTPRequestEntityTooLarge:
        raise Malformed("that form is too large; go back and shorten what you typed") from None
    except (ValueError, LookupError, web.HTTPClientError, web.RequestPayloadError):
        raise Malformed("that form is not in UTF-8; reload the page and try again") from None
    return {name: str(value).replace("\r\n", "\n") for name, value in fields.items()}
