"""Routes by which a run's script waits for a person, and goes on from the same line."""

import asyncio
import time
from contextlib import suppress
from typing import Literal

from pydantic import Field

from gateway.store.changes import wait_for
from gateway.util.errors import Conflict, StoreError
from gateway.util.fields import Input, View
from operator_api.app import App
from operator_api.http.callers import Call
from operator_api.http.routing import Routes
from operator_api.http.runs import own_lease
from scheduler.replay import waiters
from scheduler.replay.lease import Lease
from scheduler.replay.stopwatch import Stopwatch
from scheduler.replay.waiters import WaiterId

routes = Routes()

_SECONDS_TO_COME_BACK = 60
"""For a waiter whose ask has closed, while others are held up by it. It may have files to send."""


class Waiter(Input):
    waiter: WaiterId


class Woken(View):
    action: Literal["again", "wait", "stop"] = Field(
        description="Repeat the request; or, as in a step's verdict, let the run park."
    )


@routes("POST", "/v1/runs/{id}/steps/wait", "run")
async def wait_in_place(call: Call, id: str, body: Waiter) -> Woken:
    """After an open ask or the verdict `held`. It takes as long as people do. Hanging up is as `leave`."""
    app, lease = call.app, own_lease(call, id)
    stopwatch = _stopwatch(app, lease)
    try:
        return Woken(action=await _until_woken(app, lease, body.waiter, stopwatch))
    except asyncio.CancelledError:
        stopwatch.start()
        with suppress(StoreError):  # Then the run parks when its script ends.
            await asyncio.shield(app.store.write(app.in_place.leave, lease, body.waiter, stopwatch.seconds))
        raise


@routes("POST", "/v1/runs/{id}/steps/leave", "run")
async def stop_waiting(call: Call, id: str, body: Waiter) -> Woken:
    """The waiter will not repeat its request. If it has an ask, the run parks for that."""
    app, lease = call.app, own_lease(call, id)
    await app.store.write(app.in_place.leave, lease, body.waiter, _stopwatch(app, lease).seconds)
    return Woken(action="wait")


def _stopwatch(app: App, lease: Lease) -> Stopwatch:
    if stopwatch := app.stopwatches.get(lease.tag):
        return stopwatch
    raise Conflict(f"run {lease.run_id} is not at work here; use the SAYSO_URL that it was given")


async def _until_woken(
    app: App, lease: Lease, waiter: str, stopwatch: Stopwatch
) -> Literal["again", "wait", "stop"]:
    store, deadline = app.store, None
    while True:
        changed = store.changes.next(lease.run_id)
        standing, is_stored = await store.read_with_retry(app.in_place.look, lease, waiter)
        if not is_stored:
            standing = await store.write_with_retry(app.in_place.settle, lease, waiter, stopwatch.seconds)
        if standing == "idle":
            stopwatch.stop()
        else:
            stopwatch.start()
        if standing in ("again", "wait", "stop"):
            return standing
        deadline = (deadline or time.monotonic() + _SECONDS_TO_COME_BACK) if standing == "unheard" else None
        if deadline and time.monotonic() >= deadline:
            await store.write_with_retry(waiters.park, lease)
        await wait_for(changed, _SECONDS_TO_COME_BACK)
