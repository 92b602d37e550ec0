"""`sayso prune`."""

import asyncio
from typing import Annotated

import typer

from gateway.util.durations import format_duration
from operator_api.cli.common import output
from operator_api.cli.common.options import Json, commands
from operator_api.cli.common.target import Local, Remote, errors_as_raised, open_target
from operator_api.runtime import pruning
from operator_api.runtime.pruning import Pruned, PruneRequest

cli = commands()

_REMEDY = 'To change that, add [retention] with such as: runs = "90d"'


@cli.command()
def prune(
    ctx: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what would go.")] = False,
    json: Json = False,
) -> None:
    """Remove what is too old to be kept.

    The config's retention says how old that is. The daemon may be running.
    """
    target, request = open_target(ctx, decides=not dry_run), PruneRequest(dry_run=dry_run)
    if isinstance(target, Remote):
        with errors_as_raised():  # A first pruning can take long.
            reply = target.client.call("POST", "/v1/prune", request.model_dump(), timeout=None)
        result = Pruned.model_validate(reply)
    else:
        assert isinstance(target, Local)
        result = asyncio.run(pruning.on_request(target.app, target.actor, request))
    output.report(result, _in_words(result), json)


def _in_words(result: Pruned) -> str:
    if not result.keep_runs:
        return _by_age(result) or f"Everything is kept for good. {_REMEDY}"
    by_number = f"With keep_runs = {result.keep_runs}, a job's older runs go whenever one of its runs ends."
    return f"{by_number}\n{_by_age(result) or f'Nothing is removed for its age. {_REMEDY}'}"


def _by_age(result: Pruned) -> str | None:
    if not result.retention:
        return None
    kept = ", ".join(f"{kind} for {format_duration(seconds)}" for kind, seconds in result.retention.items())
    return (
        f"{'Would remove' if result.dry_run else 'Removed'} {result.in_words() or 'nothing'}. Kept: {kept}."
    )
