"""Deciding on the tool calls that `sayso mcp wrap` holds back, inside a run or outside."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import select

from gateway.asks import dedupe
from gateway.asks.grants import Grant
from gateway.asks.service import Asks
from gateway.model.ask_requests import Offer, ToolRequest
from gateway.model.asks import Ask, Requester
from gateway.model.tool_schemas import in_declared_order, rules_for_edits
from gateway.store import Tx
from gateway.store.blobs import Sha256
from gateway.store.tables import asks
from gateway.util.fields import SHALLOW, Duration, Filled, Input, JsonObject, Name, Text, View
from gateway.util.text import listed, one_line
from scheduler.replay.lease import Lease
from scheduler.replay.ledger import Ledger
from scheduler.replay.purpose import Purpose
from scheduler.replay.script_history import FOR_WRAPPED_CALL
from scheduler.replay.tool_approvals import job_holder
from scheduler.state import sessions
from scheduler.state.tables import run_asks


class WrappedCall(Input):
    tool: Annotated[Filled, Field(max_length=500)]
    arguments: JsonObject = Field(default_factory=dict)
    server: Annotated[Text, Field(max_length=20_000)] = Field(description="As approvers are shown it.")
    fingerprint: Sha256 = Field(description="Of the server and the tool's definition. A yes is bound to it.")
    input_schema: Annotated[dict[str, Any], SHALLOW] | None = Field(None, description="Edits must fit it.")
    policy: Name | None = None
    timeout: Duration | None = None
    step: Text = Field("", max_length=1000, description="Inside a run: the step that is calling.")
    waited_for: Annotated[Filled, Field(max_length=100)] | None = Field(
        None, description="The ask that an earlier request for this call gave."
    )


class Clearance(View):
    """The call may be made once if there is a grant, or if the ask is approved and not `taken`."""

    ask: Ask | None = None
    grant: Grant | None = None
    taken: bool = Field(False, description="An identical call has had this outcome first.")


class _Request(ToolRequest):
    fingerprint: str
    """Shown to nobody, but part of the digest by which a repeat finds its ask."""


def request_for(call: WrappedCall) -> ToolRequest:
    """Outside the transaction, since checking a schema takes time."""
    schema = call.input_schema or {}
    return _Request(
        kind="approval",
        title=f"Call {one_line(call.tool, 500)}?",
        body=call.server,
        arguments=in_declared_order(call.arguments, schema) or None,
        argument_schema=rules_for_edits(schema, call.arguments),
        policy=call.policy,
        timeout=call.timeout,
        fingerprint=call.fingerprint,
    )


@dataclass(frozen=True)
class Gate:
    """For one call."""

    asks: Asks
    ledger: Ledger
    requester: Requester
    call: WrappedCall
    request: ToolRequest

    def decide(self, tx: Tx) -> Clearance:
        """Finds or opens the call's ask. An outcome is used up by being given out here."""
        if taken := self._taken(tx):
            return taken
        ask = dedupe.open_or_reuse(tx, self.asks, self.request, self.requester)
        return Clearance(ask=dedupe.collect(tx, self.asks, ask.id, self.requester).ask)

    def decide_in_run(self, tx: Tx, lease: Lease, purpose: Purpose) -> Clearance:
        """The outcome waits for the resumed run to repeat the call, however long that takes."""
        lease.require_current(tx)
        return self._taken(tx) or self._seek_in_run(tx, lease, purpose)

    def _seek_in_run(self, tx: Tx, lease: Lease, purpose: Purpose) -> Clearance:
        digest = self.request.digest()
        key, is_new = self._key_in_run(tx, lease, digest)
        offer = Offer(
            holder=job_holder(lease.job),
            version=lease.plan.digest(),
            subject=digest,
            covers="exactly this, in every run of this job",
        )
        # What people have said about this very call stands, whatever has been granted since.
        if is_new and (grant := self.asks.grants.use(tx, [offer])):
            words = f"allowed by a grant from {listed(grant.approved_by)}"
            sessions.append(
                tx, lease.session, lease.run_id, "permission", words, tool=self.call.tool, grant=grant.id
            )
            return Clearance(grant=grant)
        request = self.request.model_copy(update={"offers": {"job": offer}, "task": purpose.task})
        ask = self.ledger.ask(tx, lease, key, request, self.call.step)
        collected = dedupe.collect(tx, self.asks, ask.id, self.requester)
        return self._seek_in_run(tx, lease, purpose) if collected.void else Clearance(ask=collected.ask)

    def _key_in_run(self, tx: Tx, lease: Lease, digest: str) -> tuple[str, bool]:
        """The key of the call's ask, and whether that has yet to be opened."""
        of_tool = f"{FOR_WRAPPED_CALL}{self.request.model_copy(update={'arguments': None}).digest()}:"
        earlier = tx.rows(
            select(run_asks.c.key, run_asks.c.ask_id, asks.c.collected_at)
            .join(asks, asks.c.id == run_asks.c.ask_id)
            .where(run_asks.c.run_id == lease.run_id, run_asks.c.key.startswith(of_tool))
        )
        for entry in earlier:
            if not entry.collected_at and (
                entry.key.startswith(of_tool + digest) or self._was_edited_into_this(tx, entry.ask_id)
            ):
                return entry.key, False
        return f"{of_tool}{digest}:{len(earlier)}", True

    def _was_edited_into_this(self, tx: Tx, ask_id: str) -> bool:
        """A resumed model is told of an edit, and may repeat its call with the edit made."""
        ask = self.asks.latest(tx, ask_id)
        return (
            ask.status == "approved"
            and bool(ask.edited_by)
            and _exactly(ask.arguments) == _exactly(self.call.arguments)
            and not self.asks.why_void(tx, ask)  # or it would be asked again under the other call's key
        )

    def _taken(self, tx: Tx) -> Clearance | None:
        """Of two calls that waited for one ask, the slower must not open another."""
        if self.call.waited_for:
            ask = self.asks.latest(tx, self.call.waited_for, self.requester.id)
            if tx.value(select(asks.c.collected_at).where(asks.c.id == ask.id)):
                return Clearance(ask=ask, taken=True)
        return None


def _exactly(arguments: object) -> str:
    return json.dumps(arguments, sort_keys=True)  # To Python, true is 1.
