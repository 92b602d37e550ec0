"""Jobs, runs and asks as people read them."""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from gateway.asks.models import Ask
from gateway.clock import format_instant
from gateway.durations import format_duration
from gateway.text import clip, one_line, plural
from operator_api.app import App
from operator_api.cli.local import warn_without_daemon
from operator_api.cli.output import (
    note,
    print_fields,
    print_json,
    print_section,
    print_table,
    program_output,
    say,
    status,
)
from operator_api.cli.transcripts import LogPrinter
from scheduler import sessions
from scheduler.models import Attempt, Job, Run, Usage

_NO_JOBS = "No jobs yet; add one with `sayso jobs add`."
_RUN_COLUMNS = ("ID", "Job", "Status", "Attempts", "Started", "Reason")
_ASK_COLUMNS = ("ID", "Kind", "Status", "From", "Title")


def jobs(shown: Sequence[Job]) -> None:
    rows = [
        (each.name, status(each.status), _yes_no(each.enabled), each.schedule, each.next_run_at)
        for each in shown
    ]
    print_table(("Name", "Status", "Enabled", "Schedule", "Next run"), rows, _NO_JOBS)


def job_statuses(shown: Sequence[Job], now: datetime) -> None:
    if not shown:
        print(_NO_JOBS)
    for position, each in enumerate(shown):
        if position:
            print()
        fired = each.verified_runs + each.failed_runs
        print_fields(
            {
                "Job": each.name,
                "Status": status(each.status).append("" if each.enabled else " (disabled)"),
                "Open run": each.open_run,
                "Fired": f"{fired} ({each.verified_runs} ok, {each.failed_runs} failed)"
                if fired
                else "never",
                "Last error": each.last_error,
                "Next run": each.next_run_at,
                "Uptime": format_duration(round((now - each.created_at).total_seconds())),
                "Approval": _approval(each),
            }
        )


def job(shown: Job, history: Sequence[Run], memory: tuple[Path | None, str] | None) -> None:
    print_fields(
        {
            "Job": shown.name,
            "Status": status(shown.status),
            "Enabled": _yes_no(shown.enabled),
            "Schedule": shown.schedule,
            "Next run": shown.next_run_at,
            "Command": shown.command,
            "Prompt": shown.prompt,
            "Task file": shown.file,
            "Folder": shown.path,
            "Backend": shown.backend,
            "Continuity": shown.continuity,
            "System prompt": shown.system_prompt,
            "Type": shown.type,
            "Mode": shown.mode,
            "Model": ":".join(filter(None, (shown.provider, shown.model))),
            "Approved model": shown.approved_model,
            "Denied tools": ", ".join(shown.tools_deny),
            "Tools": ", ".join(f"{category}={action}" for category, action in shown.tool_permissions.items()),
            "Approval": _approval(shown),
            "Policy": shown.policy,
            "Queue": shown.queue,
            "Retries": f"{shown.retries}, the first after {format_duration(shown.backoff)}"
            if shown.retries
            else 0,
            "Timeout": format_duration(shown.timeout) if shown.timeout else None,
            "Most requests": shown.max_requests,
            "Most tokens": shown.max_tokens,
            "Session": shown.session,
            "Owner": shown.owner or shown.created_by,
            "Created": shown.created_at,
            "Memory": memory and f"{memory[0] or ''}\n{clip(memory[1], 400)}".strip(),
            "Last output": program_output(next((each.output for each in history if each.output), "")),
        }
    )
    rows = [row for run in history for row in _history_rows(run)]
    print_section("Runs", ("ID", "Attempt", "Status", "Started", "Worked", "Reason", "Session"), rows)


def _history_rows(run: Run) -> list[tuple[object, ...]]:
    """One for each attempt, newest first. What the run is doing since its last attempt ended gets its own."""
    # An attempt that is open is doing what its run is doing, such as waiting for an answer.
    shown = [
        each if each.finished_at else each.model_copy(update={"status": run.status}) for each in run.history
    ]
    rows = [(run.id, *_attempt_row(each), run.session) for each in reversed(shown)]
    if not shown or run.status not in (shown[-1].status, "failed"):
        rows.insert(0, (run.id, None, status(run.status), None, None, run.reason, run.session))
    return rows


def job_changed(app: App, shown: Job, verb: str, as_json: bool) -> None:
    if as_json:
        print_json(shown)
        return
    say(
        f"{'Voted for' if verb == 'Approved' and shown.proposal_ask else verb} {shown.name}. {outlook(shown)}"
    )
    if shown.proposal_ask or (shown.enabled and shown.status != "proposed"):
        warn_without_daemon(app)


def outlook(shown: Job) -> str:
    """What happens next, and what the operator can do about it."""
    if shown.open_run and not shown.enabled:
        return f"{shown.open_run} is still under way; to end it: sayso runs cancel {shown.open_run}"
    if shown.open_run:
        return f"{shown.open_run} is under way."
    if shown.proposal_ask:
        return f"It will not run until its approvers say yes to {shown.proposal_ask}."
    if shown.status == "proposed":
        return f"It is proposed, and will not run until: sayso jobs approve {shown.name}"
    if not shown.enabled:
        return f"It will not run until: sayso jobs enable {shown.name}"
    if shown.next_run_at is None:
        return f"Its one run is over; to run it again: sayso jobs run {shown.name}"
    gate = ""
    if shown.require_approval:
        gate = " That run is approved; later ones will ask." if shown.armed_by else " It will ask first."
    return f"Next run: {format_instant(shown.next_run_at)}.{gate}"


def runs(shown: Sequence[Run]) -> None:
    print_table(_RUN_COLUMNS, map(_run_row, shown), "No runs.")


