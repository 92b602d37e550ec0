"""What is measured."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.metadata import version
from typing import Any, get_args

from prometheus_client import PROCESS_COLLECTOR, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from sqlalchemy import ColumnElement, Text, case, cast, func, select

from gateway.store import Tx
from gateway.store.tables import asks
from operator_api.app import App, installed
from operator_api.runtime import channel_reports, status
from scheduler.state.models import RunEnd, RunStatus
from scheduler.state.queries import ALL, Reader
from scheduler.state.tables import jobs, runs

MEDIA_TYPE = CONTENT_TYPE_PLAIN_0_0_4

_OPEN_RUN = [each for each in get_args(RunStatus) if each not in get_args(RunEnd)]
_JOB_FAMILIES = """\
# HELP sayso_job_runs_total Each job's runs that have ended.
# TYPE sayso_job_runs_total counter
{}\
# HELP sayso_job_failing 1 if the job's latest result is a failure.
# TYPE sayso_job_failing gauge
{}"""


@dataclass(frozen=True)
class _Scrape:
    tx: Tx
    app: App

    def collect(self) -> Iterator[Metric]:
        yield InfoMetricFamily("sayso_build", "The running release.", {"version": _version()})
        yield from self._asks()
        yield from self._runs()
        yield from self._channels()
        yield from self._daemon()
        yield from PROCESS_COLLECTOR.collect()

    def _asks(self) -> Iterator[Metric]:
        waiting = select(func.count(), func.min(asks.c.created_at)).where(asks.c.status == "pending")
        ((count, oldest),) = self.tx.rows(waiting)
        yield GaugeMetricFamily("sayso_asks_pending", "Asks that wait for a decision.", count)
        yield GaugeMetricFamily(
            "sayso_asks_oldest_pending_seconds", "The longest wait among them.", self._since(oldest)
        )

    def _runs(self) -> Iterator[Metric]:
        counts = self._count(runs.c.status, _OPEN_RUN, runs.c.status.in_(_OPEN_RUN))
        yield _gauge("sayso_runs_open", "Runs that have not ended.", "status", counts)
        late = self._since(self.tx.value(select(func.min(runs.c.due_at))))
        yield GaugeMetricFamily(
            "sayso_runs_lag_seconds", "The longest that a due run has waited for a worker.", late
        )

    def _channels(self) -> Iterator[Metric]:
        channels = channel_reports.of_all(self.tx, self.app.config)
        up = {each.name: not each.problem for each in channels}
        yield _gauge("sayso_channel_up", "0 if it cannot receive, or may not send.", "channel", up)
        queued = {each.name: each.queued for each in channels}
        yield _gauge("sayso_deliveries_pending", "Messages that are still to be sent.", "channel", queued)
        held = {each.name: each.held for each in channels}
        yield _gauge("sayso_deliveries_held", "Messages that wait for quiet hours to end.", "channel", held)
        failing = GaugeMetricFamily(
            "sayso_destination_failing", "1 if messages do not get there.", labels=["channel", "destination"]
        )
        for channel in channels:
            names = {each.name for each in channel.failing}
            for name in sorted({each.name for each in channel.destinations}):
                failing.add_metric([channel.name, name], name in names)
        yield failing

    def _daemon(self) -> Iterator[Metric]:
        happened = CounterMetricFamily("sayso_events", "Events since the daemon started.", labels=["type"])
        for kind, count in (dict.fromkeys(_event_types(), 0) | self.app.tally.by_type(self.tx)).items():
            happened.add_metric([kind], count)
        yield happened
        config = status.of_config(self.tx)
        yield GaugeMetricFamily(
            "sayso_config_refused", "1 if the config file cannot be used.", bool(config.refused)
        )
        yield GaugeMetricFamily(
            "sayso_config_needs_restart", "1 if changes wait for a restart.", bool(config.needs_restart)
        )
        yield GaugeMetricFamily(
            "sayso_store_bytes", "The database's size on disk.", self.app.store.database.size()
        )

    def _count(
        self, by: ColumnElement[Any], expected: Iterable[str], where: ColumnElement[bool]
    ) -> dict[str, int]:
        """With zeros, so that a series does not come and go."""
        rows = self.tx.rows(select(by, func.count()).where(where).group_by(by))
        return dict.fromkeys(expected, 0) | dict(map(tuple, rows))

    def _since(self, instant: datetime | None) -> float:
        return max(0, (self.tx.now - instant).total_seconds()) if instant else 0


def render(tx: Tx, app: App, reader: Reader = ALL) -> str:
    return generate_latest(_Scrape(tx, app)).decode() + _of_jobs(tx, reader)


def _of_jobs(tx: Tx, reader: Reader) -> str:
    """The database writes these many lines. Python would hold its lock, and decisions would wait."""

    def series(metric: str, value: ColumnElement[int], labels: str = "") -> ColumnElement[str]:
        # Prometheus keeps the label `job` for the target that it scrapes. No name needs escaping.
        return f'{metric}{{name="' + jobs.c.name + f'"{labels}}} ' + cast(value, Text) + ".0\n"

    verified = series("sayso_job_runs_total", jobs.c.verified_runs, ',result="verified"')
    failed = series("sayso_job_runs_total", jobs.c.failed_runs, ',result="failed"')
    failing = series("sayso_job_failing", case((jobs.c.last_result == "failed", 1), else_=0))
    joined = (func.coalesce(func.aggregate_strings(lines, ""), "") for lines in (verified + failed, failing))
    return _JOB_FAMILIES.format(*tx.rows(select(*joined).where(reader.jobs))[0])


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


@cache
def _event_types() -> list[str]:
    return sorted(installed().event_types)


@cache
def _version() -> str:
    return version("sayso")
