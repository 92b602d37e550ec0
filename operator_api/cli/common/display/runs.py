"""Runs as people read them."""

import json
import re
from collections.abc import Sequence

from gateway.model.asks import Ask
from gateway.model.headlines import headline
from gateway.util.durations import format_duration
from gateway.util.text import one_line, plural, program_output
from operator_api.cli.common.output import print_fields, print_section, print_table, status
from scheduler.state.models import Attempt, Run, Step, Usage

_RUN_COLUMNS = ("ID", "Job", "Status", "Attempts", "Started", "Reason", "By", "Parameters")
_ENDINGS = {"done": "done", "failed": "failed", "not_run": "never ran", None: "unknown"}


def print_runs(shown: Sequence[Run]) -> None:
    print_table(_RUN_COLUMNS, map(_run_row, shown), "No runs.")


def print_run(shown: Run, its_asks: Sequence[Ask]) -> None:
    print_fields(
        {
            "Run": shown.id,
            "Job": shown.job,
            "Status": status(shown.status),
            "Reason": shown.reason,
            "Retry at": shown.due_at if shown.status == "backoff" else None,
            "Trigger": shown.trigger,
            "Started by": shown.started_by if shown.started_by != shown.trigger else None,
            "After": shown.after and f"{shown.after.run} of {shown.after.job}, {shown.after.status}",
            "Parameters": "\n".join(_values(shown)),
            "Retry of": shown.retry_of,
            "Retried as": shown.retried_as,
            "Approved by": shown.approved_by,
            "Session": shown.session,
            "Started": shown.started_at,
            "Finished": shown.finished_at,
            "Phase": shown.phase and shown.phase + " (held open)" * shown.held_open,
            "Usage": _usage(shown.usage),
            "Summary": _summary(shown),
            "Data": json.dumps(shown.result_data, ensure_ascii=False) if shown.result_data else None,
            "Output": program_output(shown.output),
        }
    )
    attempts = [attempt_row(each) for each in shown.history]
    print_section("Attempts", ("#", "Status", "Started", "Worked", "Reason"), attempts)
    notes = [(each.at, each.detail["phase"], each.text) for each in shown.notes]
    print_section("Notes", ("At", "Phase", "Note"), notes)
    steps = [(_step_name(each), _ending(each), one_line(each.command, 80)) for each in shown.steps]
    print_section("Steps", ("Name", "Exit status", "Command"), steps)
    rows = [(each.id, headline(each, 60), one_line(each.summary, 80)) for each in its_asks]
    print_section("Asks", ("ID", "Title", "Outcome"), rows)


def standing(shown: Run) -> str:
    behind = f"waiting its turn behind an earlier run of {shown.job}"
    return behind if shown.status == "waiting_turn" else shown.status


def attempt_row(shown: Attempt) -> tuple[object, ...]:
    reason = shown.reason and one_line(shown.reason, 200)
    return shown.number, status(shown.status), shown.started_at, format_duration(shown.worked), reason


def _summary(shown: Run) -> str | None:
    """Unless it succeeded, not its last line, such as "Done.", which would pass for its result."""
    last_line = one_line(program_output(shown.output).rpartition("\n")[2], 200)
    said_elsewhere = shown.output.strip(), shown.reason, shown.status != "verified" and last_line
    return None if shown.summary in said_elsewhere else shown.summary


def _run_row(shown: Run) -> tuple[object, ...]:
    reason = shown.reason and one_line(shown.reason, 80)
    start = shown.started_by, one_line(" ".join(_values(shown)), 80)
    return shown.id, shown.job, status(shown.status), shown.attempts, shown.started_at, reason, *start


def _values(shown: Run) -> list[str]:
    return [f"{name}={_quoted(value)}" for name, value in shown.params.items()]


def _quoted(value: object) -> str:
    """Unless it is a plain word, so that one value cannot pass for two."""
    is_plain = isinstance(value, str) and re.fullmatch(r"[\w.:/@+-]+", value)
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def _step_name(shown: Step) -> str:
    return f"{shown.name} (in {shown.ran_in})" if shown.ran_in else shown.name


def _ending(shown: Step) -> int | str:
    if shown.exit_status is None:
        return "running" if shown.running else "cut off"
    if shown.call is None:  # 0.1.0 did not record how a call ended, and gave an error the status 256.
        return shown.exit_status if shown.exit_status < 256 else "failed or never ran"
    if (exit_status := shown.call.exit_status) is None:
        return _ENDINGS[shown.call.ending]
    return exit_status if exit_status >= 0 else f"killed by signal {-exit_status}"


def _usage(used: Usage) -> str | None:
    tokens = f"{used.input_tokens:,} tokens in, {used.output_tokens:,} out"
    return f"{plural(used.requests, 'request')}, {tokens}" if used.requests else None
