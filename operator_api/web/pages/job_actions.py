"""Starting, pausing and resuming a job."""

from aiohttp import web

from gateway.store import Tx
from gateway.util.fields import validated
from operator_api.limits import double_taps
from operator_api.web import form_fields
from operator_api.web.pages.jobs import one_job
from operator_api.web.routing import Routes, Visit, redirect
from scheduler.jobs.starts import Start
from scheduler.state import parameters, queries
from scheduler.state.models import RunRequest

routes = Routes()


@routes.action("/inbox/jobs/{name}/run", one_job)
def run_now(tx: Tx, visit: Visit) -> web.Response:
    """Unlike `sayso jobs run`, this approves nothing: the button does not show what would run."""
    app, job = visit.app, visit.app.jobs.access.job(tx, visit.actor, "run", visit["name"])
    declared = queries.definition_of(job).params
    given = form_fields.of_form(parameters.as_form(declared), visit.form) if declared else {}
    start = Start.by(visit.actor, job, validated(RunRequest, {"params": given}), app.config)
    first = double_taps.first_tap(tx, job, visit.actor, start.values(app.config))
    if first and first.status != "cancelled" and (start.may_queue or first.finished_at):
        return redirect(visit.url("runs", first.id))
    return redirect(visit.url("runs", app.jobs.request_run(tx, job.name, visit.actor, start.request).id))


@routes.action("/inbox/jobs/{name}/pause", one_job)
def pause(tx: Tx, visit: Visit) -> web.Response:
    return _back(visit, visit.app.jobs.disable(tx, visit["name"], visit.actor).name, "paused")


@routes.action("/inbox/jobs/{name}/resume", one_job)
def resume(tx: Tx, visit: Visit) -> web.Response:
    return _back(visit, visit.app.jobs.enable(tx, visit["name"], visit.actor).name, "resumed")


def _back(visit: Visit, job: str, done: str) -> web.Response:
    return redirect(visit.url("jobs", *([] if "listed" in visit.form else [job]), done=done))
