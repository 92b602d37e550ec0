"""One run."""

from aiohttp import web

from gateway.store import Tx
from operator_api.responses.downloads import download_text
from operator_api.web import timeline
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit, redirect
from scheduler.jobs.retries import later_success
from scheduler.state import logs, queries, sessions

routes = Routes()


@routes.page("/inbox/runs/{id}")
def one_run(tx: Tx, visit: Visit) -> web.Response:
    run = queries.get_run(tx, visit["id"], visit.reader(tx))
    asks = visit.app.asks.of_run(tx, run.id)
    later = queries.can_be_retried(run) and later_success(tx, queries.run_row(tx, run.id))
    return render(
        tx,
        visit,
        "run.html",
        run=run,
        can_be_retried=queries.can_be_retried(run) and not run.retried_as and not later,
        later_success=later,
        open_asks=[ask for ask in asks if ask.status == "pending"],
        moments=timeline.moments(run, sessions.entries_of_run(tx, run.id), asks),
        worked=sum(attempt.worked for attempt in run.history),
        waited=timeline.seconds_waited(asks, tx.now),
        live=visit.url("runs", run.id),
    )


@routes.file("/inbox/runs/{id}/logs.txt")
def download_logs(tx: Tx, visit: Visit) -> web.Response:
    run = queries.run_row(tx, visit["id"], visit.reader(tx))
    return download_text(logs.for_download(tx, run.id, visit.app.config.secrets), f"{run.id}.txt")


@routes.action("/inbox/runs/{id}/retry", one_run)
def retry(tx: Tx, visit: Visit) -> web.Response:
    return redirect(visit.url("runs", visit.app.jobs.retry(tx, visit["id"], visit.actor).id))


@routes.action("/inbox/runs/{id}/restart", one_run)
def retry_from_the_start(tx: Tx, visit: Visit) -> web.Response:
    run = visit.app.jobs.retry(tx, visit["id"], visit.actor, from_start=True)
    return redirect(visit.url("runs", run.id))


@routes.action("/inbox/runs/{id}/cancel", one_run)
def cancel(tx: Tx, visit: Visit) -> web.Response:
    run = visit.app.runs.cancel(tx, visit["id"], visit.actor)
    return redirect(visit.url("runs", run.id, done="cancelled"))
