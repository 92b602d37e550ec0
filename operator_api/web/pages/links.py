"""The page to which a person's message links. It gives that one ask, and no session."""

from dataclasses import replace

from aiohttp import web

from gateway.delivery import links
from gateway.model.asks import Ask
from gateway.model.people import Actor
from gateway.store import Tx
from gateway.util.errors import NotFound
from operator_api.web import deciding, files
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit, redirect

routes = Routes()


@routes.page("/a/{secret}", public=True)
def linked_ask(tx: Tx, visit: Visit, kept_after: str | None = None) -> web.Response:
    ask, actor = _held(tx, visit)
    live, previews = visit.url(visit["secret"], root="a"), files.previews(tx, ask)
    return render(
        tx, visit, "ask.html", ask=ask, actor=actor, live=live, previews=previews, kept_after=kept_after
    )


@routes.file("/a/{secret}/files/{file}", public=True)
def download(tx: Tx, visit: Visit) -> web.Response:
    ask, _ = _held(tx, visit)
    return files.download(visit.app.store, ask, visit["file"])


@routes.file("/a/{secret}/images/{file}", public=True)
def image(tx: Tx, visit: Visit) -> web.Response:
    ask, _ = _held(tx, visit)
    return files.image(tx, visit.app.store, ask, visit["file"])


@routes.action("/a/{secret}", linked_ask, public=True)
def decide(tx: Tx, visit: Visit) -> web.Response:
    latest, actor = _held(tx, visit)
    # A yes is for what was shown. If someone has edited the ask since, this meets the closed one and fails.
    shown = latest
    while shown.id != visit.form.get("ask") and shown.replaces:
        shown = visit.app.asks.get(tx, shown.replaces)
    done = deciding.carry_out(tx, visit.app.asks, shown.id, actor, visit.form)
    if done.unsent:
        return linked_ask(tx, replace(visit, form=done.unsent), kept_after=done.key)
    return redirect(visit.url(visit["secret"], root="a", done=done.key, **deciding.sent_from(visit.form)))


def _held(tx: Tx, visit: Visit) -> tuple[Ask, Actor]:
    """After an edit, the link leads on to the ask that took its place."""
    held = links.holder(tx, visit.app.config.directory, visit["secret"])
    if held is None:
        raise NotFound(
            "this link is not whole, or no longer valid; "
            "answer in the message that it came with, or sign in to the inbox"
        )
    ask_id, actor = held
    return visit.app.asks.latest(tx, ask_id), actor
