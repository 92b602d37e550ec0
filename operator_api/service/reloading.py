"""Keeping people, policies, notices, secrets and retention in step with the config file."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from copy import copy
from pathlib import Path
from typing import NoReturn

from connectors import installed_channels
from gateway.access import audit
from gateway.asks import rerouting
from gateway.config import Config
from gateway.config.load import FILE_NAME, config_text
from gateway.config.variables import ENV_FILE
from gateway.model.checks import Finding
from gateway.model.people import Directory, Subscription
from gateway.store import Tx, events
from gateway.store.changes import wait_for
from gateway.store.store import with_retry
from gateway.store.tables import deliveries
from gateway.util.errors import ConfigError
from operator_api.app import App, config_from
from operator_api.events.types import ConfigRefused, ConfigReloaded
from operator_api.runtime import config_changes, lost_policies, status
from operator_api.runtime.status import ConfigStatus

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.5


class Reloader:
    def __init__(self, app: App) -> None:
        self._app = app
        self.path = app.config.path or app.config.worktree / FILE_NAME
        self._directory = copy(app.config.directory)
        self._retention = app.config.retention
        self._status = ConfigStatus()
        self._new_addresses: set[tuple[str, str]] = set()
        self._logged: list[Finding] = []
        self._unusable_secrets: list[str] = []
        self._asked = asyncio.Event()
        self._reloading = asyncio.Lock()

    def look_now(self) -> None:
        self._asked.set()

    def awaits_restart(self, channel: str, address: str) -> bool:
        """Whether the file lists this address, as it does a webhook's name, and the connector lacks it."""
        return (channel, address) in self._new_addresses

    async def run(self) -> NoReturn:
        # The first reading is made without a change, since the file may have had one while we started.
        tried = None if self._app.config.path else self._fingerprint()
        seen = self._fingerprint()
        while True:
            await wait_for(self._asked, LOOK_SECONDS)
            before, seen = seen, await asyncio.to_thread(self._fingerprint)
            # It must have come to rest: the first half of a config may be valid, and lack its policies.
            if self._asked.is_set() or (seen == before and seen != tried):
                self._asked.clear()
                tried = seen
                await self.reload()

    async def reload(self) -> None:
        async with self._reloading:
            store = self._app.store
            try:
                newer = await asyncio.to_thread(self._read)
            except ConfigError as error:
                cause = self._app.config.secrets.redact(str(error))
                self._status = await store.write_with_retry(self._refuse, cause)
            else:
                await self._adopt_secrets(newer)
                self._new_addresses = _listed_addresses(newer) - _listed_addresses(self._app.config)
                # Noted only once committed, so that a write which is tried again still sees the change.
                self._status = await store.write_with_retry(self._adopt, newer)
                self._directory, self._retention = newer.directory, newer.retention
                await self._log_lost_policies()
            while await store.read_with_retry(rerouting.is_unfinished):
                await with_retry(lambda: store.write_and_pause(rerouting.go_on, self._directory))

    async def _adopt_secrets(self, newer: Config) -> None:
        secrets = self._app.config.job_secrets
        secrets.adopt(newer.job_secrets)
        problems = await asyncio.to_thread(secrets.problems)
        for each in problems:
            if each not in self._unusable_secrets:
                log.warning("%s. Until then, runs that need it fail", each)
        self._unusable_secrets = problems

    async def _log_lost_policies(self) -> None:
        findings = await self._app.store.read_with_retry(lost_policies.examine, self._directory)
        for each in findings:
            if each not in self._logged:
                log.warning("%s. %s", each.detail, each.remedy)
        self._logged = findings

    def _fingerprint(self) -> list[tuple[int, ...]]:
        if not (config := _fingerprint_of(self.path)):
            return []
        others = [self.path.with_name(ENV_FILE), *self._app.config.job_secrets.files]
        return [config, *map(_fingerprint_of, others)]

    def _read(self) -> Config:
        text = config_text(self.path)
        if not text.strip() and self._directory.people:
            raise ConfigError(f"{self.path} is empty; if that is meant, restart Sayso")
        newer = config_from(text, self.path)
        if lost := [each.problem for each in newer.unset if each not in self._app.config.unset]:
            raise ConfigError(f"{self.path}: {lost[0]}")
        return newer

    def _refuse(self, tx: Tx, error: str) -> ConfigStatus:
        log.warning("keeping the old config: %s", error, extra={"fields": {"event": "config.refused"}})
        if error not in (self._status.refused, status.of_config(tx).refused):  # A cluster has many readers.
            audit.record(tx, audit.SAYSO, "config.refused", "config", error)
        if error != self._status.refused:
            events.record(tx, "config.refused", ConfigRefused(error=error))
        current = self._status.model_copy(update={"refused": error})
        status.note_config(tx, current)
        return current

    def _adopt(self, tx: Tx, newer: Config) -> ConfigStatus:
        running = self._app.config
        current = ConfigStatus(needs_restart=_other_tables_changed(running, newer))
        subscriptions = _subscriptions_in_force(running, newer)
        changes = list(_changes(self._directory, newer.directory))
        changes += ["changed the notices"] if subscriptions != running.subscriptions else []
        changes += ["changed the retention"] if newer.retention.periods != self._retention.periods else []
        was_refused = bool(self._status.refused and status.of_config(tx).refused)
        config_changes.record_reload(tx, newer, was_refused=was_refused, waiting=current.waiting_tables)
        if not changes and current == self._status and newer.directory == self._directory:
            return current
        self._app.adopt(newer.directory, subscriptions)
        self._app.adopt_retention(newer.retention)
        rerouting.follow_change(tx, self._directory, newer.directory)
        tx.topics.add(deliveries.name)  # Quiet hours may have gone, which frees messages.
        reason = "; ".join(changes) or "people and policies are as they were"
        events.record(
            tx, "config.reloaded", ConfigReloaded(reason=reason, needs_restart=current.needs_restart)
        )
        log.info("config reloaded: %s", reason, extra={"fields": {"event": "config.reloaded"}})
        if current.needs_restart:
            log.warning("restart Sayso for the changes to %s", current.waiting_tables)
        status.note_config(tx, current)
        return current


