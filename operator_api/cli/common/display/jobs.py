"""Jobs as people read them."""

from collections.abc import Sequence
from datetime import datetime

from gateway.util.clock import format_instant
from gateway.util.durations import format_duration
from gateway.util.text import clip, program_output
from operator_api.cli.common.display.runs import attempt_row
from operator_api.cli.common.output import print_fields, print_json, print_section, print_table, say, status
from operator_api.cli.common.target import Target
from operator_api.runtime.job_records import Memory
from scheduler.jobs.effects import SwitchedJob
from scheduler.jobs.run_approvals import allowing
from scheduler.state import parameters
from scheduler.state.models import Job, Run

_NO_JOBS = "No jobs yet; add one with `sayso jobs add`."


def print_jobs(shown: Sequence[Job]) -> None:
    rows = [
        (each.name, status(each.status), _yes_no(each.enabled), each.schedule, each.next_run_at)
        for each in shown
    ]
    print_table(("Name", "Status", "Enabled", "Schedule", "Next run"), rows, _NO_JOBS)


def print_statuses(shown: Sequence[Job], now: datetime) -> None:
    if not shown:
        print(_NO_JOBS)
    for position, each in enumerate(shown):
        if position:
            print()
        print_fields(
            {
                "Job": each.name,
                "Status": status(each.status).append("" if each.enabled else " (disabled)"),
                "Open run": each.open_run,
                "Fired": _fired(each),
                "Last error": each.last_error,
                "Next run": each.next_run_at,
                "Uptime": format_duration(round((now - each.created_at).total_seconds())),
                "Approval": _approval(each),
            }
        )


def print_job(shown: Job, history: Sequence[Run], memory: Memory | None) -> None:
    print_fields(
        {
            "Job": shown.name,
            "Status": status(shown.status),
            "Enabled": _yes_no(shown.enabled),
            "Schedule": shown.schedule,
            "Next run": shown.next_run_at,
            **shown.labelled(
                provider=None,
                model=":".join(filter(None, (shown.provider, shown.model))),
                owner=shown.owner or shown.created_by,
                backoff=None,
            ),
            "Approval": _approval(shown),
            "Retries": _retries(shown),
            "Approved model": shown.approved_model,
            "Created": shown.created_at,
            "Memory": memory and f"{memory.path or ''}\n{clip(memory.text, 400)}".strip(),
            "Last output": program_output(next((each.output for each in history if each.output), "")),
        }
    )
    rows = [row for run in history for row in _history_rows(run)]
    print_section("Runs", ("ID", "Attempt", "Status", "Started", "Worked", "Reason", "Session"), rows)


def print_change(target: Target, shown: Job, verb: str, as_json: bool) -> None:
    if as_json:
        print_json(shown)
        return
    if verb == "Approved" and shown.proposal_ask:
        verb = "Voted for"
    if verb == "Approved" and shown.status == "waiting_approval":
        verb = "Voted for the run of"
    effects = shown.effects if isinstance(shown, SwitchedJob) else []
    is_over = any(effect.kind == "cancels_only_run" for effect in effects)
    say(f"{verb} {shown.name}. {_over(shown) if is_over else _outlook(shown)}")
    for effect in effects:
        say(effect.text)
    if shown.proposal_ask or (shown.enabled and shown.status != "proposed"):
        target.warn_without_daemon()


def _outlook(shown: Job) -> str:
    """What happens next, and what the operator can do about it."""
    if shown.open_run and not shown.enabled:
        return f"{shown.open_run} is still under way; to end it: sayso runs cancel {shown.open_run}"
    if shown.status == "waiting_approval":
        return f"{shown.open_run} is waiting for approval."
    if shown.open_run:
        return f"{shown.open_run} is under way."
    if shown.proposal_ask:
        return f"It will not run until its approvers say yes to {shown.proposal_ask}."
    if shown.status == "proposed":
        return f"It is proposed, and will not run until: sayso jobs approve {shown.name}"
    if not shown.enabled:
        return f"It will not run until: sayso jobs enable {shown.name}"
    if shown.schedule.manual:
        needed = "".join(f" --param {name}=…" for name in parameters.required(shown.params))
        return f"It runs only when started: sayso jobs run {shown.name}{needed}"
    if shown.schedule.after:
        return f"It runs {shown.schedule}."
    if shown.next_run_at is None:
        return _over(shown)
    gate = ""
    if shown.require_approval:
        armed = f" That run is approved; later ones will ask. The yes allows {allowing(shown.retries)}."
        gate = armed if shown.armed_by else " It will ask first."
    return f"Next run: {format_instant(shown.next_run_at)}.{gate}"


def _over(shown: Job) -> str:
    return f"Its one run is over; to run it again: sayso jobs run {shown.name}"


def _history_rows(run: Run) -> list[tuple[object, ...]]:
    """One for each attempt, newest first. What the run is doing since its last attempt ended gets its own."""
    # An attempt that is open is doing what its run is doing, such as waiting for an answer.
    shown = [
        each if each.finished_at else each.model_copy(update={"status": run.status}) for each in run.history
    ]
    rows = [(run.id, *attempt_row(each), run.session) for each in reversed(shown)]
    if not shown or run.status not in (shown[-1].status, "failed"):
        rows.insert(0, (run.id, None, status(run.status), None, None, run.reason, run.session))
    return rows


def _approval(shown: Job) -> str | None:
    if not shown.require_approval:
        return None
    if shown.status == "waiting_approval":
        return f"WAITING for approval: sayso jobs approve {shown.name}"
    return f"next run approved by {shown.armed_by}" if shown.armed_by else "each run waits for approval"


def _fired(shown: Job) -> str:
    fired = shown.verified_runs + shown.failed_runs
    return f"{fired} ({shown.verified_runs} ok, {shown.failed_runs} failed)" if fired else "never"


def _retries(shown: Job) -> str:
    return f"{shown.retries}, the first after {format_duration(shown.backoff)}" if shown.retries else "0"


def _yes_no(value: bool) -> str:
    return "yes" if value else "no"
