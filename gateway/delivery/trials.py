"""Test messages, which take the same path as any other."""

from sqlalchemy import select

from gateway import events
from gateway.asks.models import Delivery
from gateway.config import Config
from gateway.delivery import outbox
from gateway.errors import Invalid
from gateway.fields import View
from gateway.people import Destination
from gateway.store import Tx
from gateway.tables import deliveries

_LINE = "🔔 A test from Sayso\nThis channel works. There is nothing to answer."


class Trial(View):
    channel: str


def send(tx: Tx, config: Config, channel: str, person: str | None = None) -> int:
    """Queue one for each destination on the channel, or for one person. Gives the id for `results`."""
    used = [each for policy in config.directory.policies.values() for each in policy.destinations]
    used += [each.to for each in config.subscriptions]
    wanted: dict[str, Destination] = {
        each.address: each for each in used if each.channel == channel and person in (None, each.person)
    }
    if not wanted:
        raise Invalid(
            f"{person or 'nobody'} has {'no' if person else 'an'} account on {channel}; add one under [people.{person or 'NAME'}]"
        )
    event = events.record(tx, "channel.tested", Trial(channel=channel))
    for destination in wanted.values():
        outbox.queue_notice(tx, event, destination, line=_LINE)
    return int(event.id)


def results(tx: Tx, trial: int) -> list[Delivery]:
    rows = tx.rows(select(deliveries).where(deliveries.c.event_id == trial, deliveries.c.text == _LINE))
    return [Delivery(**row._asdict()) for row in rows]
