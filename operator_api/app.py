"""The layers, put together."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import gateway.store.tables
import operator_api.tables
import scheduler.state.tables
from connectors import installed_channels
from gateway.asks.absences import Absences
from gateway.asks.service import Asks
from gateway.channels.commands import Commands
from gateway.config import Config, Installed, load_config
from gateway.config.load import FILE_NAME, find_config, locate_store, parse_config
from gateway.config.retention import Retention
from gateway.config.settings import DEFAULT_DATA
from gateway.delivery.notices import Notifier
from gateway.model.people import Directory, Subscription
from gateway.store import Store
from gateway.store.sqlite import moved
from gateway.store.sqlite.backup import holds_data
from gateway.store.sqlite.database import Sqlite
from gateway.util.clock import Clock, system_clock
from gateway.util.errors import ConfigError, Conflict
from operator_api.events.audience import Audience
from operator_api.events.audit import record_event
from operator_api.events.outcomes import outcome_of
from operator_api.events.tally import EventTally
from operator_api.events.types import EVENT_TYPES, job_of, personal_line
from operator_api.limits.failed_sign_ins import FailedSignIns
from operator_api.limits.slots import Slots
from scheduler.jobs.ask_access import AskAccess
from scheduler.jobs.ask_back import AskBack
from scheduler.jobs.progress import Progress
from scheduler.jobs.runs import Runs
from scheduler.jobs.scheduled_messages import ScheduledMessages
from scheduler.jobs.service import Jobs
from scheduler.jobs.waiting_in_place import WaitingInPlace
from scheduler.replay.ledger import Ledger

if TYPE_CHECKING:
    from operator_api.cluster import Cluster
    from scheduler.dispatch.queue import RunQueue
    from scheduler.jobs.script_steps import ScriptSteps
    from scheduler.replay.recorder import Recorder
    from scheduler.replay.stopwatch import Stopwatch

MIGRATIONS = (
    gateway.store.tables.MIGRATIONS,
    scheduler.state.tables.MIGRATIONS,
    operator_api.tables.MIGRATIONS,
)


def read_config(path: Path | None) -> Config:
    """A token may be unset in it; see `Config.require`."""
    return load_config(path, os.environ, installed())


def config_from(text: str, path: Path) -> Config:
    return parse_config(text, path, os.environ, installed())


def config_path(given: Path | None) -> Path:
    """Where the config is, or would be."""
    return find_config(given, os.environ) or Path(FILE_NAME).absolute()


def data_folder(given: Path | None) -> Path:
    """For what must work while the config is broken, or without the variables that it reads."""
    return locate_store(config_path(given), os.environ)[0]


def installed() -> Installed:
    return Installed(installed_channels(), EVENT_TYPES)


def sqlite_folder(given: Path | None) -> Path:
    """As `data_folder`, for what would be misleading if the data were in PostgreSQL."""
    folder, has_url = locate_store(config_path(given), os.environ)
    if has_url:
        raise Conflict("the data is in PostgreSQL; back it up with pg_dump, and restore it with pg_restore")
    return folder


def store_left_behind(worktree: Path, data: Path) -> Path | None:
    """The default data folder, if it holds a store though `dir` names another."""
    old = worktree / DEFAULT_DATA
    return old if holds_data(old) and not (holds_data(data) and old.samefile(data)) else None


def refuse_store_left_behind(worktree: Path, data: Path) -> None:
    """Starting empty would look as if all had been lost, and starting on an abandoned store repeats work."""
    if not (old := store_left_behind(worktree, data)):
        return
    if holds_data(data):
        raise ConfigError(
            f"there are two stores: one in {data}, which `dir` under [store] names, and one in {old}. The "
            f"wrong one could repeat finished work. Stop Sayso. If the first was used last, move {old} away; "
            f"if the second was, move {data} away and put {old} in its place"
        )
    raise ConfigError(
        f"`dir` under [store] names {data}, but the store is still in {old}. Stop Sayso and move all "
        f"that is in it there, or remove `dir`. To start empty, rename {old}"
    )


def _open_sqlite(config: Config, even_if_copied: bool) -> Sqlite:
    refuse_store_left_behind(config.worktree, config.data)
    if not even_if_copied:
        moved.refuse_if_marked(config.data)
    return Sqlite(config.data, MIGRATIONS)


def _join_cluster(config: Config) -> "Cluster | None":
    if config.store.url is None:
        return None
    try:
        from operator_api.cluster import Cluster
    except ImportError as error:
        raise ConfigError(
            f"`url` under [store] needs the postgres extra ({error}); install Sayso as '.[postgres]'"
        ) from None
    return Cluster(config.store.url.get_secret_value(), config.store.worker_timeout, MIGRATIONS)


class App:
    def __init__(self, config: Config, clock: Clock = system_clock, *, even_if_copied: bool = False) -> None:
        self.config = config
        self.cluster = _join_cluster(config)
        database = self.cluster.database if self.cluster else _open_sqlite(config, even_if_copied)
        self.store = Store(database, clock)
        if self.cluster:
            self.store.on_event.append(self.cluster.task_queue.follow)
        self.asks = Asks(config)
        self.ask_access = AskAccess(config, self.asks)
        self.audience = Audience(config.directory, self.ask_access)
        self._notifier = Notifier(
            config.subscriptions, config.directory, job_of, personal_line, outcome_of, self.audience.may_hear
        )
        self.store.on_event += [record_event, self._notifier]
        self.tally = EventTally()
        self.waits = Slots(config.limits, "open_waits_per_token", "waits and streams")
        self.live_pages = Slots(config.limits, "open_inbox_pages", "live pages")
        self.failed_sign_ins = FailedSignIns(config.limits, clock)
        self.runs = Runs(config, self.asks)
        self.jobs = Jobs(config, self.asks, self.runs)
        self.absences = Absences(config)
        self.ask_back = AskBack(config, self.store, self.asks)
        self.progress = Progress(self.runs, config.secrets, self.jobs.access)
        self.scheduled_messages = ScheduledMessages(config, self.asks)
        self.ledger = Ledger(self.asks)
        self.recorders: dict[str, Recorder] = {}
        self.stopwatches: dict[str, Stopwatch] = {}
        self.in_place = WaitingInPlace(config, self.asks, self.ledger)

    # Only what serves or executes runs needs these, so other commands do not load them.
    # A part that listens to the store or to asks belongs in `__init__`, or it would miss writes.

    @cached_property
    def commands(self) -> Commands:
        from operator_api.chat.commands import register

        commands = Commands(lambda: [each.to for each in self.config.subscriptions])
        register(commands, self.config, self.jobs, self.ask_access, self.absences)
        return commands

    @cached_property
    def steps(self) -> "ScriptSteps":
        from scheduler.jobs.script_steps import ScriptSteps

        return ScriptSteps(self.config, self.asks, self.ledger, self.runs)

    @cached_property
    def queue(self) -> "RunQueue":
        from scheduler.dispatch.queue import RunQueue

        return RunQueue(self.config, self.asks, self.runs, self.ledger)

    def adopt(self, directory: Directory, subscriptions: tuple[Subscription, ...]) -> None:
        """Change who is asked and told. Call it inside a write, so that no decision meets half of each."""
        self.config.directory.adopt(directory)
        self.config = replace(self.config, subscriptions=subscriptions)
        self._notifier.subscriptions = subscriptions

    def adopt_retention(self, retention: Retention) -> None:
        self.config = replace(self.config, retention=retention)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.store.close()
