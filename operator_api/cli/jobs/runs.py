"""`sayso runs`."""

import os
import time
from typing import Annotated
from urllib.parse import quote

import typer
from pydantic_core import from_json

from gateway.util.errors import Invalid
from gateway.util.fields import validated
from operator_api.cli.common import operations, output
from operator_api.cli.common.display.runs import print_run, print_runs, standing
from operator_api.cli.common.display.transcripts import LogPrinter
from operator_api.cli.common.following import asks_of, log_after
from operator_api.cli.common.options import As, Json, Limit, commands, server_of
from operator_api.cli.common.target import Local, open_target
from operator_api.cli.jobs.foreground import stay_with
from operator_api.client.api import Client
from operator_api.runtime import leadership
from scheduler.state.logs import Headings
from scheduler.state.models import RetryRequest, RunQuery, RunUpdate

cli = commands("Inspect, retry, update and cancel runs.")

RunId = Annotated[str, typer.Argument(metavar="ID", help="The run's id.")]


@cli.command("list")
def list_runs(
    ctx: typer.Context,
    job: Annotated[str | None, typer.Option(help="Only this job's runs.")] = None,
    status: Annotated[str | None, typer.Option(help="Only runs with this status.")] = None,
    since: Annotated[
        str | None, typer.Option(help="Only runs opened or ended since then: 12h, yesterday, 2027-01-05.")
    ] = None,
    before: Annotated[str | None, typer.Option(help="Only runs older than the one with this id.")] = None,
    limit: Limit = 100,
    json: Json = False,
) -> None:
    """List runs, newest first."""
    query = validated(RunQuery, {"job": job, "status": status, "since": since, "before": before})
    runs = open_target(ctx).collect(operations.list_runs, query, limit)
    if json:
        output.print_json(runs)
    else:
        print_runs(runs)
    if runs:
        runs.note_if_cut(f"For older runs, add: --before {runs[-1].id}")


@cli.command()
def show(ctx: typer.Context, run_id: RunId, json: Json = False) -> None:
    """A run with its attempts, steps and asks."""
    target = open_target(ctx)
    run = target.call(operations.get_run, run_id)
    if json:
        output.print_json(run)
    else:
        print_run(run, asks_of(target, run.id))


@cli.command()
def retry(
    ctx: typer.Context,
    run_id: RunId,
    from_start: Annotated[bool, typer.Option("--from-start", help="Run every step again.")] = False,
    wait: Annotated[
        bool | None,
        typer.Option("--wait/--detach", help="Stay until it ends. By default, only if no daemon is running."),
    ] = None,
    person: As = None,
    json: Json = False,
) -> None:
    """Start a new run from the step at which this one failed. This approves nothing."""
    target = open_target(ctx, person, decides=True)
    run = target.call(operations.retry_run, run_id, RetryRequest(from_start=from_start))
    if wait or (wait is None and isinstance(target, Local) and not leadership.is_served(target.app)):
        stay_with(target, run, json=json)
    else:
        output.report(run, f"{run.id} retries {run.retry_of}, and is {standing(run)}.", json)
        target.warn_without_daemon()


@cli.command()
def cancel(ctx: typer.Context, run_id: RunId, person: As = None, json: Json = False) -> None:
    """End a run and its processes, and withdraw its asks."""
    target = open_target(ctx, person)
    run = target.call(operations.cancel_run, run_id)
    target.end_leftovers(run.id)
    output.report(run, f"Cancelled {run.id}.", json)


@cli.command()
def logs(
    ctx: typer.Context,
    run_id: RunId,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the run ends.")] = False,
    json: Json = False,
) -> None:
    """What a run has printed, said and done, in all its attempts."""
    target, printer = open_target(ctx), LogPrinter(one_stream=True)
    kept, last_seen, headings = [], 0, Headings()
    while True:
        entries, may_grow = log_after(target, run_id, last_seen)
        for entry in entries:
            last_seen = entry.seq
            if json:
                kept.append(entry)
            elif entry.text:
                print(headings.before(entry), end="")
                printer.show(entry)
        if not (follow and may_grow):
            break
        time.sleep(0.2 if isinstance(target, Local) else 1)
    if json:
        output.print_json(kept)


@cli.command()
def update(
    ctx: typer.Context,
    run_id: Annotated[
        str, typer.Argument(metavar="ID", envvar="SAYSO_RUN_ID", help="Inside a run, its own.")
    ],
    note: Annotated[str | None, typer.Option(help="A line of progress.")] = None,
    phase: Annotated[str | None, typer.Option(help="What the run is at.")] = None,
    summary: Annotated[str | None, typer.Option(help="The result, in short.")] = None,
    data: Annotated[str, typer.Option(help="A JSON object, merged into the run's result data.")] = "{}",
    hold: Annotated[bool, typer.Option("--hold", help="Stay open under --phase when the work ends.")] = False,
    finish: Annotated[
        str | None, typer.Option(help="verified or failed: ends a run that is held open.")
    ] = None,
    person: As = None,
    json: Json = False,
) -> None:
    """Record a run's progress and results."""
    try:
        parsed = from_json(data, allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"--data is not JSON ({error}); write for example '{{\"rows\": 3}}'") from None
    fields = {
        "note": note,
        "phase": phase,
        "summary": summary,
        "data": parsed,
        "hold": hold,
        "finish": finish,
    }
    change = validated(RunUpdate, fields)
    run: object
    # A run cannot read the config, since it lacks the config's variables.
    if "SAYSO_RUN_ID" in os.environ and person is None:
        run = Client(server_of(ctx)).call(
            "PATCH", f"/v1/runs/{quote(run_id, safe='')}", change.model_dump(exclude_defaults=True)
        )
    else:
        run = open_target(ctx, person).call(operations.update_run, run_id, change)
    if json:
        output.print_json(run)
