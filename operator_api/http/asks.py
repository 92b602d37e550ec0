"""Routes for asks."""

import time
from typing import Annotated

from pydantic import Field

from gateway.access.roles import Resource
from gateway.asks import dedupe
from gateway.asks.dedupe import Collected
from gateway.model.ask_requests import AskRequest
from gateway.model.asks import Ask, AskQuery
from gateway.model.responses import CommentRequest, MoreTime, Response
from gateway.store.changes import wait_for
from gateway.util.errors import Invalid
from gateway.util.fields import Duration, Filled, Input, Page, Text
from gateway.util.ids import canonical
from operator_api.http import replay_time
from operator_api.http.callers import Call
from operator_api.http.routing import Routes
from scheduler.jobs.step_requests import ProcessId
from scheduler.replay.purpose import Purpose
from scheduler.replay.waiters import WaiterId

routes = Routes()

_LONGEST_WAIT = 300


class Idempotency(Input):
    key: Annotated[Filled, Field(max_length=255)] | None = Field(None, alias="Idempotency-Key")


class Origin(Input):
    step: Text = Field("", max_length=1000, description="Inside a run: the step that is asking.")
    shell: ProcessId | None = Field(None, description="Inside a run: the id of the process that is asking.")
    waiter: WaiterId | None = Field(
        None, description="Inside a run: any new id, with which the caller will wait at `steps/wait`."
    )
    reuse: bool = Field(
        False,
        description="Give the ask with the same content, if it is open or its outcome is still unheard.",
    )


class Wait(Input):
    wait: Duration = Field(0, description=f"How long to wait for the ask to close; cut to {_LONGEST_WAIT}s.")
    comments: int | None = Field(
        None, ge=0, description="Also stop waiting once it has more comments than this."
    )


class Collecting(Input):
    dry_run: bool = Field(False, description="Only tell what collecting it would give.")


@routes("POST", "/v1/asks", "admin", "agent", "ask", "run", status=201)
async def create_ask(call: Call, body: AskRequest, headers: Idempotency, query: Origin) -> Ask:
    """Ask for an approval or an answer."""
    app, caller = call.app, call.caller
    await call.authorize("ask", Resource("ask"))
    if query.reuse and headers.key:
        raise Invalid(
            "an ask is known either by its content or by a key; drop `reuse` or the Idempotency-Key"
        )
    if query.reuse and caller.lease:
        explained = Purpose.of(caller.lease.plan, app.config.secrets).added_to(body)
        return await app.store.write(app.ledger.ask_from_agent, caller.lease, explained)
    if query.reuse:
        return await app.store.write(dedupe.open_or_reuse, app.asks, body, caller.requester)
    if caller.lease:
        origin = query.step, query.shell, query.waiter
        ask = await app.store.write(app.in_place.ask, caller.lease, body, headers.key, *origin)
        if ask.status == "pending":
            replay_time.note_news(app, caller.lease)
        else:
            await replay_time.note_replay(app, caller.lease, ask.id)
        return ask
    return await app.store.write(app.asks.open, body, caller.requester, headers.key)


@routes("GET", "/v1/asks", "admin", "read", "agent", "ask", "run")
async def list_asks(call: Call, query: AskQuery) -> Page[Ask]:
    """List asks, newest first."""
    return await call.app.store.read(
        call.app.ask_access.page, query, call.caller.actor, call.caller.sees_only
    )


@routes("GET", "/v1/asks/{id}", "admin", "read", "agent", "ask", "run")
async def get_ask(call: Call, id: str, query: Wait) -> Ask:
    """Show an ask, optionally once it has closed."""
    app = call.app
    deadline = time.monotonic() + min(query.wait, _LONGEST_WAIT)
    while True:
        changed = app.store.changes.next(canonical(id))
        ask = await app.store.read(app.ask_access.get, id, call.caller.actor, call.caller.sees_only)
        commented = query.comments is not None and len(ask.comments) > query.comments
        if ask.status != "pending" or commented or time.monotonic() >= deadline:
            break
        with app.waits.take(call.caller.requester.label):
            await wait_for(changed, deadline - time.monotonic())
    return await app.store.write(app.ledger.look_at, call.caller.lease, id) if call.caller.lease else ask


@routes("POST", "/v1/asks/{id}/collect", "admin", "agent", "ask", "run")
async def collect_ask(call: Call, id: str, query: Collecting) -> Collected:
    """Take the outcome of one's own ask, following `replaced_by`. After that, `reuse` asks anew."""
    app, requester = call.app, call.caller.requester
    return await app.store.write(dedupe.collect, app.asks, id, requester, dry_run=query.dry_run)


@routes("POST", "/v1/asks/{id}/answer", "admin", decides=True)
async def answer_ask(call: Call, id: str, body: Response) -> Ask:
    """Approve, reject or answer, as the token's person. Short of its quorum, the ask stays pending."""
    return await call.app.store.write(call.app.asks.respond, id, call.caller.actor, body)


@routes("POST", "/v1/asks/{id}/comments", "admin", "agent", "ask", "run", status=201, decides=True)
async def comment_on_ask(call: Call, id: str, body: CommentRequest) -> Ask:
    """Ask back, or reply. Only an admin token speaks as its person; any other speaks as itself."""
    app, caller = call.app, call.caller
    if caller.scope == "admin" and caller.actor.known:
        return await app.store.write(app.asks.comment, id, caller.actor, body.text)
    await call.authorize("ask", Resource("ask"))
    return await app.store.write(
        app.asks.reply, id, caller.sees_only, body.text, source=caller.requester.label
    )


@routes("POST", "/v1/asks/{id}/extend", "admin", decides=True)
async def extend_ask(call: Call, id: str, body: MoreTime) -> Ask:
    """Move an ask's deadline back, as the token's person."""
    return await call.app.store.write(call.app.asks.extend, id, call.caller.actor, body.by)


@routes("POST", "/v1/asks/{id}/cancel", "admin", "agent", "ask", "run")
async def cancel_ask(call: Call, id: str) -> Ask:
    """Withdraw an ask."""
    return await call.app.store.write(
        call.app.ask_access.cancel, id, call.caller.actor, call.caller.sees_only
    )
