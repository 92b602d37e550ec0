"""`sayso inbox`."""

import sys
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import urlsplit

import typer

from gateway.access import audit, tokens
from gateway.config import Config
from gateway.delivery import links
from gateway.model.people import OPERATOR
from gateway.store import Tx
from gateway.util.durations import format_duration
from gateway.util.text import plural
from operator_api.app import App
from operator_api.cli.common import output
from operator_api.cli.common.local import open_app, refuse_inside_a_run, warn_without_daemon
from operator_api.cli.common.options import Json, commands
from operator_api.web import addresses, sign_ins

cli = commands()

_REMEDIES = {
    "telegram": "end its session in Telegram, under Settings > Devices",
    "slack": "sign out all other sessions in Slack's account settings",
    "email": "change the mailbox's password, and sign its devices out (without `trust_authentication` "
    "under [email], a forged reply to a mail on the phone still counts while that ask is open)",
}


@cli.command()
def inbox(
    ctx: typer.Context,
    person: Annotated[
        str | None, typer.Argument(help="Whom to sign in. Needed if the config names several people.")
    ] = None,
    local: Annotated[
        bool, typer.Option("--local", help="Use this machine's address, not public_url.")
    ] = False,
    qr: Annotated[bool, typer.Option("--qr", help="Also show the link as a QR code, for a phone.")] = False,
    sign_out: Annotated[
        bool, typer.Option("--sign-out", help="For a lost phone: end the person's sessions and links.")
    ] = False,
    json: Json = False,
) -> None:
    """Print a one-use link that signs a person in to the web inbox."""
    refuse_inside_a_run()
    app = open_app(ctx)
    person = sign_ins.person_meant(app.config.directory, person)
    name = person or "the operator"
    if sign_out:
        _sign_out(app, person, json)
        return
    address = addresses.inbox_url(app.config, local=local)
    link = app.store.write_now(sign_ins.new_link, person)
    url = addresses.sign_in_url(address, link.secret)
    if json:
        output.print_json({"url": url, "person": person, "expires_at": link.expires_at})
    else:
        output.say(url)
        output.note(f"This link signs in {name}, once, within {format_duration(sign_ins.LINK_SECONDS)}.")
    if qr:
        import segno

        segno.make(url).terminal(sys.stderr, compact=True)
        if addresses.is_loopback(address):
            output.note(_only_here(app.config, address))
    warn_without_daemon(app)


def _sign_out(app: App, person: str | None, json: bool) -> None:
    browsers, personal = app.store.write_now(_end_sessions_and_links, person)
    left = list(_beyond_reach(app, person)) if person else []
    lines = [
        f"Signed {person or 'the operator'} out of {plural(browsers, 'browser')}, "
        f"and ended {plural(personal, 'personal link')} and any unused sign-in link."
    ]
    if left:
        lines += ["", f"A lost phone may still act as {person}:", *(f"- {each}" for each in left), ""]
    again = f"sayso inbox {person}" if person else "sayso inbox"
    lines.append(f"Open asks stay open. To decide them in the inbox, get a new link with `{again}`.")
    result = {"person": person, "signed_out": browsers, "links_ended": personal, "not_ended": left}
    output.report(result, "\n".join(lines), json)


def _end_sessions_and_links(tx: Tx, person: str | None) -> tuple[int, int]:
    if ended := links.end_all(tx, person) if person else 0:
        audit.record(tx, OPERATOR, "inbox.links_ended", f"person {person}", plural(ended, "personal link"))
    return sign_ins.end_all(tx, person), ended


def _beyond_reach(app: App, person: str) -> Iterator[str]:
    """What signing out cannot end, each with its remedy."""
    channels = [
        each.channel
        for each in app.config.directory.destinations_of(person)
        if each.channel in app.config.channels
    ]
    for channel in channels:
        remedy = _REMEDIES.get(channel, "sign the phone out of that account")
        yield (
            f"On {channel}, it can answer and gets new links: {remedy}. "
            f"To shut it out at once, take `{channel}` out of [people.{person}]."
        )
    for token in app.store.read_now(tokens.list_all):
        if token.person == person:
            yield f"If it holds the API token {token.name}, run `sayso tokens revoke {token.name}`."


def _only_here(config: Config, address: str) -> str:
    why = f"A phone cannot open this link: to a phone, {urlsplit(address).hostname} is the phone itself."
    public_url = config.server.public_url
    if public_url and not addresses.is_loopback(public_url):
        return f"{why} Leave out --local."
    host, _, port = config.server.listen.rpartition(":")
    if host.strip("[]") in ("0.0.0.0", "::"):
        through = f"such as http://NAME-OF-THIS-MACHINE:{port} on a network that you trust"
    else:
        through = f"through a proxy with HTTPS, or a tunnel, in front of {config.server.listen}"
    remedy = f"Under [server], set `public_url` to an address that the phone reaches, {through}."
    return f"{why}\n{remedy} Then restart Sayso."
