"""Each tool call as one moment of a run's timeline, with all that belongs to it inside."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from gateway.util.text import sentence
from operator_api.web import timeline
from operator_api.web.timeline import Moment
from operator_api.web.tool_calls import Call, Record
from scheduler.state import entry_words
from scheduler.state.models import Run
from scheduler.state.sessions import Entry

_REASONS = {"Bash": "description"} | dict.fromkeys(
    ("run_command", "write_file", "edit_file", "fetch_url"), "reason"
)
"""By tool, the argument that only says why. Any other tool may mean anything by these names."""


def of(run: Run, record: Record) -> dict[int, Moment]:
    return {call.request.seq: _moment(run, call) for call in record.calls}


def _moment(run: Run, call: Call) -> Moment:
    status, standing = call.standing(run)
    request, reason = _without_reason(call.request)
    inner = timeline.in_order(
        [
            *([Moment(request.at, "The model's reason", text=reason)] if reason else []),
            *(moment for ask in call.asks for moment in timeline.of_ask(ask)),
            *_permissions(call),
            *timeline.of_entries(call.entries, of(run, call)),
            *_result(call, status),
        ]
    )
    inner = [replace(each, status=status) if each.output else each for each in inner]
    title = entry_words.tool(request)
    return Moment(
        request.at, title, status, standing, timeline.text_of(request), call=request.seq, inner=inner
    )


def _without_reason(request: Entry) -> tuple[Entry, str | None]:
    """So that a command stands by itself, and not inside JSON."""
    with suppress(ValueError, RecursionError):
        given, name = json.loads(request.text), _REASONS.get(request.detail["tool"])
        if isinstance(given, dict) and isinstance(given.get(name), str):
            reason = given.pop(name).encode(errors="replace").decode()
            return request.model_copy(update={"text": json.dumps(given)}), reason
    return request, None


def _permissions(call: Call) -> Iterator[Moment]:
    for entry in call.permissions:
        if call.asks and "grant" not in entry.detail and entry.detail.keys() & {"ask", "cleared"}:
            continue  # The ask tells it.
        words = "allowed by the job's permissions" if entry.text == "allowed" else entry.text
        status = "approved" if entry.detail.get("starts") else "rejected"
        yield Moment(entry.at, sentence(words).removesuffix("."), status, ask_id=entry.detail.get("given_in"))


def _result(call: Call, status: str) -> Iterator[Moment]:
    if (result := call.result) is None:
        return
    # A long log may have left the output out. Then the result is all that there is of it.
    has_output = any(each.kind == "output" for each in call.entries)
    if "after_output" in result.detail and (
        has_output or result.text.endswith(result.detail["after_output"])
    ):
        title, _, note = result.detail["after_output"].partition("\n")
        yield Moment(result.at, title, status, text=note)
    else:
        title = "The model was told" if result.detail.get("ending") == "not_run" else "Result"
        yield Moment(
            result.at, title, status, text=timeline.text_of(result), run_id=result.detail.get("ran_in")
        )