def _fingerprint_of(file: Path) -> tuple[int, ...]:
    try:
        stat = file.stat()
    except OSError:
        return ()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _changes(old: Directory, new: Directory) -> Iterator[str]:
    yield from _differences("person", old.people, new.people)
    yield from _differences("the language of", old.languages, new.languages)
    yield from _differences("the role of", old.roles, new.roles)
    yield from _differences("the quiet hours of", old.quiet_hours, new.quiet_hours)
    yield from _differences("group", old.groups, new.groups)
    yield from _differences("policy", old.written, new.written)


def _differences(kind: str, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            verb = "removed" if name not in new else "changed" if name in old else "added"
            yield f"{verb} {kind} {name}"


def _other_tables_changed(running: Config, newer: Config) -> tuple[str, ...]:
    old, new = (
        {name: getattr(each, name) for name in config_changes.READ_AT_THE_START} | dict(each.channels)
        for each in (running, newer)
    )
    return tuple(name for name in old | new if old.get(name) != new.get(name))


def _listed_addresses(config: Config) -> set[tuple[str, str]]:
    return {
        (name, address)
        for name, channel in installed_channels().items()
        if channel.subscriptions and name in config.channels
        for address in channel.subscriptions(config.channels[name])
    }


def _subscriptions_in_force(running: Config, newer: Config) -> tuple[Subscription, ...]:
    """A channel whose table lists its addresses, as the webhooks' does, knows no new one until a restart."""
    waiting = {
        name
        for name, channel in installed_channels().items()
        if channel.subscriptions and running.channels.get(name) != newer.channels.get(name)
    }
    return (
        *(each for each in running.subscriptions if each.to.channel in waiting),
        *(each for each in newer.subscriptions if each.to.channel not in waiting),
    )
