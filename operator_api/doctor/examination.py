"""Running all the checks at once, each with a time limit."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from gateway.config import Config
from gateway.model.checks import Finding, failed
from gateway.util.durations import format_duration
from gateway.util.errors import ConfigError, Invalid, StoreError
from gateway.util.text import one_line
from operator_api.app import App, read_config
from operator_api.doctor import (
    absences,
    channels,
    config_file,
    daemon,
    models,
    reach,
    retention,
    roles,
    sandbox,
    secrets,
    store,
    triggers,
)
from operator_api.runtime import lost_policies
from operator_api.service import logs


async def examine(path: Path | None, time_limit: float) -> list[Finding]:
    try:
        config = read_config(path)
        config.require()
    except ConfigError as error:
        return [config_file.unusable(error, path)]
    logs.start_logging(config.secrets, quiet=True)  # or a library's warning could show a secret
    findings = [*config_file.examine(config), *secrets.examine(config), *reach.examine(config)]
    findings += [*roles.examine(config), *retention.examine(config)]
    try:
        with App(config) as app:
            findings += store.examine(app)
            findings += await app.store.read(lost_policies.examine, config.directory)
            findings += await app.store.read(triggers.examine, config)
            findings += await app.store.read(absences.examine, app.absences)
            findings += await _services(app, time_limit)
    except (Invalid, StoreError) as error:
        findings.append(store.unusable(error, config))
    return [_without_secrets(each, config) for each in findings]


async def _services(app: App, time_limit: float) -> list[Finding]:
    checks = [
        ("sandbox", sandbox.examine(app)),
        *(("model", check) for check in models.examine(app.config)),
        *((name, channels.examine(app, name)) for name in app.config.channels),
        ("daemon", daemon.examine(app)),
    ]
    results = await asyncio.gather(*(_in_time(name, check, time_limit) for name, check in checks))
    return [finding for findings in results for finding in findings]


async def _in_time(name: str, check: AsyncIterator[Finding], time_limit: float) -> list[Finding]:
    findings = []
    try:
        async with asyncio.timeout(time_limit):
            async for finding in check:
                findings.append(finding)
    except TimeoutError:
        remedy = "Check its address, the network and any firewall; if it is only slow, raise --timeout"
        findings.append(failed(name, f"no answer within {format_duration(time_limit)}", remedy))
    except Exception as error:  # One check's fault must not hide what the others find.
        findings.append(failed(name, f"{type(error).__name__}: {error}", "Check its settings in the config"))
    return findings


def _without_secrets(finding: Finding, config: Config) -> Finding:
    return finding.model_copy(update={"detail": one_line(config.secrets.storable(finding.detail), 600)})
