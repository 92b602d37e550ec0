"""`sayso channels`."""

import typer

from gateway.delivery import health
from gateway.delivery.health import ChannelHealth
from operator_api.cli import output
from operator_api.cli.local import open_app
from operator_api.cli.options import Json, commands

cli = commands()


@cli.callback(no_args_is_help=True)
def channels() -> None:
    """See how the channels are doing."""


@cli.command("list")
def list_channels(ctx: typer.Context, json: Json = False) -> None:
    """Each channel's state when it was last tried, and its latest delivery."""
    app = open_app(ctx)
    found = app.store.read_now(health.overview, app.config.channels)
    if json:
        output.print_json(found)
    else:
        columns = ("Channel", "Receiving", "Since", "Queued", "Latest delivery")
        output.print_table(columns, map(_row, found), "The config sets up no channel.")


def _row(channel: ChannelHealth) -> tuple[object, ...]:
    last = channel.last_delivery
    delivery = last and f"{last.status} to {last.address}" + (f": {last.error}" if last.error else "")
    state = channel.problem or ("ok" if channel.since else "not tried yet")
    return channel.name, state, channel.since, channel.queued, delivery
