"""`sayso jobs`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from gateway.util.clock import system_clock
from gateway.util.fields import validated
from gateway.util.files import read_text
from operator_api.app import read_config
from operator_api.cli.common import operations, output
from operator_api.cli.common.display.jobs import print_change, print_job, print_jobs, print_statuses
from operator_api.cli.common.options import As, JobName, Json, Zone, commands, server_of
from operator_api.cli.common.target import Target, open_target
from operator_api.cli.jobs import job_options, jobs_file, starting
from operator_api.cli.server.serve import serve
from operator_api.runtime.job_records import MemoryUpdate
from scheduler.state.job_search import JobQuery
from scheduler.state.models import Job, RunQuery
from scheduler.timing.schedule import Preview

cli = commands("Add, approve, run and inspect jobs.")

_RECENT_RUNS = 100

cli.command("add", help="Add a job. It does not run until it is approved.")(job_options.define)
cli.command("update", help='Change what is given; "" clears. This voids a pending approval.')(
    job_options.define
)
cli.command()(job_options.edit)
cli.command()(jobs_file.apply)
cli.command()(jobs_file.export)
cli.command()(jobs_file.schema)


@cli.command("list")
def list_jobs(
    ctx: typer.Context,
    search: Annotated[str | None, typer.Option(help="Words in a job's name, command or prompt.")] = None,
    status: Annotated[str | None, typer.Option(help="Only jobs that are failing, waiting or paused.")] = None,
    json: Json = False,
) -> None:
    """List the jobs and their next runs."""
    jobs = _by_name(open_target(ctx), validated(JobQuery, {"search": search, "status": status}))
    if json:
        output.print_json(jobs)
    elif not jobs and (search or status):
        print("No jobs match.")
    else:
        print_jobs(jobs)


@cli.command()
def status(
    ctx: typer.Context, name: Annotated[str | None, typer.Argument()] = None, json: Json = False
) -> None:
    """How each job has been doing, and what it waits for."""
    target = open_target(ctx)
    jobs = [target.call(operations.get_job, name)] if name else _by_name(target, JobQuery())
    if json:
        output.print_json(jobs[0] if name else jobs)
        return
    print_statuses(jobs, system_clock())
    target.warn_without_daemon()
    for channel in target.call(operations.list_channels).items:
        if channel.problem:
            output.note(f"warning: {channel.name}: {channel.problem}")
        for each in channel.failing:
            output.note(f"warning: messages to {each.name} on {channel.name} fail: {each.problem}")


@cli.command()
def show(ctx: typer.Context, name: JobName, json: Json = False) -> None:
    """A job's definition and its latest runs."""
    target = open_target(ctx)
    job = target.call(operations.get_job, name)
    if json:
        output.print_json(job)
    else:
        history = target.collect(operations.list_runs, RunQuery(job=job.name), _RECENT_RUNS)
        has_memory = not (job.command or job.backend)
        print_job(job, history, target.call(operations.get_memory, name) if has_memory else None)
        history.note_if_cut(f"For older runs: sayso runs list --job {job.name} --limit 1000")


@cli.command("memory")
def job_memory(
    ctx: typer.Context,
    name: JobName,
    file: Annotated[Path | None, typer.Option("--set", help="Replace it with this file's text.")] = None,
    person: As = None,
    json: Json = False,
) -> None:
    """What an agent job remembers of its earlier runs."""
    target = open_target(ctx, person)
    if file:
        memory = target.call(operations.replace_memory, name, MemoryUpdate(text=read_text(file)))
    else:
        memory = target.call(operations.get_memory, name)
    said = memory.text or f"{memory.job} remembers nothing."
    output.report({"job": memory.job, "text": memory.text}, said, json)


@cli.command()
def approve(ctx: typer.Context, name: JobName, person: As = None, json: Json = False) -> None:
    """Switch a job on. With --require-approval, also approve its waiting run, or else its next one.

    If the job has an open proposal, this answers only that.
    """
    target = open_target(ctx, person, decides=True)
    job = target.call(operations.approve_job, name)
    print_change(target, job, "Approved", json)


@cli.command()
def reject(ctx: typer.Context, name: JobName, person: As = None, json: Json = False) -> None:
    """Send a job back to proposed, and disable it."""
    target = open_target(ctx, person, decides=True)
    job = target.call(operations.reject_job, name)
    print_change(target, job, "Rejected", json)


@cli.command()
def enable(ctx: typer.Context, name: JobName, person: As = None, json: Json = False) -> None:
    """Let a job's schedule fire."""
    target = open_target(ctx, person, decides=True)
    job = target.call(operations.enable_job, name)
    print_change(target, job, "Enabled", json)


@cli.command("stop", help="The same as disable.")
@cli.command()
def disable(ctx: typer.Context, name: JobName, person: As = None, json: Json = False) -> None:
    """Start no more runs or retries. An attempt that is under way may finish."""
    target = open_target(ctx, person)
    job = target.call(operations.disable_job, name)
    print_change(target, job, "Disabled", json)


@cli.command()
def remove(ctx: typer.Context, name: JobName, person: As = None, json: Json = False) -> None:
    """Remove a job and cancel its open run. Its runs and sessions stay, and its memory is set aside."""
    target = open_target(ctx, person)
    before = target.call(operations.get_job, name)
    memory = target.call(operations.get_memory, name)
    job = target.call(operations.remove_job, name)
    if before.open_run:
        target.end_leftovers(before.open_run)
    said = f"Removed {job.name}. Its runs stay: sayso runs list --job {job.name}"
    said += "".join(f"\n{effect.text}" for effect in job.effects)
    if memory.text:
        place = memory.set_aside_in or "its last session: sayso sessions list"
        said += f"\nIts memory is set aside in {place}"
    output.report(job, said, json)


cli.command()(starting.run)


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
    zone = preview.timezone or _default_zone(ctx)
    instants = preview.instants(zone, system_clock())
    if json:
        output.print_json(instants)
    else:
        output.print_table([zone, ""], [(_local(instant, zone), instant) for instant in instants])


cli.command("daemon", help="The same as `sayso serve`.")(serve)


def _default_zone(ctx: typer.Context) -> str:
    if server_of(ctx):
        return open_target(ctx).call(operations.describe_server).timezone
    return read_config(ctx.obj).scheduler.timezone  # This needs no store.


def _local(instant: datetime, zone: str) -> str:
    return f"{instant.astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M %Z}"


def _by_name(target: Target, query: JobQuery) -> list[Job]:
    return sorted(target.collect(operations.list_jobs, query), key=lambda job: job.name.lower())
