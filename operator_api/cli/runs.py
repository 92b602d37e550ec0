"""`sayso runs`."""

from typing import Annotated

import typer

from gateway.fields import validated
from gateway.people import OPERATOR
from operator_api.cli import display, output
from operator_api.cli.local import collect, end_leftovers, open_app
from operator_api.cli.options import Json, Limit, commands
from scheduler import views
from scheduler.models import RunQuery

cli = commands("Inspect and cancel runs.")

RunId = Annotated[str, typer.Argument(metavar="ID", help="The run's id.")]


@cli.command("list")
def list_runs(
    ctx: typer.Context,
    job: Annotated[str | None, typer.Option(help="Only this job's runs.")] = None,
    status: Annotated[str | None, typer.Option(help="Only runs with this status.")] = None,
    limit: Limit = 100,
    json: Json = False,
) -> None:
    """List runs, newest first."""
    runs = collect(open_app(ctx), views.run_page, validated(RunQuery, {"job": job, "status": status}), limit)
    if json:
        output.print_json(runs)
    else:
        display.runs(runs)


@cli.command()
def show(ctx: typer.Context, run_id: RunId, json: Json = False) -> None:
    """A run with its attempts, steps and asks."""
    app = open_app(ctx)
    run = app.store.read_now(views.get_run, run_id)
    if json:
        output.print_json(run)
    else:
        display.run(run, app.store.read_now(app.asks.of_run, run.id))


@cli.command()
def cancel(ctx: typer.Context, run_id: RunId, json: Json = False) -> None:
    """End a run and its processes, and withdraw its asks."""
    app = open_app(ctx)
    run = app.store.write_now(app.runs.cancel, run_id, OPERATOR)
    end_leftovers(app, run.id)
    if json:
        output.print_json(run)
    else:
        output.say(f"Cancelled {run.id}.")
