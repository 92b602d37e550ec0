"""One run."""

from functools import partial

from aiohttp import web
from sqlalchemy import select

from gateway.store import Tx
from operator_api.responses.downloads import download_text
from operator_api.web import call_moments, excerpts, timeline, tool_calls
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit, redirect
from scheduler.jobs.retries import later_success
from scheduler.replay import calls
from scheduler.state import logs, queries, sessions
from scheduler.state.queries import Reader
from scheduler.state.tables import jobs, runs

routes = Routes()


@routes.page("/inbox/runs/{id}")
def one_run(tx: Tx, visit: Visit) -> web.Response:
    reader, secrets = visit.reader(tx), visit.app.config.secrets
    row = queries.run_row(tx, visit["id"], reader)
    run, entries = queries.run_view(tx, row), sessions.entries_of_run(tx, row.id)
    asks = visit.app.asks.of_run(tx, run.id)
    later = queries.can_be_retried(run) and later_success(tx, row)
    retry = queries.get_run(tx, run.retried_as) if run.retried_as else None
    record = tool_calls.gather(entries, asks, calls.of_asks(tx, run.id))
    moments = timeline.moments(run, record.entries, record.asks, retry, call_moments.of(run, record))
    outputs = {moment.output[0].seq: moment.output for moment in timeline.with_output(moments)}
    shown = excerpts.of_each(list(outputs.values()), logs.gaps(entries), secrets)
    return render(
        tx,
        visit,
        "run.html",
        run=run,
        can_be_retried=queries.can_be_retried(run) and not run.retried_as and not later,
        later_success=later,
        open_asks=[ask for ask in asks if ask.status == "pending"],
        has_job=tx.has(jobs, seq=row.job_seq),
        can_open=partial(_can_open, tx, reader),
        # A line of output is no summary of a run that was stopped.
        summary=run.summary if run.status == "verified" else row.summary,
        ending=run.status == "failed" and excerpts.last_words(run, entries, secrets),
        has_log=bool(entries),
        moments=moments,
        outputs=dict(zip(outputs, shown, strict=True)),
        worked=sum(attempt.worked for attempt in run.history),
        waited=timeline.seconds_waited(asks, tx.now),
        live=visit.url("runs", run.id),
    )


def _can_open(tx: Tx, reader: Reader, run_id: str) -> bool:
    """It may have been pruned, or be of a job that is hidden from them."""
    return bool(tx.value(select(runs.c.id).where(runs.c.id == run_id, reader.runs)))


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
