"""The layers, put together."""

import os
from pathlib import Path
from typing import Self

import gateway.tables
import operator_api.web.tables
import scheduler.tables
from connectors import installed_channels
from gateway import events
from gateway.asks.service import Asks
from gateway.clock import Clock, system_clock
from gateway.config import Config, Installed, load_config
from gateway.delivery.notices import Notifier
from gateway.store import Store
from operator_api.notices import job_of, personal_line
from scheduler.jobs import Jobs
from scheduler.ledger import Ledger
from scheduler.models import EVENT_TYPES
from scheduler.progress import Progress
from scheduler.queue import RunQueue
from scheduler.reminders import Reminders
from scheduler.runs import Runs

MIGRATIONS = (gateway.tables.MIGRATIONS, scheduler.tables.MIGRATIONS, operator_api.web.tables.MIGRATIONS)


def read_config(path: Path | None) -> Config:
    return load_config(path, os.environ, installed())


def installed() -> Installed:
    return Installed(installed_channels(), (*events.TYPES, *EVENT_TYPES))


class App:
    def __init__(self, config: Config, clock: Clock = system_clock) -> None:
        self.config = config
        self.store = Store(config.data, MIGRATIONS, clock)
        self.store.on_event.append(Notifier(config.subscriptions, config.directory, job_of, personal_line))
        self.asks = Asks(config)
        self.runs = Runs(config, self.asks)
        self.jobs = Jobs(config, self.asks, self.runs)
        self.progress = Progress(self.runs, config.secrets)
        self.reminders = Reminders(config, self.asks)
        self.ledger = Ledger(self.asks)
        self.queue = RunQueue(config, self.asks, self.runs, self.ledger)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.store.close()
