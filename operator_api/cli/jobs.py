"""`sayso jobs`."""

import asyncio
from datetime import datetime
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from gateway.clock import format_instant, system_clock
from gateway.delivery import health
from gateway.errors import Invalid
from gateway.fields import PageQuery, validated
from gateway.people import OPERATOR
from operator_api.app import App, read_config
from operator_api.cli import display, output
from operator_api.cli.local import collect, decider, end_leftovers, open_app, refuse_inside_a_run
from operator_api.cli.options import As, Json, commands
from operator_api.cli.serve import serve
from operator_api.service import roles
from scheduler import views
from scheduler.models import Job, JobRequest, RunQuery
from scheduler.timing.schedule import Preview

cli = commands("Add, approve, run and inspect jobs.")

JobName = Annotated[str, typer.Argument(metavar="NAME", help="The job's name.")]
Zone = Annotated[str | None, typer.Option(help="For example Europe/Berlin. Default: the config's.")]

_RECENT_RUNS = 20


def _option(help: str, panel: str, *names: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, help=help, rich_help_panel=panel)
    return option


@cli.command()
def add(
    ctx: typer.Context,
    name: JobName,
    cron: Annotated[str | None, _option('Five fields, as in "0 2 * * *", or @daily.', "When")] = None,
    interval: Annotated[str | None, _option("From the previous finish; at least 60s.", "When")] = None,
    at: Annotated[str | None, _option("Once: 2027-01-05T02:00, now, or in 10m.", "When")] = None,
    timezone: Zone = None,
    command: Annotated[str | None, _option("A shell command.", "What")] = None,
    prompt: Annotated[str | None, _option("A prompt for the agent.", "What")] = None,
    file: Annotated[Path | None, _option("The agent's task, read anew for each run.", "What")] = None,
    system_prompt: Annotated[str | None, _option("Added to the agent's instructions.", "What")] = None,
    require_approval: Annotated[
        bool, _option("Each run waits for a yes.", "Who decides", "--require-approval")
    ] = False,
    approval: Annotated[str, _option("auto: start approved, not proposed.", "Who decides")] = "manual",
    policy: Annotated[str | None, _option("The policy for this job's asks.", "Who decides")] = None,
    tool_permission: Annotated[list[str] | None, _option("CATEGORY=allow|ask|deny.", "Who decides")] = None,
    retries: Annotated[int, _option("Attempts after the first.", "Limits")] = 3,
    backoff: Annotated[str, _option("The wait before a retry; doubles each time.", "Limits")] = "60",
    timeout: Annotated[str, _option("Working time for one attempt; 0 is no limit.", "Limits")] = "0",
    json: Json = False,
) -> None:
    """Add a job. It does not run until it is approved."""
    request = validated(
        JobRequest,
        {
            "name": name,
            "schedule": {"cron": cron, "interval": interval, "at": at, "timezone": timezone},
            "command": command,
            "prompt": prompt,
            "file": file and str(file.expanduser().absolute() if file.expanduser().exists() else file),
            "system_prompt": system_prompt,
            "tool_permissions": dict(map(_permission, tool_permission or [])),
            "require_approval": require_approval,
            "approval": approval,
            "policy": policy,
            "retries": retries,
            "backoff": backoff,
            "timeout": timeout,
        },
    )
    if request.approval == "auto":
        refuse_inside_a_run()
    app = open_app(ctx)
    job = app.store.write_now(app.jobs.add, request)
    if job.schedule.at and job.schedule.at < job.created_at:
        output.note(f"warning: {format_instant(job.schedule.at)} is in the past, so the job is due at once")
    _report(app, job, "Added", json)


@cli.command("list")
def list_jobs(ctx: typer.Context, json: Json = False) -> None:
    """List the jobs and their next runs."""
    jobs = _by_name(open_app(ctx))
    if json:
        output.print_json(jobs)
    else:
        display.jobs(jobs)


@cli.command()
def status(
    ctx: typer.Context, name: Annotated[str | None, typer.Argument()] = None, json: Json = False
) -> None:
    """How each job has been doing, and what it waits for."""
    app = open_app(ctx)
    jobs = [app.store.read_now(views.get_job, name)] if name else _by_name(app)
    if json:
        output.print_json(jobs[0] if name else jobs)
        return
    display.job_statuses(jobs, app.store.clock())
    _warn_without_daemon(app)
    for channel in app.store.read_now(health.overview, app.config.channels):
        if channel.problem:
            output.note(f"warning: {channel.name}: {channel.problem}")


@cli.command()
def show(ctx: typer.Context, name: JobName, json: Json = False) -> None:
    """A job's definition and its latest runs."""
    app = open_app(ctx)
    job = app.store.read_now(views.get_job, name)
    if json:
        output.print_json(job)
    else:
        display.job(job, collect(app, views.run_page, RunQuery(job=job.name), _RECENT_RUNS))


