"""`sayso channels`."""

import asyncio
from datetime import datetime
from typing import Annotated

import typer

from gateway.channels import channel_tests
from gateway.model.asks import Delivery
from gateway.model.people import OPERATOR, Actor
from gateway.util.clock import earliest
from operator_api.app import App
from operator_api.cli.common import output
from operator_api.cli.common.local import decider, open_app, seconds
from operator_api.cli.common.options import As, Json, To, commands
from operator_api.runtime import channel_reports, leadership
from operator_api.runtime.channel_reports import ChannelReport

cli = commands()

_STATES = {"working": "ok", "failing": "failing", "untried": "not tried yet"}


@cli.callback(no_args_is_help=True)
def channels() -> None:
    """See how the channels are doing, and try them."""


@cli.command("list")
def list_channels(ctx: typer.Context, json: Json = False) -> None:
    """How each channel and each of its destinations did when last tried."""
    app = open_app(ctx, create=False)
    found = app.store.read_now(channel_reports.of_all, app.config, served=leadership.is_served(app))
    if json:
        output.print_json(found)
        return
    columns = ("Channel", "State", "Since", "Queued")
    output.print_table(columns, map(_row, found), "The config sets up no channel.")
    destinations = [
        (channel.name, each.name, _STATES[each.status], each.since, each.problem)
        for channel in found
        for each in channel.destinations
    ]
    output.print_section("Destinations", ("Channel", "To", "State", "Since", "Why"), destinations)
    for channel in found:
        if channel.needs_restart:
            output.say(f"\n[{channel.name}] has changed since the daemon started; restart it to use that.")


@cli.command("test")
def test_channels(
    ctx: typer.Context,
    channel: Annotated[str | None, typer.Argument(help="Default: every channel.")] = None,
    to: To = None,
    timeout: Annotated[str, typer.Option(help="How long to wait for the providers.")] = "30s",
    person: As = None,
    json: Json = False,
) -> None:
    """Send a test message by the path that asks take, and show what each provider said."""
    time_limit = seconds("--timeout", timeout)
    app = open_app(ctx)
    actor = OPERATOR if person is None else decider(app, person)
    results = asyncio.run(_try(app, actor, channel, to, time_limit))
    if json:
        output.print_json(results)
    else:
        rows = [
            (each.channel, each.address, each.person, output.status(each.status), each.error)
            for each in results
        ]
        output.print_table(("Channel", "Address", "Person", "Result", "Error"), rows)
    raise typer.Exit(0 if all(each.status == "sent" for each in results) else 1)


async def _try(
    app: App, actor: Actor, channel: str | None, person: str | None, time_limit: float
) -> list[Delivery]:
    from operator_api.service import embedded_channels, logs  # `channels list` has no use for a server

    logs.start_logging(app.config.secrets, quiet=True)
    names = channel_tests.channels_to_try(app.config, channel, person)
    await embedded_channels.require_current(app, names)
    async with embedded_channels.channels_running(app):
        tried = await asyncio.gather(
            *(
                channel_tests.carry_out(app.store, app.config, actor, name, person, time_limit)
                for name in names
            )
        )
    return [delivery for deliveries in tried for delivery in deliveries]


def _row(channel: ChannelReport) -> tuple[object, ...]:
    held = f" (and {channel.held} held for quiet hours)" if channel.held else ""
    return channel.name, *_state(channel), f"{channel.queued}{held}"


def _state(channel: ChannelReport) -> tuple[str, datetime | None]:
    if channel.failing and not channel.problem:
        began = earliest(*(each.since for each in channel.failing))
        return f"failing for {len(channel.failing)} of {len(channel.destinations)}", began
    is_tried = channel.since or channel.status == "working"
    return channel.problem or ("ok" if is_tried else "not tried yet"), channel.since
