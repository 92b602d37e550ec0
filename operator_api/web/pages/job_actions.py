"""Starting, pausing and resuming a job. What would be lost or set off is shown first."""

from collections.abc import Sequence

from aiohttp import web

from gateway.access.roles import Action
from gateway.store import Row, Tx
from gateway.util.fields import validated
from operator_api.limits import double_taps
from operator_api.web import forecasts, form_fields, wording
from operator_api.web.pages.jobs import one_job
from operator_api.web.rendering import render
from operator_api.web.routing import Routes, Visit, redirect
from scheduler.jobs import consequences
from scheduler.jobs.effects import Effect
from scheduler.jobs.starts import Start
from scheduler.state import parameters, queries
from scheduler.state.models import RunRequest

routes = Routes()


@routes.page("/inbox/jobs/{name}/run")
def before_running(tx: Tx, visit: Visit) -> web.Response:
    return _second_step(tx, visit, "run")


@routes.page("/inbox/jobs/{name}/pause")
def before_pausing(tx: Tx, visit: Visit) -> web.Response:
    return _second_step(tx, visit, "pause")


@routes.page("/inbox/jobs/{name}/resume")
def before_resuming(tx: Tx, visit: Visit) -> web.Response:
    return _second_step(tx, visit, "resume")


@routes.action("/inbox/jobs/{name}/run", one_job)
def run_now(tx: Tx, visit: Visit) -> web.Response:
    """Unlike `sayso jobs run`, this approves nothing: the button does not show what would run."""
    app, job = visit.app, _job(tx, visit, "run")
    declared = queries.definition_of(job).params
    given = form_fields.of_form(parameters.as_form(declared), visit.form) if declared else {}
    start = Start.by(visit.actor, job, validated(RunRequest, {"params": given}), app.config)
    first = double_taps.first_tap(tx, job, visit.actor, start.values(app.config))
    if first and first.status != "cancelled" and (start.may_queue or first.finished_at):
        return redirect(visit.url("runs", first.id))
    if detour := _unless_seen(tx, visit, job, "run"):
        return detour
    run = app.jobs.request_run(tx, job.name, visit.actor, start.request)
    return redirect(visit.url("runs", run.id, done=_done("started", run.effects) if run.effects else None))


@routes.action("/inbox/jobs/{name}/pause", one_job)
def pause(tx: Tx, visit: Visit) -> web.Response:
    job = _job(tx, visit, "pause")
    if detour := _unless_needed(tx, visit, job, "pause") or _unless_seen(tx, visit, job, "pause"):
        return detour
    effects = visit.app.jobs.disable(tx, job.name, visit.actor).effects
    return redirect(forecasts.way_back(visit, job.name, _done("paused", effects)))


@routes.action("/inbox/jobs/{name}/resume", one_job)
def resume(tx: Tx, visit: Visit) -> web.Response:
    job = _job(tx, visit, "resume")
    if detour := _unless_needed(tx, visit, job, "resume") or _unless_seen(tx, visit, job, "resume"):
        return detour
    effects = visit.app.jobs.enable(tx, job.name, visit.actor).effects
    return redirect(forecasts.way_back(visit, job.name, _done("resumed", effects)))


def _job(tx: Tx, visit: Visit, action: Action) -> Row:
    return visit.app.jobs.access.job(tx, visit.actor, action, visit["name"])


def _unless_needed(tx: Tx, visit: Visit, job: Row, action: Action) -> web.Response | None:
    """For a second tap, or a page that is out of date."""
    if action == "pause":
        done = None if job.enabled else "already_paused"
    elif consequences.switching_matters(tx, job.name):
        done = "not_paused" if job.enabled else None
    else:
        done = _done("unchanged", list(consequences.of_resuming(tx, job)))
    return redirect(forecasts.way_back(visit, job.name, done)) if done else None


def _unless_seen(tx: Tx, visit: Visit, job: Row, action: Action) -> web.Response | None:
    """Leads to the second step, unless the form has shown just what would happen now."""
    seen = visit.form.get("seen")
    if forecasts.of(tx, visit, action, job.name).is_known_from(seen):
        return None
    if action == "run" and queries.definition_of(job).params:  # A redirect would lose what was typed.
        return _second_step(tx, visit, action, has_changed=bool(seen))
    return redirect(forecasts.address(visit, job.name, action, changed=bool(seen)))


def _second_step(tx: Tx, visit: Visit, action: Action, *, has_changed: bool = False) -> web.Response:
    job = visit.app.jobs.access.seen(tx, visit.actor, visit["name"])
    if not visit.app.jobs.access.offers(tx, visit.actor, action, job.name):
        return redirect(forecasts.way_back(visit, job.name))
    if action != "run" and (detour := _unless_needed(tx, visit, job, action)):
        return detour
    declared = queries.definition_of(job).params if action == "run" else None
    has_changed = has_changed or "changed" in visit.request.query
    # What it says stays still under a finger, except in a form, where a reload would lose what was typed.
    live = {"live": forecasts.address(visit, job.name, action)} if declared else {}
    response = render(
        tx,
        visit,
        "job_second_step.html",
        name=job.name,
        action=action,
        run_form=parameters.as_form(declared) if declared else None,
        has_changed=has_changed,
        back=forecasts.way_back(visit, job.name),
        **live,
    )
    response.set_status(409 if has_changed else 200)
    return response


def _done(what: str, effects: Sequence[Effect]) -> str:
    return wording.done_key(what, [effect.kind for effect in effects])
