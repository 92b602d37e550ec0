"""Asks as people read them."""

import json
from collections.abc import Sequence

from gateway.model import wording
from gateway.model.asks import Ask, Decision
from gateway.model.headlines import headline
from gateway.util.text import in_bytes
from operator_api.cli.common.output import print_fields, print_section, print_table, status

_ASK_COLUMNS = ("ID", "Kind", "Status", "From", "Title")
_DECISION_COLUMNS = ("Person", "Channel", "Decision", "At", "Comment")


def print_asks(shown: Sequence[Ask]) -> None:
    rows = [
        (
            each.id,
            each.kind,
            status(each.status).append(_votes(each)).append(_trouble(each), "red"),
            each.source,
            headline(each, 80),
        )
        for each in shown
    ]
    print_table(_ASK_COLUMNS, rows, "No asks.")


def print_ask(shown: Ask) -> None:
    original = shown.original_arguments
    print_fields(
        {
            "Ask": shown.id,
            "Kind": shown.kind,
            "Status": status(shown.status).append(_trouble(shown), "red"),
            "From": shown.source,
            "Run": shown.run_id,
            "Title": shown.title,
            "Body": shown.body,
            "Attachments": "\n".join(
                f"{each.name} ({in_bytes(each.size)}, SHA-256 {each.sha256})" for each in shown.attachments
            ),
            **wording.background(shown),
            "Options, one or more" if shown.multiple else "Options": "\n".join(shown.options),
            "Form": "\n".join(f"{name}: {words}" for name, words in wording.form_fields(shown).items()),
            "Approvers": ", ".join(shown.approvers),
            "Away": wording.absences(shown),
            "Votes": shown.progress,
            "Held up": "\n".join(shown.obstacles),
            "Requested by": shown.requested_by,
            "Retried by": shown.retried_by,
            "Edited by": shown.edited_by,
            "Before the edit": original and json.dumps(original, ensure_ascii=False),
            "Grants": "\n".join(
                f"{scope}: {covers}" + " (given)" * (scope == shown.granted)
                for scope, covers in shown.grants.items()
            ),
            "Created": shown.created_at,
            "Expires": shown.expires_at,
            "Extended by": ", ".join(each.person for each in shown.extensions),
            "Default": shown.default,
            "Answer": shown.answer and shown.answer + " (the default)" * shown.defaulted,
            "Reason": shown.reason,
        }
    )
    comments = [
        (
            f"the agent of {each.person}" if each.role == "agent" else each.person,
            each.channel,
            each.at,
            each.text if position >= shown.comments_before_edit else f"(before the edit) {each.text}",
        )
        for position, each in enumerate(shown.comments)
    ]
    print_section("Comments", ("From", "Channel", "At", "Text"), comments)
    edits = [
        (each.person, each.channel, each.at, name, hunks)
        for each in shown.edits
        for name, hunks in each.changes.items()
    ]
    print_section("Edits", ("Person", "Channel", "At", "Argument", "Change"), edits)
    earlier = [_decision(each) for edit in shown.edits for each in edit.decisions]
    print_section("Votes before an edit, which no longer count", _DECISION_COLUMNS, earlier)
    decisions = [_decision(each, is_void=shown.is_void(each)) for each in shown.decisions_since_edit]
    print_section("Decisions", _DECISION_COLUMNS, decisions)
    deliveries = [
        (
            f"{each.channel}:{each.address}",
            each.person,
            each.purpose,
            status(each.status),
            each.attempts,
            each.error,
        )
        for each in shown.deliveries
    ]
    print_section("Deliveries", ("To", "Person", "Shows", "Status", "Attempts", "Error"), deliveries)


def _decision(given: Decision, *, is_void: bool = False) -> tuple[object, ...]:
    return (
        str(given.vote),
        given.via,
        given.decision + " (no longer counts)" * is_void,
        given.at,
        given.comment,
    )


def _votes(shown: Ask) -> str:
    if not (shown.progress and shown.status == "pending"):
        return ""
    count = shown.count
    return f" {count.filled}/{count.quorum}" + (f", needs {count.lack}" if count.lack else "")


def _trouble(shown: Ask) -> str:
    if shown.stuck and not shown.undelivered:
        return " (stuck)"
    return " (undelivered: reached nobody)" if shown.undelivered and shown.status != "cancelled" else ""
