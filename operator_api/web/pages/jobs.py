"""The list of jobs, and one job."""

from math import ceil

from aiohttp import web
from pydantic import Field

from gateway.store import Tx
from gateway.util.fields import PageQuery
from operator_api.web import durations, listings, permissions
from operator_api.web.finding import Finder
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit
from scheduler.state import job_search, parameters, queries
from scheduler.state.job_search import JobQuery
from scheduler.state.models import RunQuery

routes = Routes()

_RESULTS_SHOWN = 10
_RUNS_SHOWN = 25


class _Query(JobQuery):
    limit: int = Field(50, ge=1, le=1000)
    page: int = Field(1, ge=1)


@routes.page("/inbox/jobs")
def all_jobs(tx: Tx, visit: Visit) -> web.Response:
    query, reader = visit.query(_Query), visit.reader(tx)
    finder, counts = Finder(visit, "jobs", query), job_search.counts(tx, query.search, reader)
    pages = max(1, ceil(counts[query.status] / query.limit))
    page = min(query.page, pages)  # A list can shrink while its last page is open.
    return render(
        tx,
        visit,
        "jobs.html",
        jobs=job_search.trouble_first(tx, query, reader, skip=(page - 1) * query.limit),
        counts=counts,
        page=page,
        pages=pages,
        finder=finder,
        live=finder.here,
    )


@routes.page("/inbox/jobs/{name}")
def one_job(tx: Tx, visit: Visit) -> web.Response:
    reader, cursor = visit.reader(tx), visit.query(PageQuery).cursor
    row = queries.job_row(tx, visit["name"], reader)
    job = queries.job_view(tx, row)
    page = queries.run_page(tx, RunQuery(job=job.name, cursor=cursor, limit=_RUNS_SHOWN))
    shown_elsewhere = dict.fromkeys(("command", "prompt", *permissions.FIELDS))
    return render(
        tx,
        visit,
        "job.html",
        job=job,
        current=job_search.current_run(tx, row),
        facts=job.labelled(**shown_elsewhere, owner=job.owner or job.created_by) | {"Jobs file": row.source},
        permissions=permissions.labelled(tx, visit.app.config, row),
        followers=permissions.followers(tx, row, reader),
        run_form=parameters.as_form(job.params) if job.params else None,
        results=listings.recent_results(tx, job.name, _RESULTS_SHOWN),
        runs=page.items,
        chart=durations.chart(page.items),
        more=page.next and visit.url("jobs", job.name, cursor=page.next),
        live=visit.url("jobs", job.name, cursor=cursor),
    )
