"""The runs of all jobs, newest first."""

from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field
from sqlalchemy import ColumnElement, literal, select

from gateway.store import Tx
from gateway.store.searching import has_words
from gateway.util.fields import ANY_CASE, Name, PageQuery, Search
from gateway.util.ids import canonical
from operator_api.web.finding import Finder
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit
from scheduler.state import queries
from scheduler.state.queries import Reader
from scheduler.state.tables import jobs, runs

routes = Routes()

_STATUSES = {
    "failed": ("failed",),
    "waiting": ("waiting_approval", "waiting_answer"),
    "active": ("waiting_turn", "queued", "running", "backoff"),
    "verified": ("verified",),
    "stopped": ("skipped", "cancelled"),
}


class _Query(PageQuery):
    limit: int = Field(30, ge=1, le=100)
    search: Search = None
    job: Name | None = None
    status: Annotated[Literal["failed", "waiting", "active", "verified", "stopped"], ANY_CASE] | None = None


@routes.page("/inbox/runs")
def recent_runs(tx: Tx, visit: Visit) -> web.Response:
    query, reader = visit.query(_Query), visit.reader(tx)
    page = tx.page(
        runs, query, lambda run: queries.run_view(tx, run), reader.runs, *_filters(tx, query, reader)
    )
    finder = Finder(visit, "runs", query)
    return render(tx, visit, "recent_runs.html", page=page, finder=finder, live=finder.here)


def _filters(tx: Tx, query: _Query, reader: Reader) -> list[ColumnElement[bool]]:
    found: list[ColumnElement[bool]] = []
    if query.status:
        found.append(runs.c.status.in_(_STATUSES[query.status]))
    if query.job:
        found.append(queries.runs_named(tx, query.job))
    if query.search:
        # By way of the jobs, which are far fewer than their runs. A removed one is found by its whole name.
        names = select(jobs.c.canonical_name).where(
            reader.jobs, has_words(query.search, jobs.c.canonical_name)
        )
        found.append(runs.c.canonical_job.in_(names.union_all(select(literal(canonical(query.search))))))
    return found
