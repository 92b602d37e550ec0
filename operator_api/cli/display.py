"""Jobs, runs and asks as people read them."""

from collections.abc import Sequence
from datetime import datetime

from gateway.asks.models import Ask
from gateway.clock import format_instant
from gateway.durations import format_duration
from gateway.text import one_line
from operator_api.app import App
from operator_api.cli.output import note, print_fields, print_section, print_table, program_output, status
from scheduler.models import Job, Run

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
                "Fired": f"{fired} ({each.verified_runs} ok, {each.failed_runs} failed)"
                if fired
                else "never",
                "Last error": each.last_error,
                "Next run": each.next_run_at,
                "Uptime": format_duration(round((now - each.created_at).total_seconds())),
                "Approval": _approval(each),
            }
        )


def job(shown: Job, history: Sequence[Run]) -> None:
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
            "System prompt": shown.system_prompt,
            "Tools": ", ".join(f"{category}={action}" for category, action in shown.tool_permissions.items()),
            "Approval": _approval(shown),
            "Policy": shown.policy,
            "Retries": f"{shown.retries}, the first after {format_duration(shown.backoff)}"
            if shown.retries
            else 0,
            "Timeout": format_duration(shown.timeout) if shown.timeout else None,
            "Last output": program_output(next((each.output for each in history if each.output), "")),
        }
    )
    rows = [(*_run_row(each)[:1], *_run_row(each)[2:], each.session) for each in history]
    print_section("Runs", ("ID", *_RUN_COLUMNS[2:], "Session"), rows)


def outlook(shown: Job) -> str:
    """What happens next, and what the operator can do about it."""
    if shown.open_run and not shown.enabled:
        return f"{shown.open_run} is still under way; to end it: sayso runs cancel {shown.open_run}"
    if shown.open_run:
        return f"{shown.open_run} is under way."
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
            "Output": program_output(shown.output),
        }
    )
    attempts = [
        (each.number, status(each.status), each.started_at, format_duration(each.worked), each.reason)
        for each in shown.history
    ]
    print_section("Attempts", ("#", "Status", "Started", "Worked", "Reason"), attempts)
    steps = [(each.name, each.exit_status, one_line(each.command, 80)) for each in shown.steps]
    print_section("Steps", ("Name", "Exit status", "Command"), steps)
    rows = [(each.id, one_line(each.title, 60), one_line(each.summary, 80)) for each in its_asks]
    print_section("Asks", ("ID", "Title", "Outcome"), rows)


def asks(shown: Sequence[Ask]) -> None:
    rows = [
        (
            each.id,
            each.kind,
            status(each.status).append(_trouble(each), "red"),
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
            "Created": shown.created_at,
            "Expires": shown.expires_at,
            "Answer": shown.answer,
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

    def __init__(self, app: App) -> None:
        self._app = app
        self._told: set[object] = set()

    def __call__(self, shown: Run) -> None:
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


def _trouble(shown: Ask) -> str:
    return " (undelivered: reached nobody)" if shown.undelivered and shown.status != "cancelled" else ""


def _approval(shown: Job) -> str | None:
    if not shown.require_approval:
        return None
    if shown.status == "waiting_approval":
        return f"WAITING for approval: sayso jobs approve {shown.name}"
    return f"next run approved by {shown.armed_by}" if shown.armed_by else "each run waits for approval"


def _run_row(shown: Run) -> tuple[object, ...]:
    reason = shown.reason and one_line(shown.reason, 80)
    return shown.id, shown.job, status(shown.status), shown.attempts, shown.started_at, reason


def _yes_no(value: bool) -> str:
    return "yes" if value else "no"
