"""The list of jobs, and one job."""

from aiohttp import web

from gateway.store import Tx
from gateway.util.fields import PageQuery
from operator_api.web import listings
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit
from scheduler.state import parameters, queries
from scheduler.state.models import RunQuery

routes = Routes()

_RESULTS_SHOWN = 14
_RUNS_SHOWN = 25


@routes.page("/inbox/jobs")
def all_jobs(tx: Tx, visit: Visit) -> web.Response:
    query = visit.query(PageQuery)
    page = queries.job_page(tx, query, visit.reader(tx))
    return render(
        tx,
        visit,
        "jobs.html",
        jobs=[(job, listings.recent_results(tx, job.name, _RESULTS_SHOWN)) for job in page.items],
        more=page.next and visit.url("jobs", cursor=page.next),
        live=visit.url("jobs", cursor=query.cursor),
    )


@routes.page("/inbox/jobs/{name}")
def one_job(tx: Tx, visit: Visit) -> web.Response:
    job, cursor = queries.get_job(tx, visit["name"], visit.reader(tx)), visit.query(PageQuery).cursor
    page = queries.run_page(tx, RunQuery(job=job.name, cursor=cursor, limit=_RUNS_SHOWN))
    return render(
        tx,
        visit,
        "job.html",
        job=job,
        run_form=parameters.as_form(job.params) if job.params else None,
        results=listings.recent_results(tx, job.name, _RESULTS_SHOWN),
        runs=page.items,
        more=page.next and visit.url("jobs", job.name, cursor=page.next),
        live=visit.url("jobs", job.name, cursor=cursor),
    )
