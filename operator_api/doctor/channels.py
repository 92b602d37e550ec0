"""Each channel: what its connector finds now, and what the daemon has met."""

from collections.abc import AsyncIterator, Iterator
from datetime import datetime

from connectors import installed_channels
from gateway.channels import channel_tests
from gateway.channels.inbound import Inbox
from gateway.delivery import health
from gateway.model.checks import Checkable, Finding, failed, warning
from gateway.util.clock import format_relative
from operator_api.app import App
from operator_api.runtime import channel_reports, leadership
from operator_api.runtime.channel_reports import ChannelReport


async def examine(app: App, name: str) -> AsyncIterator[Finding]:
    config = app.config
    settings = config.channels[name]
    connector = installed_channels()[name].connect(settings, Inbox(name, app.store, app.asks, config, ""))
    try:
        if isinstance(connector, Checkable):
            async for finding in connector.check(
                [each.address for each in channel_tests.destinations(config, name)]
            ):
                yield finding
        else:
            yield warning(name, "its connector has no check of its own", f"Try `sayso channels test {name}`")
    finally:
        await connector.close()
    served = leadership.is_served(app)
    for report in await app.store.read(channel_reports.of_all, config, served=served):
        if report.name == name:
            for finding in _on_record(report, served, app.store.clock()):
                yield finding


def _on_record(channel: ChannelReport, daemon_is_running: bool, now: datetime) -> Iterator[Finding]:
    name = channel.name
    restart = f"[{name}] has changed since the daemon started; restart it" if channel.needs_restart else None
    if channel.problem and daemon_is_running:
        remedy = f"See to that; the daemon keeps trying, and needs a restart only if you change [{name}]"
        what = "" if channel.problem.startswith(health.CANNOT_SEND) else "cannot receive answers: "
        yield failed(name, f"the daemon {what}{channel.problem}", restart or remedy)
    for each in channel.failing:
        detail = (
            f"messages to {each.name} began to fail {format_relative(each.since or now, now)}: {each.problem}"
        )
        test = f"sayso channels test {name}" + ("" if each.shared else f" --to {each.name}")
        yield warning(name, detail, restart or f"Once that is seen to, try `{test}`")
