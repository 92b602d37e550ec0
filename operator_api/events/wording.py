"""Events in words, for notices."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, JsonValue

from gateway.model.asks import Ask
from gateway.model.connector import CommandButton, Notice
from gateway.model.wording import OUTCOME_SIGNS, describe_file
from gateway.util.durations import format_duration
from gateway.util.text import end_within, one_line, program_output, start_within
from scheduler.runners.step_failures import failed_step
from scheduler.state.models import Run

_EXCERPT = 800
_FACT = 300
_WHOLE_NOTICE = ""
_SIGNS = OUTCOME_SIGNS | {"verified": "✅", "failed": "❌", "skipped": "⏭", "undelivered": "⚠", "down": "⚠"}


def listing(fields: tuple[str, ...], type: str, payload: BaseModel) -> Notice:
    return Notice(
        f"{_sign(type)} {type}", _filled({name.capitalize(): getattr(payload, name) for name in fields})
    )


def about_ask(state: Callable[[Ask], str], type: str, ask: Ask) -> Notice:
    facts = {"From": ask.source, "Ask": ask.id, "Response": ask.remark}
    facts |= {f"File {number}": describe_file(each) for number, each in enumerate(ask.attachments, 1)}
    headline = f"{_sign(type)} {ask.kind.capitalize()} {state(ask)}"
    return Notice(headline, _filled(facts), start_within(ask.title, _EXCERPT))


def about_run(type: str, run: Run) -> Notice:
    took = None
    if run.started_at and run.finished_at:
        took = format_duration((run.finished_at - run.started_at).total_seconds())
    facts = {
        "Reason": program_output(run.reason or ""),
        "Ran after a no": ", ".join(step.name for step in run.steps if step.after_no),
        "Parameters": assignments(run.params),
        "Started by": run.trigger in ("manual", "after") and run.started_by,
        "Duration": took,
        "Attempts": run.attempts,
        "Run": run.id,
    }
    headline = f"{_sign(type)} {run.job} {run.status}"
    if run.status == "failed" and (step := failed_step(run)):
        headline += f" at step {one_line(program_output(step.name), 40)}, exit status {step.exit_status}"
    # A result is read from its start. What went wrong is at the end.
    shorten = start_within if run.status == "verified" else end_within
    excerpt = shorten(program_output(run.output).strip(), _EXCERPT)
    buttons = (CommandButton("Retry", f"/retry {run.id}"), CommandButton("Logs", f"/logs {run.id}"))
    return Notice(headline, _filled(facts), excerpt, buttons=buttons if run.status == "failed" else ())


def assignments(values: Mapping[str, JsonValue]) -> str:
    """A value is quoted unless it is plain, so that it cannot pass for a second one."""

    def written(value: JsonValue) -> str:
        is_plain = isinstance(value, str) and re.fullmatch(r"[\w.:/@+-]+", value)
        return str(value) if is_plain else json.dumps(value, ensure_ascii=False)

    return " ".join(f"{name}={written(value)}" for name, value in values.items())


def for_the_owner(run: dict[str, Any]) -> tuple[str, str] | None:
    """The owner, and their line. With an empty line they get the whole notice."""
    if not run["owner"]:
        return None
    if run["status"] == "failed":
        return run["owner"], _WHOLE_NOTICE
    words = program_output(run["reason"] or run["summary"] or "")
    line = f"{_SIGNS[run['status']]} {run['job']} {run['status']}" + (f": {words}" if words else "")
    return run["owner"], one_line(line, 140)


def local_time(instant: datetime, zone: str) -> str:
    return f"{instant.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M %Z}"


def run_page(public_url: str | None, run_id: str) -> str | None:
    return public_url and f"{public_url}/inbox/runs/{run_id}"


def scheduled_message(message: dict[str, Any]) -> tuple[str, str]:
    origin = f" from {message['author']}" if message["author"] else ""
    return message["person"], f"⏰ Reminder{origin}\n{message['text']}"


def _sign(type: str) -> str:
    return _SIGNS.get(type.partition(".")[2], "🔔")


def _filled(facts: Mapping[str, object]) -> dict[str, str]:
    return {
        name: one_line(", ".join(value) if isinstance(value, list) else str(value), _FACT)
        for name, value in facts.items()
        if value
    }
