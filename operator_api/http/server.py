"""Serving the routes."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial

from aiohttp import web
from aiohttp.typedefs import Handler

from gateway.util.errors import Conflict
from operator_api.app import App
from operator_api.http import (
    absences,
    asks,
    audit,
    details,
    events,
    files,
    grants,
    hooks,
    jobs,
    jobs_file,
    openapi,
    pruning,
    records,
    runs,
    steps,
    triggers,
    waiting_in_place,
    wrapped_calls,
)
from operator_api.http.health import Health
from operator_api.responses.problems import as_problems
from operator_api.web import serving
from operator_api.web.addresses import local_origin

ROUTES = [
    route
    for each in (
        asks,
        files,
        grants,
        absences,
        jobs,
        jobs_file,
        runs,
        steps,
        waiting_in_place,
        hooks,
        wrapped_calls,
        records,
        events,
        details,
        audit,
        pruning,
    )
    for route in each.routes
]

_LARGEST_BODY = 4 * 2**20


@asynccontextmanager
async def listening(app: App, address: str, inbound: Handler) -> AsyncIterator[str]:
    """Yields the URL at which this machine reaches the server. `inbound` takes what providers post."""
    host, _, port = address.rpartition(":")
    runner = web.AppRunner(
        _application(app, inbound),
        access_log=None,
        handler_cancellation=True,
        shutdown_timeout=0.2,
        max_line_size=16 * 1024,  # The longest name of a step, in a query, takes 12 KB.
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host.strip("[]"), int(port)).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise Conflict(f"cannot listen on {address}: {cause}. Change `listen` under [server]") from None
        yield local_origin(host, runner.addresses[0][1])
    finally:
        await runner.cleanup()


def _application(app: App, inbound: Handler) -> web.Application:
    document = cache(lambda: openapi.document(ROUTES))

    async def describe(request: web.Request) -> web.Response:
        return web.json_response(document())

    application = web.Application(middlewares=[as_problems], client_max_size=_LARGEST_BODY)
    application.router.add_get("/healthz", Health(app.store).handle)
    application.router.add_get("/openapi.json", describe)
    for route in ROUTES:
        path = route.path.replace("{name}", "{name:[^/]+}")  # A file's name may hold braces.
        application.router.add_route(route.method, path, partial(route.handle, app))
    application.router.add_post(triggers.PATH, partial(triggers.receive, app))
    application.router.add_post("/{channel:(?!v1/)\\w+}/events", inbound)
    serving.mount(application, app)
    return application