@cli.command()
def approve(ctx: typer.Context, name: JobName, person: As = None, json: Json = False) -> None:
    """Switch a job on. With --require-approval, also approve its waiting run, or else its next one."""
    app = open_app(ctx)
    _report(app, app.store.write_now(app.jobs.approve, name, decider(app, person)), "Approved", json)


@cli.command()
def reject(ctx: typer.Context, name: JobName, person: As = None, json: Json = False) -> None:
    """Send a job back to proposed, and disable it."""
    app = open_app(ctx)
    _report(app, app.store.write_now(app.jobs.reject, name, decider(app, person)), "Rejected", json)


@cli.command()
def enable(ctx: typer.Context, name: JobName, json: Json = False) -> None:
    """Let a job's schedule fire."""
    app = open_app(ctx)
    _report(app, app.store.write_now(app.jobs.enable, name, decider(app)), "Enabled", json)


@cli.command("stop", help="The same as disable.")
@cli.command()
def disable(ctx: typer.Context, name: JobName, json: Json = False) -> None:
    """Start no more runs or retries. An attempt that is under way may finish."""
    app = open_app(ctx)
    _report(app, app.store.write_now(app.jobs.disable, name, OPERATOR), "Disabled", json)


@cli.command()
def remove(ctx: typer.Context, name: JobName, json: Json = False) -> None:
    """Remove a job and cancel its open run. Its runs and sessions stay."""
    app = open_app(ctx)
    open_run = app.store.read_now(views.get_job, name).open_run
    job = app.store.write_now(app.jobs.remove, name, OPERATOR)
    if open_run:
        end_leftovers(app, open_run)
    if json:
        output.print_json(job)
    else:
        output.say(f"Removed {job.name}. Its runs stay: sayso runs list --job {job.name}")


@cli.command()
def run(
    ctx: typer.Context,
    name: JobName,
    no_retry: Annotated[bool, typer.Option("--no-retry", help="Make one attempt only.")] = False,
    detach: Annotated[
        bool, typer.Option("--detach", help="Queue the run for the daemon, and return.")
    ] = False,
    person: As = None,
    json: Json = False,
) -> None:
    """Run a job now, and stay until it ends. This counts as your approval."""
    app = open_app(ctx)
    queued = app.store.write_now(app.jobs.run_now, name, decider(app, person), retry=not no_retry)
    if detach:
        if json:
            output.print_json(queued)
        else:
            output.say(f"{queued.id} is {queued.status}.")
        _warn_without_daemon(app)
        return

    from operator_api.service import daemon, logs  # the other commands have no use for a server

    logs.start_logging(app.config.secrets, quiet=True)
    last = asyncio.run(daemon.see_through(app, queued.id, display.Progress(app)))
    if json:
        output.print_json(last)
    elif last.finished_at and last.output:
        output.say(output.program_output(last.output))
    if not last.finished_at:
        output.note(
            f"{last.id} stays {last.status}, for `sayso serve`. To end it: sayso runs cancel {last.id}"
        )
    raise typer.Exit(0 if last.status == "verified" else 1)


@cli.command("next")
def next_times(
    ctx: typer.Context,
    cron: Annotated[str, typer.Option(help="The expression to try.")],
    timezone: Zone = None,
    after: Annotated[str, typer.Option(help="Start looking after this time.")] = "now",
    count: Annotated[int, typer.Option(help="How many times to show.")] = 5,
    json: Json = False,
) -> None:
    """Show when a cron expression fires."""
    preview = validated(Preview, {"cron": cron, "timezone": timezone, "after": after, "count": count})
    zone = preview.timezone or read_config(ctx.obj).scheduler.timezone
    instants = preview.instants(zone, system_clock())
    if json:
        output.print_json(instants)
    else:
        output.print_table([zone, ""], [(_local(instant, zone), instant) for instant in instants])


cli.command("daemon", help="The same as `sayso serve`.")(serve)


def _permission(typed: str) -> tuple[str, str]:
    category, equals, action = typed.partition("=")
    if not equals:
        raise Invalid(f"--tool-permission {typed!r} needs the form CATEGORY=allow|ask|deny, as in bash=allow")
    return category, action


def _local(instant: datetime, zone: str) -> str:
    return f"{instant.astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M %Z}"


def _by_name(app: App) -> list[Job]:
    return sorted(collect(app, views.job_page, PageQuery()), key=lambda job: job.name.lower())


def _report(app: App, job: Job, verb: str, json: bool) -> None:
    if json:
        output.print_json(job)
        return
    output.say(f"{verb} {job.name}. {display.outlook(job)}")
    if job.enabled and job.status != "proposed":
        _warn_without_daemon(app)


def _warn_without_daemon(app: App) -> None:
    if not roles.daemon_is_running(app.config.data):
        output.note("No daemon is running; start one with `sayso serve`.")
