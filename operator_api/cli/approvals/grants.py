"""`sayso grants`."""

from typing import Annotated

import typer

from gateway.asks.grants import Grant, GrantQuery
from gateway.util.text import listed, one_line
from operator_api.cli.common import operations, output
from operator_api.cli.common.options import As, Json, commands
from operator_api.cli.common.target import open_target

cli = commands("See and revoke what has been allowed for a run or a job.")


@cli.command("list")
def list_grants(
    ctx: typer.Context,
    all: Annotated[bool, typer.Option("--all", help="Also those that have expired or ended.")] = False,
    json: Json = False,
) -> None:
    """List standing grants, newest first."""
    found = open_target(ctx).collect(operations.list_grants, GrantQuery(all=all))
    if json:
        output.print_json(found)
    else:
        output.print_table(
            ("ID", "For", "Allows", "Given by", "Uses", "Until"), map(_row, found), "No grants."
        )


@cli.command()
def revoke(
    ctx: typer.Context,
    grant_id: Annotated[str, typer.Argument(metavar="ID")],
    person: As = None,
    json: Json = False,
) -> None:
    """End a grant, so that people are asked again."""
    grant = open_target(ctx, person or None).call(operations.revoke_grant, grant_id)
    output.report(grant, f"Revoked {grant.id}.", json)


def _row(grant: Grant) -> tuple[object, ...]:
    allows = one_line(grant.body, 80) if grant.scope == "job" else grant.covers
    holder = grant.source if grant.scope == "job" else grant.run_id
    return grant.id, holder, allows, listed(grant.givers), grant.uses, _until(grant)


def _until(grant: Grant) -> object:
    if grant.reason:
        return f"not in force: {grant.reason}"
    return f"{grant.ends_with_run} ends" if grant.ends_with_run else grant.expires_at
