"""Test messages, which take the same path as any other."""

import asyncio
from contextlib import suppress

from sqlalchemy import select

from gateway.access.actors import publish
from gateway.access.roles import Resource, authorize
from gateway.config import Config
from gateway.delivery import outbox
from gateway.delivery.outbox import TEST_LINE
from gateway.model.asks import Delivery
from gateway.model.people import Actor, Destination
from gateway.store import Select, Store, Tx
from gateway.store.tables import deliveries
from gateway.util.errors import Invalid, NotFound
from gateway.util.fields import View, pick, suggestion


class ChannelTest(View):
    channel: str


def destinations(config: Config, channel: str, person: str | None = None) -> list[Destination]:
    """Each address on the channel that the config sends anything to, or those of a person or a group."""
    directory = config.directory
    people = directory.named(person) if person else None
    used = [each for policy in directory.policies.values() for each in policy.destinations]
    used += [each.to for each in config.subscriptions]
    used += [each for name in directory.people for each in directory.destinations_of(name)]
    wanted = {
        each.address: each
        for each in used
        if each.channel == channel and (not people or each.person in people)
    }
    return list(wanted.values())


def channels_to_try(config: Config, channel: str | None, person: str | None) -> list[str]:
    """The one named, or else all that have somewhere to send to. Never none."""
    if not config.channels:
        raise NotFound("the config sets up no channel; add a [telegram], [slack] or [email] table")
    if channel and not pick(channel, config.channels):
        hint = suggestion(channel, config.channels)
        raise NotFound(f"no channel {channel!r}{hint}; the config sets up {', '.join(config.channels)}")
    named = [name for name in config.channels if not channel or pick(channel, [name])]
    if found := [name for name in named if destinations(config, name, person)]:
        return found
    who = f"{person} has no" if person else "nobody has an"
    table = config.directory.named(person)[0] if person else "NAME"
    raise Invalid(f"{who} account on {' or '.join(named)}; add one under [people.{table}]")


def send(tx: Tx, config: Config, actor: Actor, channel: str, person: str | None = None) -> int:
    """Queue one for each destination on the channel, or for one person. Gives the id for `results`."""
    (channel,) = channels_to_try(config, channel, person)
    recipient = person and pick(person, config.directory.people)  # Anyone may send a test to themselves.
    authorize(tx, config.directory, actor, "test", Resource("channel", channel, person=recipient))
    return _queue(tx, actor, channel, destinations(config, channel, person))


def send_to_place(tx: Tx, config: Config, actor: Actor, channel: str, address: str) -> int:
    """As `send`, for one group chat, shared mailbox or endpoint."""
    (channel,) = channels_to_try(config, channel, None)
    authorize(tx, config.directory, actor, "test", Resource("channel", channel))
    if not (place := [each for each in destinations(config, channel) if each.address == address]):
        raise NotFound(f"the config sends nothing to {channel}:{address}")
    return _queue(tx, actor, channel, place)


def _queue(tx: Tx, actor: Actor, channel: str, recipients: list[Destination]) -> int:
    event = publish(tx, actor, "channel.tested", ChannelTest(channel=channel))
    for destination in recipients:
        outbox.queue_notice(tx, event, destination, line=TEST_LINE)
    return int(event.id)


def results(tx: Tx, test: int) -> list[Delivery]:
    return [Delivery(**row._asdict()) for row in tx.rows(_messages_of(test))]


async def carry_out(
    store: Store, config: Config, actor: Actor, channel: str, person: str | None, time_limit: float
) -> list[Delivery]:
    """Send, and wait until each has been tried once. What has not gone by then is given up."""
    test = await store.write(send, config, actor, channel, person)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(time_limit):
                await _until_tried(store, test)
    finally:
        await store.write(_give_up, test)
    return await store.read(results, test)


async def _until_tried(store: Store, test: int) -> None:
    while True:
        changed = store.changes.next()
        if all(each.attempts for each in await store.read(results, test)):
            return
        await changed.wait()


def _give_up(tx: Tx, test: int) -> None:
    for waiting in tx.rows(_messages_of(test).where(deliveries.c.status == "pending")):
        outbox.fail(tx, waiting, waiting.error or "no answer in time; `sayso doctor` may say why")


def _messages_of(test: int) -> Select:
    ours = (deliveries.c.event_id == test, deliveries.c.text == TEST_LINE)
    return select(deliveries).where(*ours).order_by(deliveries.c.id)
