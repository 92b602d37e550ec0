"""`sayso serve`."""

import asyncio
from typing import Annotated, Literal

import typer

from operator_api.cli.local import open_app
from operator_api.cli.options import commands

cli = commands()


@cli.command()
def serve(
    ctx: typer.Context,
    tick: Annotated[
        float, typer.Option(min=0.05, max=3600, help="Look at the clock at least this often (s).")
    ] = 15,
    quiet: Annotated[bool, typer.Option("--quiet", help="Log only warnings and errors.")] = False,
    log_format: Annotated[
        Literal["text", "json"],
        typer.Option(help="json: one object a line, with each event's ids as fields."),
    ] = "text",
) -> None:
    """Run the API, the scheduler and the channels until stopped."""
    from operator_api.service import daemon, logs  # `sayso jobs` imports this module, and should stay quick

    app = open_app(ctx)
    logs.start_logging(app.config.secrets, quiet=quiet, as_json=log_format == "json")
    asyncio.run(daemon.serve(app, tick))