def run(shown: Run, its_asks: Sequence[Ask]) -> None:
    print_fields(
        {
            "Run": shown.id,
            "Job": shown.job,
            "Status": status(shown.status),
            "Reason": shown.reason,
            "Retry at": shown.due_at if shown.status == "backoff" else None,
            "Trigger": shown.trigger,
            "Approved by": shown.approved_by,
            "Session": shown.session,
            "Started": shown.started_at,
            "Finished": shown.finished_at,
            "Phase": shown.phase and shown.phase + " (held open)" * shown.held_open,
            "Usage": _usage(shown.usage),
            "Summary": shown.summary if shown.summary != shown.output.strip() else None,
            "Data": json.dumps(shown.result_data, ensure_ascii=False) if shown.result_data else None,
            "Output": program_output(shown.output),
        }
    )
    print_section(
        "Attempts", ("#", "Status", "Started", "Worked", "Reason"), [*map(_attempt_row, shown.history)]
    )
    print_section(
        "Notes", ("At", "Phase", "Note"), [(each.at, each.detail["phase"], each.text) for each in shown.notes]
    )
    steps = [(each.name, each.exit_status, one_line(each.command, 80)) for each in shown.steps]
    print_section("Steps", ("Name", "Exit status", "Command"), steps)
    rows = [(each.id, one_line(each.title, 60), one_line(each.summary, 80)) for each in its_asks]
    print_section("Asks", ("ID", "Title", "Outcome"), rows)


def asks(shown: Sequence[Ask]) -> None:
    rows = [
        (
            each.id,
            each.kind,
            status(each.status).append(_votes(each)).append(_trouble(each), "red"),
            each.source,
            one_line(each.title, 80),
        )
        for each in shown
    ]
    print_table(_ASK_COLUMNS, rows, "No asks.")


def ask(shown: Ask) -> None:
    print_fields(
        {
            "Ask": shown.id,
            "Kind": shown.kind,
            "Status": status(shown.status).append(_trouble(shown), "red"),
            "From": shown.source,
            "Run": shown.run_id,
            "Title": shown.title,
            "Body": shown.body,
            "Options": "\n".join(shown.options),
            "Approvers": ", ".join(shown.approvers),
            "Votes": shown.progress,
            "Requested by": shown.requested_by,
            "Edited by": shown.edited_by,
            "Before the edit": shown.original_arguments
            and json.dumps(shown.original_arguments, ensure_ascii=False),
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
    decisions = [
        (each.person, each.channel, each.decision, each.at, each.comment) for each in shown.decisions
    ]
    print_section("Decisions", ("Person", "Channel", "Decision", "At", "Comment"), decisions)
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


class Progress:
    """Tells, on standard error, how a run is getting on."""

    def __init__(self, app: App, *, verbose: bool) -> None:
        self._app = app
        self._log = LogPrinter() if verbose else None
        self._told: set[object] = set()

    def __call__(self, shown: Run) -> None:
        if self._log:
            for entry in self._app.store.read_now(sessions.entries_of_run, shown.id, self._log.last_seen):
                self._log.show(entry)
        if shown.held_open:
            self._once(
                shown.phase,
                f"Held open in phase {shown.phase}, until: sayso runs update {shown.id} --finish …",
            )
        if shown.status.startswith("waiting"):
            for each in self._app.store.read_now(self._app.asks.of_run, shown.id, "pending"):
                self._once(each.id, f"Waiting for an answer: {each.title}\n{_how_to_answer(each)}")
        elif shown.status == "backoff" and shown.due_at:
            retry = f"Retrying at {format_instant(shown.due_at)}."
            self._once(shown.attempts, f"Attempt {shown.attempts} failed: {shown.reason}\n{retry}")
        elif shown.finished_at:
            self._once(
                shown.status, f"{shown.id} {shown.status}" + (f": {shown.reason}" if shown.reason else ".")
            )

    def _once(self, key: object, text: str) -> None:
        if key not in self._told:
            self._told.add(key)
            note(text)


def _how_to_answer(shown: Ask) -> str:
    lines = [*shown.body.splitlines(), *(f"- {option}" for option in shown.options)]
    how = f"approve {shown.id}    (or reject)" if shown.kind == "approval" else f"answer {shown.id} TEXT"
    return "".join(f"  | {line}\n" for line in lines) + f"  sayso asks {how}"


def _votes(shown: Ask) -> str:
    return f" {len(shown.approved_by)}/{shown.quorum}" if shown.progress and shown.status == "pending" else ""


def _trouble(shown: Ask) -> str:
    return " (undelivered: reached nobody)" if shown.undelivered and shown.status != "cancelled" else ""


def _approval(shown: Job) -> str | None:
    if not shown.require_approval:
        return None
    if shown.status == "waiting_approval":
        return f"WAITING for approval: sayso jobs approve {shown.name}"
    return f"next run approved by {shown.armed_by}" if shown.armed_by else "each run waits for approval"


def _usage(used: Usage) -> str | None:
    tokens = f"{used.input_tokens:,} tokens in, {used.output_tokens:,} out"
    return f"{plural(used.requests, 'request')}, {tokens}" if used.requests else None


def _attempt_row(shown: Attempt) -> tuple[object, ...]:
    reason = shown.reason and one_line(shown.reason, 200)
    return shown.number, status(shown.status), shown.started_at, format_duration(shown.worked), reason


def _run_row(shown: Run) -> tuple[object, ...]:
    reason = shown.reason and one_line(shown.reason, 80)
    return shown.id, shown.job, status(shown.status), shown.attempts, shown.started_at, reason


def _yes_no(value: bool) -> str:
    return "yes" if value else "no"
