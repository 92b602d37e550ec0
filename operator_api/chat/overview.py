"""`/status` and `/runs`."""

from collections.abc import Iterator

from sqlalchemy import func, select

from gateway.channels import channel_tests
from gateway.config import Config
from gateway.delivery import destination_health, health
from gateway.model.people import Actor
from gateway.store import Tx
from gateway.store.tables import asks
from gateway.util.clock import format_relative
from gateway.util.errors import Invalid
from gateway.util.text import plural
from operator_api.chat import lines, targets
from operator_api.chat.targets import Sight
from scheduler.jobs.access import JobAccess
from scheduler.jobs.ask_access import AskAccess
from scheduler.state import queries
from scheduler.state.tables import jobs, runs

_IN_A_SECTION = 5
_NEXT_DUE = 3
_LATEST_RUNS = 10
_BRIEF = select(*runs.c["id", "job", "status", "reason", "created_at", "finished_at"]).order_by(
    runs.c.seq.desc()
)


def status(
    config: Config, access: JobAccess, ask_access: AskAccess, tx: Tx, actor: Actor, words: list[str]
) -> str:
    if words:
        raise Invalid("/status takes no words; for one job, write /runs JOB")
    sight = Sight.of(tx, access, actor)
    failed = [lines.with_reason(tx, run) for run in targets.failures(tx, sight)]
    unfinished = _BRIEF.where(runs.c.finished_at.is_(None), sight.listed.runs)
    under_way = [lines.state(tx, run) for run in tx.rows(unfinished)]
    down = list(_channel_trouble(tx, config))
    sections = ([_totals(tx, ask_access, sight, len(failed))], down, failed, under_way, _next_due(tx, sight))
    return "\n\n".join(lines.at_most(_IN_A_SECTION, section) for section in sections if section)


def latest_runs(access: JobAccess, tx: Tx, actor: Actor, words: list[str]) -> str:
    sight, wanted = Sight.of(tx, access, actor), _BRIEF.limit(_LATEST_RUNS)
    if name := targets.only_word(words, "/runs or /runs JOB"):
        wanted = wanted.where(queries.runs_named(tx, targets.job_named(tx, sight, name).name))
    else:
        wanted = wanted.where(sight.listed.runs)
    shown = [f"{lines.with_reason(tx, run)}\n{run.id}" for run in tx.rows(wanted)]
    return "\n\n".join(shown) or "No runs to show."


def _totals(tx: Tx, ask_access: AskAccess, sight: Sight, failing: int) -> str:
    count = select(func.count()).select_from(jobs).where(sight.listed.jobs)
    pending = select(func.count()).where(asks.c.status == "pending", ask_access.seen_by(tx, sight.audience))
    totals = [plural(tx.value(count), "job"), f"{failing or 'none'} failing"]
    if proposed := tx.value(count.where(~jobs.c.approved, jobs.c.enabled)):
        totals.append(f"{proposed} proposed")
    return f"{', '.join(totals)}. {plural(tx.value(pending), 'open ask')}."


def _channel_trouble(tx: Tx, config: Config) -> Iterator[str]:
    for channel in health.overview(tx, config.channels):
        if channel.problem:
            yield f"⚠ {channel.name} is down"
            continue
        for each in destination_health.of(tx, channel.name, channel_tests.destinations(config, channel.name)):
            if each.problem:
                yield f"⚠ Messages to {each.name} on {channel.name} fail"


def _next_due(tx: Tx, sight: Sight) -> list[str]:
    scheduled = (jobs.c.enabled, jobs.c.approved, jobs.c.next_run_at.is_not(None), sight.listed.jobs)
    soonest = select(jobs.c.name, jobs.c.next_run_at).where(*scheduled).order_by(jobs.c.next_run_at)
    return [
        f"🕑 {job.name} is due {format_relative(max(job.next_run_at, tx.now), tx.now)}"
        for job in tx.rows(soonest.limit(_NEXT_DUE))
    ]
