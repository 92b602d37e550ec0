"""Old asks with all that hangs on them, and old messages that belong to no ask."""

from datetime import datetime

from sqlalchemy import func, select

from gateway.channels import channel_tests
from gateway.config import Config
from gateway.store import Tx, blobs, matching
from gateway.store.pruning import KEY_SECONDS, Condition, Rule, drop, numbers
from gateway.store.tables import (
    asks,
    channel_state,
    decisions,
    deliveries,
    destination_health,
    events,
    grants,
)
from gateway.util.ids import new_id
from operator_api.retention.runs import is_in_use
from scheduler.state.tables import heard_asks, reminders, run_asks, runs, steps

_OVERHEARD = "overheard:"
_LAST_TRIED = func.coalesce(deliveries.c.sent_at, deliveries.c.failed_at, deliveries.c.waiting_since)


def _old_asks(tx: Tx, among: Condition, before: datetime) -> list[int]:
    in_use = select(runs.c.seq).where(is_in_use(tx, runs))
    # A retry names the asks of the run that it took over from.
    mentions = (run_asks.c.ask_id, steps.c.approval, steps.c.inner_approval)
    successor = asks.alias()
    needs = [
        in_use.where(runs.c.id == asks.c.run_id),
        *(in_use.where(each == asks.c.id, each.table.c.run_id == runs.c.id) for each in mentions),
        select(successor.c.seq).where(successor.c.id == asks.c.replaced_by),
        select(grants.c.seq).where(
            grants.c.ask_id == asks.c.id, func.coalesce(grants.c.ended_at, grants.c.expires_at) >= before
        ),
        select(deliveries.c.id).where(deliveries.c.ask_id == asks.c.id, deliveries.c.due_at.is_not(None)),
    ]
    # A notice names only its event, but links to the ask and its files.
    in_unsent_notices = (
        select(events.c.ask_id)
        .join_from(deliveries, events)
        .where(deliveries.c.status == "pending", events.c.ask_id.is_not(None))
    )
    has_no_live_key = asks.c.idempotency_key.is_(None) | (asks.c.closed_at < tx.after(-KEY_SECONDS))
    is_old = asks.c.closed_at < before
    # Without the function, SQLite may go through all old asks by their time, for each batch.
    return numbers(
        tx,
        asks.c.seq,
        among,
        func.coalesce(is_old, False),
        has_no_live_key,
        asks.c.id.not_in(in_unsent_notices),
        *(~each.exists() for each in needs),
    )


def _remove_asks(tx: Tx, these: list[int]) -> None:
    ids = [ask.id for ask in tx.rows(select(asks.c.id).where(asks.c.seq.in_(these)))]
    for ask_id in ids:
        blobs.release(tx, ask_id)
    tx.update(runs, runs.c.approval_ask.in_(ids), approval_ask=None)
    tx.update(reminders, reminders.c.ask_id.in_(ids), ask_id=None)
    for table in (decisions, deliveries, grants, heard_asks, run_asks):
        drop(tx, table, table.c.ask_id.in_(ids))
    about = func.substr(channel_state.c.name, len(_OVERHEARD) + 1, len(new_id("ask")))
    drop(tx, channel_state, channel_state.c.name.startswith(_OVERHEARD), about.in_(ids))
    drop(tx, asks, asks.c.seq.in_(these))


def _old_messages(tx: Tx, among: Condition, before: datetime) -> list[int]:
    found = select(*deliveries.c["id", "ask_id"]).where(
        among, deliveries.c.due_at.is_(None), before > _LAST_TRIED
    )
    return [each.id for each in tx.rows(found) if each.ask_id is None]


def _old_reminders(tx: Tx, among: Condition, before: datetime) -> list[int]:
    found = select(*reminders.c["seq", "next_at", "ask_id"]).where(among, reminders.c.created_at < before)
    return [each.seq for each in tx.rows(found) if each.next_at is None and each.ask_id is None]


def forget_removed_addresses(tx: Tx, config: Config, before: datetime) -> None:
    old = tx.rows(destination_health.select().where(destination_health.c.since < before))
    channels = {each.channel for each in old}
    in_use = {to[:2] for channel in channels for to in channel_tests.destinations(config, channel)}
    for channel, address in {(each.channel, each.address) for each in old} - in_use:
        drop(tx, destination_health, matching(destination_health, channel=channel, address=address))


ASKS = Rule(asks.c.seq, asks.c.created_at, _old_asks, _remove_asks, at_once=50)
MESSAGES = Rule(
    deliveries.c.id,
    _LAST_TRIED,
    _old_messages,
    lambda tx, these: drop(tx, deliveries, deliveries.c.id.in_(these)),
)
REMINDERS = Rule(
    reminders.c.seq,
    reminders.c.created_at,
    _old_reminders,
    lambda tx, these: drop(tx, reminders, reminders.c.seq.in_(these)),
)
