"""All that is known of each channel, for the inbox, the command line, the API, `doctor` and the metrics."""

from pydantic import Field

from gateway.channels import channel_tests
from gateway.config import Config
from gateway.delivery import destination_health, health
from gateway.delivery.destination_health import DestinationHealth, Status
from gateway.delivery.health import ChannelHealth
from gateway.store import Tx
from operator_api.runtime import status


class ChannelReport(ChannelHealth):
    destinations: list[DestinationHealth] = Field(description="Those in the config, the failing ones first.")
    needs_restart: bool = Field(description="Its table has changed, and the daemon still uses the old one.")

    @property
    def failing(self) -> list[DestinationHealth]:
        return [each for each in self.destinations if each.status == "failing"]

    @property
    def status(self) -> Status:
        if self.problem or self.failing:
            return "failing"
        return "working" if any(each.status == "working" for each in self.destinations) else "untried"


def of_all(tx: Tx, config: Config, *, served: bool = True) -> list[ChannelReport]:
    """Unless a daemon is running (`served`), no change waits for one to restart."""
    changed = status.of_config(tx).needs_restart if served else ()
    return [
        ChannelReport(
            **dict(each),
            destinations=destination_health.of(tx, each.name, channel_tests.destinations(config, each.name)),
            needs_restart=each.name in changed,
        )
        for each in health.overview(tx, config.channels, config.directory)
    ]
