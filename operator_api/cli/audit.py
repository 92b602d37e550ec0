"""`sayso audit`."""

from operator_api.cli.options import commands

cli = commands()


@cli.callback()
def audit() -> None:
    """`sayso audit`."""
