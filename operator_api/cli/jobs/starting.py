"""`sayso jobs run`."""

from typing import Annotated
from urllib.parse import quote

import typer

from gateway.util.errors import Invalid
from gateway.util.fields import validated
from operator_api.cli.common import operations, output
from operator_api.cli.common.display.runs import standing
from operator_api.cli.common.options import As, JobName, Json
from operator_api.cli.common.target import open_target
from operator_api.cli.jobs.foreground import stay_with
from scheduler.state.models import RunRequest

_LONGEST_KEY = 255


def run(
    ctx: typer.Context,
    name: JobName,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A value for one of the job's parameters.")
    ] = None,
    key: Annotated[
        str | None, typer.Option(help="Names this start, so that repeating it gives the same run.")
    ] = None,
    no_retry: Annotated[bool, typer.Option("--no-retry", help="Make one attempt only.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Stream the work as it happens.")] = False,
    detach: Annotated[
        bool, typer.Option("--detach", help="Queue the run for the daemon, and return.")
    ] = False,
    person: As = None,
    json: Json = False,
) -> None:
    """Run a job now, and stay until it ends. This counts as your approval, unless your token is a trigger."""
    request = validated(
        RunRequest, {"retry": not no_retry, "verbose": verbose, "params": _values(param or [])}
    )
    target = open_target(ctx, person, decides=True)
    started = target.call(operations.run_job, name, request, _key(key))
    for effect in started.effects:
        output.note(f"warning: {effect.text}" if effect.is_warning else effect.text)
        if effect.kind == "uses_only_run":
            output.note("To plan another, use `sayso jobs update --at` and `sayso jobs enable`.")
    if detach:
        output.report(started, f"{started.id} is {standing(started)}.", json)
        target.warn_without_daemon()
    else:
        stay_with(target, started, verbose=verbose, json=json)


def _key(typed: str | None) -> str | None:
    """Quoted, so that it fits in a header."""
    if typed is None:
        return None
    if not (key := quote(typed.strip(), safe="/:")):
        raise Invalid("--key is empty, so a repeat would start another run; check the variable that holds it")
    if len(key) > _LONGEST_KEY:
        raise Invalid(f"--key is over {_LONGEST_KEY} characters; shorten it")
    return key


def _values(pairs: list[str]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise Invalid(f"--param {pair!r} needs the form NAME=VALUE, as in version=1.4.2")
        if name in values:
            raise Invalid(f"--param {name} is given twice; give each once")
        values[name] = value
    return values
