"""Routes for watching what happens."""

from contextlib import aclosing, suppress
from typing import Annotated

from aiohttp import web
from pydantic import Field

from gateway import events
from gateway.delivery import health
from gateway.delivery.health import ChannelHealth
from gateway.errors import SaysoError
from gateway.fields import Input, Page
from operator_api.http.callers import Call, authenticate
from operator_api.http.routing import Routes

routes = Routes()

_HEARTBEAT_SECONDS = 15

EventId = Annotated[int, Field(ge=0, lt=2**63)]


class Resume(Input):
    last_seen: EventId | None = Field(None, alias="Last-Event-ID")


class Start(Input):
    after: EventId | None = Field(
        None, description="0 starts at the first event. The default is from now on."
    )


@routes("GET", "/v1/events", "admin")
async def stream_events(call: Call, headers: Resume, query: Start) -> web.StreamResponse:
    """Every transition, as server-sent events."""
    store = call.app.store
    after = query.after if headers.last_seen is None else headers.last_seen
    if after is None:
        after = await store.read(events.latest_id)
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store"})
    await response.prepare(call.request)
    await response.write(b": connected\n\n")
    # Once the stream has begun, the only way to report an error is to end it.
    with suppress(SaysoError, ConnectionError):
        async with aclosing(events.follow(store, after, _HEARTBEAT_SECONDS)) as batches:
            async for batch in batches:
                await store.read(authenticate, call.request)  # The token may have been revoked.
                frames = (
                    f"id: {each.id}\nevent: {each.type}\ndata: {each.model_dump_json()}\n\n" for each in batch
                )
                await response.write("".join(frames).encode() or b": still here\n\n")
    return response


@routes("GET", "/v1/channels", "admin")
async def list_channels(call: Call) -> Page[ChannelHealth]:
    """How each channel is doing."""
    return Page(items=await call.app.store.read(health.overview, call.app.config.channels), next=None)
