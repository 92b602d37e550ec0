"""Any page as server-sent events: it is sent again whenever it would look different.

So a stream shows no more than its page does, and ends when the page would be refused.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

from gateway.store.changes import wait_for
from gateway.util.errors import SaysoError
from operator_api.app import App
from operator_api.web import guards

_MEDIA_TYPE = "text/event-stream"
_HEARTBEAT = "event: alive\ndata"  # A comment would not reach the script that watches for silence.
_HEARTBEAT_SECONDS = 15  # This also keeps "3 minutes ago" true.
_REST_SECONDS = 0.3  # A busy daemon commits far more often than anyone can read.


def is_wanted(request: web.Request) -> bool:
    return request.method == "GET" and request.headers.get("Accept") == _MEDIA_TYPE


async def stream(
    request: web.Request, app: App, show: Callable[[], Awaitable[web.Response]]
) -> web.StreamResponse:
    changed = app.store.changes.next()
    page, sent = (await show()).text, None
    response = web.StreamResponse(
        headers=guards.HEADERS | {"Content-Type": _MEDIA_TYPE, "X-Accel-Buffering": "no"}
    )
    # On an error the stream ends. The browser connects again, and learns the reason then.
    with app.live_pages.take("the inbox"), suppress(SaysoError, ConnectionError):
        await response.prepare(request)
        await response.write(b"retry: 1000\n\n")
        while True:
            frame = _HEARTBEAT if page == sent else f"data: {json.dumps(page)}"
            await response.write(f"{frame}\n\n".encode())
            await asyncio.sleep(_REST_SECONDS)
            await wait_for(changed, _HEARTBEAT_SECONDS)
            changed = app.store.changes.next()
            page, sent = (await show()).text, page
    return response
