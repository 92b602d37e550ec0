"""Routes for runs."""

from aiohttp import web

from gateway.util.errors import NotAllowed
from gateway.util.fields import Page, PageQuery
from operator_api.http.callers import Call
from operator_api.http.routing import Routes
from operator_api.responses.downloads import TEXT, download_text
from operator_api.runtime import job_records
from scheduler.replay.lease import Lease
from scheduler.state import logs, queries
from scheduler.state.models import RetryRequest, Run, RunQuery, RunUpdate
from scheduler.state.sessions import Entry

routes = Routes()


@routes("GET", "/v1/runs", "admin", "read", "agent", "trigger")
async def list_runs(call: Call, query: RunQuery) -> Page[Run]:
    """List runs, newest first."""
    query = query.in_zone(call.app.config.scheduler.timezone, call.app.store.clock())
    return await call.app.store.read(queries.run_page, query, call.caller.reader)


@routes("GET", "/v1/runs/{id}", "admin", "read", "agent", "trigger")
async def get_run(call: Call, id: str) -> Run:
    """Show a run with its attempts and steps."""
    return await call.app.store.read(queries.get_run, id, call.caller.reader)


@routes("PATCH", "/v1/runs/{id}", "admin", "run")
async def update_run(call: Call, id: str, body: RunUpdate) -> Run:
    """Record progress and results, hold the run open, or end one that is held open."""
    if call.caller.lease:
        return await call.app.store.write(call.app.progress.report, own_lease(call, id), body)
    return await call.app.store.write(call.app.progress.update, id, body, call.caller.actor)


@routes("GET", "/v1/runs/{id}/logs", "admin", "read", "agent", "trigger")
async def get_logs(call: Call, id: str, query: PageQuery) -> Page[Entry]:
    """A run's log, oldest first. While the run is open there is always a next page to poll."""
    return await call.app.store.read(job_records.log_page, id, query, call.caller.reader)


@routes("GET", "/v1/runs/{id}/logs.txt", "admin", "read", "agent", "trigger", media_type=TEXT)
async def download_logs(call: Call, id: str) -> web.StreamResponse:
    """A run's log so far, as one text file."""
    run = await call.app.store.read(queries.run_row, id, call.caller.reader)
    text = await call.app.store.read(logs.for_download, run.id, call.app.config.secrets)
    return download_text(text, f"{run.id}.txt")


@routes("POST", "/v1/runs/{id}/cancel", "admin", "agent")
async def cancel_run(call: Call, id: str) -> Run:
    """End a run and its processes, and withdraw its asks."""
    return await call.app.store.write(call.app.runs.cancel, id, call.caller.actor)


@routes("POST", "/v1/runs/{id}/retry", "admin", status=202)
async def retry_run(call: Call, id: str, body: RetryRequest) -> Run:
    """Start a new run that goes on where this one failed. It approves nothing, and a run gets only one."""
    return await call.app.store.write(call.app.jobs.retry, id, call.caller.actor, body.from_start)


def own_lease(call: Call, run_id: str) -> Lease:
    if call.caller.lease is None or call.caller.lease.run_id != run_id:
        raise NotAllowed("a run's token reports only about that run")
    return call.caller.lease
