"""`sayso inbox`."""

from operator_api.cli.options import commands

cli = commands()


@cli.callback()
def inbox() -> None:
    """`sayso inbox`."""
