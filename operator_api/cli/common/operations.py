"""What the commands do, here or on a server. `target.py` says how to add to it."""

from gateway.asks.grants import Grant, GrantQuery
from gateway.model.asks import Ask, AskQuery
from gateway.model.responses import CommentRequest, MoreTime, Response
from gateway.store import Tx
from gateway.util.fields import Page, PageQuery
from operator_api.cli.common.target import Local, operation
from operator_api.runtime import channel_reports, job_records
from operator_api.runtime.channel_reports import ChannelReport
from operator_api.runtime.job_records import Memory, MemoryUpdate
from operator_api.runtime.status import ServerInfo
from scheduler.jobs.effects import StartedRun, SwitchedJob
from scheduler.state import job_search, queries, sessions
from scheduler.state.job_search import JobQuery
from scheduler.state.models import (
    Job,
    JobRequest,
    JobUpdate,
    RetryRequest,
    Run,
    RunQuery,
    RunRequest,
    RunUpdate,
)
from scheduler.state.sessions import Entry, Session, Transcript

# Jobs


@operation("GET", "/v1/jobs")
def list_jobs(tx: Tx, here: Local, query: JobQuery) -> Page[Job]:
    return job_search.page(tx, query, here.reader(tx))


@operation("GET", "/v1/jobs/{name}")
def get_job(tx: Tx, here: Local, name: str) -> Job:
    return queries.get_job(tx, name, here.reader(tx))


@operation("POST", "/v1/jobs")
def add_job(tx: Tx, here: Local, body: JobRequest) -> Job:
    return here.app.jobs.add(tx, body, here.actor)


@operation("PATCH", "/v1/jobs/{name}")
def update_job(tx: Tx, here: Local, name: str, body: JobUpdate) -> Job:
    return here.app.jobs.update(tx, name, body, here.actor)


@operation("DELETE", "/v1/jobs/{name}")
def remove_job(tx: Tx, here: Local, name: str) -> SwitchedJob:
    return here.app.jobs.remove(tx, name, here.actor)


@operation("POST", "/v1/jobs/{name}/approve")
def approve_job(tx: Tx, here: Local, name: str) -> Job:
    return here.app.jobs.approve(tx, name, here.actor)


@operation("POST", "/v1/jobs/{name}/reject")
def reject_job(tx: Tx, here: Local, name: str) -> Job:
    return here.app.jobs.reject(tx, name, here.actor)


@operation("POST", "/v1/jobs/{name}/enable")
def enable_job(tx: Tx, here: Local, name: str) -> SwitchedJob:
    return here.app.jobs.enable(tx, name, here.actor)


@operation("POST", "/v1/jobs/{name}/disable")
def disable_job(tx: Tx, here: Local, name: str) -> SwitchedJob:
    return here.app.jobs.disable(tx, name, here.actor)


@operation("POST", "/v1/jobs/{name}/run")
def run_job(tx: Tx, here: Local, name: str, body: RunRequest, key: str | None) -> StartedRun:
    return here.app.jobs.run_now(tx, name, here.actor, body, key)


@operation("GET", "/v1/jobs/{name}/memory")
def get_memory(tx: Tx, here: Local, name: str) -> Memory:
    return job_records.memory_of(tx, here.app.config, name, here.actor)


@operation("PUT", "/v1/jobs/{name}/memory")
def replace_memory(tx: Tx, here: Local, name: str, body: MemoryUpdate) -> Memory:
    return job_records.replace_memory(tx, here.app.config, name, body, here.actor)


# Runs and sessions


@operation("GET", "/v1/runs")
def list_runs(tx: Tx, here: Local, query: RunQuery) -> Page[Run]:
    return queries.run_page(tx, query.in_zone(here.app.config.scheduler.timezone, tx.now), here.reader(tx))


@operation("GET", "/v1/runs/{id}")
def get_run(tx: Tx, here: Local, id: str) -> Run:
    return queries.get_run(tx, id, here.reader(tx))


@operation("GET", "/v1/runs/{id}/asks")
def list_asks_of_run(tx: Tx, here: Local, id: str) -> Page[Ask]:
    return Page(items=here.app.asks.of_run(tx, queries.run_row(tx, id, here.reader(tx)).id), next=None)


@operation("GET", "/v1/runs/{id}/logs")
def get_logs(tx: Tx, here: Local, id: str, query: PageQuery) -> Page[Entry]:
    return job_records.log_page(tx, id, query, here.reader(tx))


@operation("PATCH", "/v1/runs/{id}")
def update_run(tx: Tx, here: Local, id: str, body: RunUpdate) -> Run:
    return here.app.progress.update(tx, id, body, here.actor)


@operation("POST", "/v1/runs/{id}/retry")
def retry_run(tx: Tx, here: Local, id: str, body: RetryRequest) -> Run:
    return here.app.jobs.retry(tx, id, here.actor, body.from_start)


@operation("POST", "/v1/runs/{id}/cancel")
def cancel_run(tx: Tx, here: Local, id: str) -> Run:
    return here.app.runs.cancel(tx, id, here.actor)


@operation("GET", "/v1/sessions")
def list_sessions(tx: Tx, here: Local, query: PageQuery) -> Page[Session]:
    return sessions.page(tx, query, here.reader(tx).hidden)


@operation("GET", "/v1/sessions/{name}")
def export_session(tx: Tx, here: Local, name: str) -> Transcript:
    return sessions.transcript(tx, name, here.reader(tx).hidden)


# Asks and grants


@operation("GET", "/v1/asks")
def list_asks(tx: Tx, here: Local, query: AskQuery) -> Page[Ask]:
    return here.app.ask_access.page(tx, query, here.actor)


@operation("GET", "/v1/asks/{id}")
def get_ask(tx: Tx, here: Local, id: str) -> Ask:
    return here.app.ask_access.get(tx, id, here.actor)


@operation("POST", "/v1/asks/{id}/answer")
def answer_ask(tx: Tx, here: Local, id: str, body: Response) -> Ask:
    return here.app.asks.respond(tx, id, here.actor, body)


@operation("POST", "/v1/asks/{id}/comments")
def comment_on_ask(tx: Tx, here: Local, id: str, body: CommentRequest) -> Ask:
    return here.app.asks.comment(tx, id, here.actor, body.text)


@operation("POST", "/v1/asks/{id}/extend")
def extend_ask(tx: Tx, here: Local, id: str, body: MoreTime) -> Ask:
    return here.app.asks.extend(tx, id, here.actor, body.by)


@operation("POST", "/v1/asks/{id}/cancel")
def cancel_ask(tx: Tx, here: Local, id: str) -> Ask:
    return here.app.ask_access.cancel(tx, id, here.actor)


@operation("GET", "/v1/grants")
def list_grants(tx: Tx, here: Local, query: GrantQuery) -> Page[Grant]:
    return here.app.ask_access.grants(tx, query, here.actor)


@operation("POST", "/v1/grants/{id}/revoke")
def revoke_grant(tx: Tx, here: Local, id: str) -> Grant:
    return here.app.ask_access.revoke(tx, id, here.actor)


# The server


@operation("GET", "/v1/channels")
def list_channels(tx: Tx, here: Local) -> Page[ChannelReport]:
    return Page(items=channel_reports.of_all(tx, here.app.config), next=None)


@operation("GET", "/v1/server")
def describe_server(tx: Tx, here: Local) -> ServerInfo:
    return ServerInfo(timezone=here.app.config.scheduler.timezone)
