"""`sayso pair`."""

import asyncio
import io
import sys
from contextlib import suppress
from typing import Annotated

import segno
import typer

from connectors.telegram import pairing
from connectors.telegram.pairing import CHANNEL, Invitation
from gateway.delivery import health
from gateway.delivery.inbox import Inbox
from gateway.durations import format_duration
from gateway.errors import ConfigError, Invalid, SaysoError
from gateway.fields import Input, Name, pick, validated
from gateway.store.changes import wait_for
from operator_api.app import App, read_config
from operator_api.cli import output
from operator_api.cli.local import open_app, refuse_inside_a_run, seconds, warn_without_daemon
from operator_api.cli.options import Json, commands
from operator_api.service import roles

cli = commands()

_LONGEST = 7 * 86400
_LOOK_AROUND_SECONDS = 0.5
# The library draws the light parts, so these colours make a code that scans under any theme.
_WHITE_ON_BLACK = "\x1b[97;40m{}\x1b[0m"


class _Invitee(Input):
    person: Name


@cli.callback(no_args_is_help=True)
def pair() -> None:
    """Connect a person's account, with no id to look up."""


@cli.command()
def telegram(
    ctx: typer.Context,
    person: Annotated[str, typer.Argument(help="Added to the config if they are new.")],
    expires: Annotated[str, typer.Option(help="How long the link works.")] = "10m",
    wait: Annotated[bool, typer.Option(help="With --no-wait, the daemon sees to the link.")] = True,
    json: Json = False,
) -> None:
    """Show a link and a QR code. Whoever opens it and presses Start becomes this person."""
    refuse_inside_a_run()
    person = validated(_Invitee, {"person": person}).person
    if (lifetime := seconds("--expires", expires)) > _LONGEST:
        raise Invalid("--expires can be at most 7d, since whoever has the link can become an approver")
    app = open_app(ctx)
    if CHANNEL not in app.config.channels:
        raise ConfigError(
            "Telegram is not set up; get a token from @BotFather, then run `sayso init` "
            'or add a [telegram] table with token = "..." to the config'
        )
    person = pick(person, app.config.directory.people) or person
    asyncio.run(_pair(app, person, lifetime, wait=wait, json=json))


async def _pair(app: App, person: str, lifetime: float, *, wait: bool, json: bool) -> None:
    from operator_api.service import daemon, logs, stopgap  # `sayso --help` has no use for a server

    logs.start_logging(app.config.secrets, quiet=True)
    await stopgap.require_current(app, [CHANNEL])
    bot = await _bot_name(app)
    stop = daemon.stop_on_signals()
    code, invitation = await app.store.write(pairing.invite, person, lifetime)
    link = pairing.link(bot, code)
    if json:
        output.print_json({"person": person, "url": link, "expires_at": invitation.expires_at})
    else:
        _show(app, person, link, lifetime)
    if not wait:
        warn_without_daemon(app)
        return
    await _warn_if_deaf(app)
    output.note("Waiting for Start to be pressed. Ctrl-C withdraws the link.")
    async with stopgap.channels_running(app):
        settled = await _until_settled(app, invitation.key, stop)
    if settled.refusal or not settled.claim:
        raise SaysoError(f"{person} was not paired: {settled.refusal}")
    tell = output.note if json else output.say
    tell(f"Paired {person} with {settled.display_name} (Telegram id {settled.claim.account}).")
    tell(_standing(app, person))


async def _bot_name(app: App) -> str:
    from connectors.telegram.connector import TelegramConnector

    inbox = Inbox(CHANNEL, app.store, app.asks, app.config, "")
    connector = TelegramConnector(app.config.channels[CHANNEL], inbox)
    try:
        return await connector.username()
    except SaysoError as error:
        raise SaysoError(app.config.secrets.redact(str(error))) from None
    finally:
        await connector.close()


def _show(app: App, person: str, link: str, lifetime: float) -> None:
    drawing = io.StringIO()
    segno.make_qr(link).terminal(drawing, border=2, compact=True)
    style = _WHITE_ON_BLACK if sys.stdout.isatty() else "{}"
    with suppress(UnicodeEncodeError):  # A terminal that knows only ASCII gets the link alone.
        drawing.getvalue().encode(sys.stdout.encoding)
        print(*map(style.format, drawing.getvalue().splitlines()), sep="\n")
    output.say(f"\n{link}\n\nScan the code or open the link, and press Start.")
    output.say(f"It works once, within {format_duration(lifetime)}. Whoever uses it becomes {person}.")
    if account := app.config.directory.people.get(person, {}).get(CHANNEL):
        output.say(f"That replaces their present account, {account}.")


async def _warn_if_deaf(app: App) -> None:
    (channel,) = await app.store.read(health.overview, [CHANNEL])
    if channel.problem and roles.is_served(app):
        output.note(f"The daemon cannot hear Telegram just now: {channel.problem}")


async def _until_settled(app: App, key: str, stop: asyncio.Event) -> Invitation:
    while True:
        changed = app.store.changes.next()
        invitation = await app.store.read(pairing.find, key)
        if invitation is None:
            raise SaysoError("a newer link for this person has replaced this one")
        if invitation.settled:
            return invitation
        expired = invitation.expires_at <= app.store.clock()
        if (stop.is_set() or expired) and not invitation.claim:  # Once pressed, it is seen through.
            await app.store.write(pairing.withdraw, key)
            raise SaysoError(
                f"the link {'has expired' if expired else 'is withdrawn'}; run this again for a new one"
            )
        await wait_for(changed, _LOOK_AROUND_SECONDS)


def _standing(app: App, person: str) -> str:
    directory = read_config(app.config.path).directory
    if policies := [name for name, policy in directory.written.items() if person in policy.approvers()]:
        return f"They can decide asks under these policies: {', '.join(policies)}."
    return "They are no approver yet; add them to `approvers` under [policies.NAME]."
