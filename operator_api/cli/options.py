"""What the commands have in common."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
As = Annotated[str | None, typer.Option("--as", help="Act as this person, not as the operator.")]
JobName = Annotated[str, typer.Argument(metavar="NAME", help="The job's name.")]
Zone = Annotated[str | None, typer.Option(help="For example Europe/Berlin. Default: the config's.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="Show at most this many.")]


def commands(help: str | None = None) -> typer.Typer:
    return typer.Typer(help=help, add_completion=False, no_args_is_help=help is not None)
