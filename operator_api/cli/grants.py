"""`sayso grants`."""

from operator_api.cli.options import commands

cli = commands()


@cli.callback()
def grants() -> None:
    """`sayso grants`."""
