"""Routes for watching what happens."""

from contextlib import aclosing, suppress
from datetime import datetime
from typing import Annotated

from aiohttp import web
from pydantic import Field

from gateway.channels import channel_tests
from gateway.model.asks import Delivery
from gateway.store import Tx, events
from gateway.store.event_gaps import Gap
from gateway.util.errors import SaysoError
from gateway.util.fields import Input, Name, Page
from operator_api.http.callers import Call, authenticate
from operator_api.http.routing import Routes
from operator_api.runtime import channel_reports, metrics
from operator_api.runtime.channel_reports import ChannelReport

routes = Routes()

_HEARTBEAT_SECONDS = 15

EventId = Annotated[int, Field(ge=0, lt=2**63)]


class Resume(Input):
    last_seen: EventId | None = Field(None, alias="Last-Event-ID")


class Start(Input):
    after: EventId | None = Field(
        None, description="0 starts at the first event. The default is from now on."
    )


# Its name is public, in /openapi.json.
class TrialRequest(Input):
    person: Name | None = Field(None, description="The default is every address on the channel.")
    wait: float = Field(30, gt=0, le=120, description="Seconds that the provider is given.")


@routes("GET", "/v1/events", "admin", "read")
async def stream_events(call: Call, headers: Resume, query: Start) -> web.StreamResponse:
    """Every transition, as server-sent events."""
    after = query.after if headers.last_seen is None else headers.last_seen
    if after is None:
        after = await call.app.store.read(events.latest_id)
    with call.app.waits.take(call.caller.requester.label):
        return await _stream(call, after)


async def _stream(call: Call, after: int) -> web.StreamResponse:
    store = call.app.store
    # Without the last header, nginx holds events back until it has a buffer full.
    response = web.StreamResponse(
        headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    )
    await response.prepare(call.request)
    await response.write(b": connected\n\n")
    # Once the stream has begun, the only way to report an error is to end it.
    with suppress(SaysoError, ConnectionError):
        async with aclosing(events.resume(store, after, _HEARTBEAT_SECONDS)) as batches:
            async for batch in batches:
                if isinstance(batch, Gap):
                    seen = [_as_an_event(batch, store.clock())]
                else:
                    seen = await store.read(_still_seen, call, batch)
                frames = (
                    f"id: {each.id}\nevent: {each.type}\ndata: {each.model_dump_json()}\n\n" for each in seen
                )
                await response.write("".join(frames).encode() or b": still here\n\n")
    return response


def _as_an_event(gap: Gap, now: datetime) -> events.Event:
    return events.Event(id=gap.resumes_after, type="stream.gap", timestamp=now, data=gap.model_dump())


def _still_seen(tx: Tx, call: Call, batch: list[events.Event]) -> list[events.Event]:
    """The token may have been revoked, or its person removed or given another role."""
    return call.app.audience.seen_by(tx, authenticate(tx, call.app, call.request).actor, batch)


@routes("GET", "/v1/channels", "admin", "read")
async def list_channels(call: Call) -> Page[ChannelReport]:
    """How each channel and each of its destinations is doing."""
    return Page(items=await call.app.store.read(channel_reports.of_all, call.app.config), next=None)


@routes("POST", "/v1/channels/{name}/test", "admin")
async def test_channel(call: Call, name: str, body: TrialRequest) -> Page[Delivery]:
    """Send a test message. Each delivery is `sent`, or `failed` with the provider's error."""
    app = call.app
    sent = await channel_tests.carry_out(
        app.store, app.config, call.caller.actor, name, body.person, body.wait
    )
    return Page(items=sent, next=None)


@routes("GET", "/metrics", "admin", "read", "metrics", media_type=metrics.MEDIA_TYPE)
async def read_metrics(call: Call) -> str:
    """Metrics for Prometheus."""
    return await call.app.store.read(metrics.render, call.app, call.caller.reader)
