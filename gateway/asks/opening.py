"""The row with which an ask starts."""

from typing import Any

from pydantic_core import to_json

from gateway.config.limits import Limits, how_to_raise
from gateway.model import arguments, groups
from gateway.model.arguments import Editing
from gateway.model.ask_requests import AskRequest, ToolRequest
from gateway.model.asks import Attachment, Requester
from gateway.model.people import Policy
from gateway.store import Row, Tx, blobs
from gateway.util.errors import Invalid
from gateway.util.secrets import Secrets
from gateway.util.text import listed, plural

_OF_ONE_ASK_ALONE = {
    "seq",
    "id",
    "idempotency_key",
    "created_at",
    "shown_standings",
    "told_obstacles",
    "told_stuck",
}


def requested(
    tx: Tx, request: AskRequest, requester: Requester, policy: Policy, secrets: Secrets
) -> dict[str, Any]:
    timeout = (policy.timeout if request.timeout is None else request.timeout) or None
    if request.default and not timeout:
        raise Invalid("a default answer needs a deadline; give a timeout")
    if request.kind == "approval":
        _require_reachable_quorum(policy, requester.person, requester.retried_by)
    offers = request.offers if isinstance(request, ToolRequest) and policy.grant_lifetime else {}
    # We could store them only with the secret hidden, and an edit would then put that in its place.
    editable = request.arguments and secrets.redact_within(request.arguments) == request.arguments
    others_words = {
        "title": request.title,
        "body": arguments.body_of(request),
        "options": request.options or [],
        "default_answer": request.default,
        "arguments": request.arguments if editable else None,
        "editing": dict(Editing.of(request)) if editable else None,
        "form": request.form and request.form.model_dump(exclude_none=True),
    }
    if isinstance(request, ToolRequest):
        others_words |= {"task": request.task, "agent_reason": request.agent_reason}
    if request.form and secrets.redact_within(others_words["form"]) != others_words["form"]:
        raise Invalid("the form holds one of Sayso's own secrets; take it out")
    return {
        **secrets.redact_within(others_words),
        "kind": request.kind,
        "status": "pending",
        "allow_other": request.allow_other,
        "multiple": request.multiple,
        "policy": policy.name,
        "quorum": policy.quorum if request.kind == "approval" else 1,
        "approved_by": [],
        "requester": requester.id,
        "requested_by": requester.person,
        "retried_by": requester.retried_by,
        "owner": requester.owner,
        "source": requester.label,
        "run_id": requester.run_id,
        "request_digest": request.digest(),
        "offers": {scope: dict(offer) for scope, offer in offers.items()},
        "timeout": timeout,
        "expires_at": tx.after(timeout) if timeout else None,
        "extensions": [],
        "escalations": 0,
        "remind_at": tx.after(policy.remind) if policy.remind else None,
    }


def attached(tx: Tx, request: AskRequest, limits: Limits) -> list[dict[str, Any]]:
    kept = []
    for file in request.attachments:
        blob = blobs.get(tx, file.sha256)
        if blob.size > limits.attachment_mib * blobs.MIB:
            raise Invalid(
                f"{file.name} is over {limits.attachment_mib} MiB; attach a smaller file. "
                f"{how_to_raise('attachment_mib')}"
            )
        kept.append(Attachment(name=file.name, **dict(blob)).model_dump())
    return kept


def edited(row: Row, changes: arguments.Arguments, person: str, secrets: Secrets) -> dict[str, Any]:
    """The columns that an edit changes; none if it changes nothing."""
    if not row.arguments:
        raise Invalid("nothing was decided: this ask has no arguments to edit")
    if secrets.redact_within(changes) != changes:
        raise Invalid("nothing was decided: that edit holds one of Sayso's own secrets; take it out")
    after, editing = row.arguments | changes, Editing(**row.editing)
    if to_json(after) == to_json(row.arguments):  # To Python, true is 1.
        return {}
    original = row.original_arguments or row.arguments
    editing.check(after, original)
    return {
        "arguments": after,
        "body": arguments.shown(editing.context, after),
        "original_arguments": original,
        "edited_by": person,
        "offers": {},  # They were for the call as it was made.
    }


def successor(row: Row, edit: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in row._asdict().items() if name not in _OF_ONE_ASK_ALONE}
    return kept | edit | {"replaces": row.id, "extensions": []}


def _require_reachable_quorum(policy: Policy, *requesters: str | None) -> None:
    others, barred = policy.approvers(None, *requesters), list(policy.barred(*requesters))
    asking = f"{listed(barred)}, who {'is' if len(barred) == 1 else 'are'} asking"
    if lacking := policy.missing_groups(others):
        raise Invalid(
            f"the policy {policy.name} needs {groups.in_words(lacking)} besides {asking}, "
            "and has nobody left for that; add people to the group"
        )
    if others != policy.approvers() and len(others) < policy.quorum:
        raise Invalid(
            f"the policy {policy.name} needs {plural(policy.quorum, 'approval')} from people other than "
            f"{asking}, and has {len(others)}; add approvers to it"
        )
