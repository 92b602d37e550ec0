"""The asks that wait, and one ask."""

from dataclasses import replace

from aiohttp import web

from gateway.model.asks import Ask
from gateway.store import Tx
from operator_api.web import deciding, files, open_asks
from operator_api.web.open_asks import WaitingQuery
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit, redirect

routes = Routes()


@routes.page("/inbox")
def waiting(tx: Tx, visit: Visit) -> web.Response:
    query = visit.query(WaitingQuery)
    since, mine = min(query.since or tx.now, tx.now), "1" if query.mine else None
    shown = open_asks.page(tx, visit.app, visit.actor, query, query.since and since)
    limit = query.limit if "limit" in query.model_fields_set else None
    return render(
        tx,
        visit,
        "waiting.html",
        shown=shown,
        query=query,
        first=visit.url(mine=mine, limit=limit),
        more=shown.next_cursor and visit.url(mine=mine, limit=limit, cursor=shown.next_cursor),
        live=visit.url(mine=mine, limit=limit, cursor=query.cursor, since=since.isoformat()),
    )


@routes.page("/inbox/asks/{id}")
def one_ask(tx: Tx, visit: Visit, kept_after: str | None = None) -> web.Response:
    """After an edit, the ask that took its place. A form that was sent for the earlier one still fails."""
    ask = visit.app.asks.latest(tx, _named(tx, visit).id)
    live, previews = visit.url("asks", ask.id), files.previews(tx, ask)
    return render(
        tx, visit, "ask.html", ask=ask, actor=visit.actor, live=live, previews=previews, kept_after=kept_after
    )


@routes.file("/inbox/asks/{id}/files/{file}")
def download(tx: Tx, visit: Visit) -> web.Response:
    return files.download(visit.app.store, _named(tx, visit), visit["file"])


@routes.file("/inbox/asks/{id}/images/{file}")
def image(tx: Tx, visit: Visit) -> web.Response:
    return files.image(tx, visit.app.store, _named(tx, visit), visit["file"])


@routes.action("/inbox/asks/{id}", one_ask)
def decide(tx: Tx, visit: Visit) -> web.Response:
    done = deciding.carry_out(tx, visit.app.asks, visit["id"], visit.actor, visit.form)
    if done.unsent:
        return one_ask(tx, replace(visit, form=done.unsent), kept_after=done.key)
    if "listed" in visit.form and "stays" in visit.form:
        return redirect(visit.url(mine="1" if visit.form["listed"] == "mine" else None, done=done.key))
    return redirect(visit.url("asks", done.ask.id, done=done.key, **deciding.sent_from(visit.form)))


def _named(tx: Tx, visit: Visit) -> Ask:
    return visit.app.ask_access.get(tx, visit["id"], visit.actor)
