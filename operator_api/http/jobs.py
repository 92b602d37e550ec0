"""Routes for jobs."""

from datetime import datetime

from pydantic import Field

from gateway.access.roles import Resource, refuse
from gateway.model.asks import Ask
from gateway.util.fields import Page
from gateway.util.ids import canonical
from gateway.util.text import clip, listed
from operator_api.http.asks import Idempotency
from operator_api.http.callers import Call
from operator_api.http.routing import Routes
from scheduler.jobs import proposals
from scheduler.jobs.agent_access import Author
from scheduler.jobs.effects import StartedRun, SwitchedJob
from scheduler.state import job_search, queries
from scheduler.state.job_search import JobQuery
from scheduler.state.models import Job, JobRequest, JobUpdate, RunRequest
from scheduler.timing.schedule import Preview

routes = Routes()


class StartRequest(RunRequest):
    start_only: bool = Field(False, description="Approve nothing, as with a token of scope `trigger`.")


@routes("POST", "/v1/jobs", "admin", "agent", status=201)
async def add_job(call: Call, body: JobRequest) -> Job:
    """Add a job. An agent's is always proposed."""
    if agent := _agent(call):
        return await call.app.store.write(agent.propose, body)
    return await call.app.store.write(call.app.jobs.add, body, call.caller.actor)


@routes("GET", "/v1/jobs", "admin", "read", "agent")
async def list_jobs(call: Call, query: JobQuery) -> Page[Job]:
    """List jobs, newest first."""
    return await call.app.store.read(job_search.page, query, call.caller.reader)


@routes("GET", "/v1/jobs/{name}", "admin", "read", "agent")
async def get_job(call: Call, name: str) -> Job:
    """Show a job."""
    return await call.app.store.read(queries.get_job, name, call.caller.reader)


@routes("GET", "/v1/jobs/{name}/proposal", "admin", "read", "agent")
async def get_proposal(call: Call, name: str) -> Ask:
    """The latest ask for switching a job on."""
    return await call.app.store.read(proposals.latest, call.app.asks, name, call.caller.reader)


@routes("PATCH", "/v1/jobs/{name}", "admin", "agent")
async def update_job(call: Call, name: str, body: JobUpdate) -> Job:
    """Change a job. This voids a pending approval. After an agent's change it is proposed anew."""
    if agent := _agent(call):
        return await call.app.store.write(agent.amend, name, body)
    return await call.app.store.write(call.app.jobs.update, name, body, call.caller.actor)


@routes("DELETE", "/v1/jobs/{name}", "admin")
async def remove_job(call: Call, name: str) -> SwitchedJob:
    """Remove a job and cancel its open run. Its runs and sessions stay, and its memory is set aside."""
    return await call.app.store.write(call.app.jobs.remove, name, call.caller.actor)


@routes("POST", "/v1/jobs/{name}/approve", "admin")
async def approve_job(call: Call, name: str) -> Job:
    """Switch a job on. If each run needs approval, also approve the waiting run or else the next."""
    return await call.app.store.write(call.app.jobs.approve, name, call.caller.actor)


@routes("POST", "/v1/jobs/{name}/reject", "admin")
async def reject_job(call: Call, name: str) -> Job:
    """Send a job back to proposed, and disable it."""
    return await call.app.store.write(call.app.jobs.reject, name, call.caller.actor)


@routes("POST", "/v1/jobs/{name}/enable", "admin")
async def enable_job(call: Call, name: str) -> SwitchedJob:
    """Let a job's schedule fire."""
    return await call.app.store.write(call.app.jobs.enable, name, call.caller.actor)


@routes("POST", "/v1/jobs/{name}/disable", "admin", "agent")
async def disable_job(call: Call, name: str) -> SwitchedJob:
    """Start no more runs or retries of a job."""
    return await call.app.store.write(call.app.jobs.disable, name, call.caller.actor)


@routes("POST", "/v1/jobs/{name}/stop", "admin", "agent")
async def stop_job(call: Call, name: str) -> SwitchedJob:
    """The same as disable."""
    return await disable_job(call, name)


@routes("POST", "/v1/jobs/{name}/run", "admin", "trigger", status=202)
async def run_job(call: Call, name: str, body: StartRequest, headers: Idempotency) -> StartedRun:
    """Start a run, or queue it behind the open one. From an approver's admin token, this is also a yes."""
    app, caller = call.app, call.caller
    if caller.scope == "trigger" and canonical(name) not in caller.actor.jobs:
        reason = (
            f"{caller.requester.label} may start only {listed(caller.actor.jobs)}; for another job, "
            "make a token with `sayso tokens create NAME --scope trigger --job JOB`"
        )
        await app.store.write(refuse, caller.actor, Resource("job", clip(name, 70)), reason)
    request = RunRequest(**body.model_dump(exclude={"start_only"}))
    if caller.scope == "admin" and not body.start_only:
        return await app.store.write(app.jobs.run_now, name, caller.actor, request, headers.key)
    return await app.store.write(app.jobs.trigger, name, caller.actor, request, headers.key)


@routes("GET", "/v1/cron/next", "admin", "read", "agent")
async def preview_cron(call: Call, query: Preview) -> Page[datetime]:
    """The next times at which a cron expression fires."""
    return Page(items=query.instants(call.app.config.scheduler.timezone, call.app.store.clock()), next=None)


def _agent(call: Call) -> Author | None:
    return Author(call.caller.actor, call.app.jobs, call.app.config) if call.caller.author else None
