"""`sayso events`."""

import asyncio
import json as jsonlib
from typing import Annotated

import typer
from sqlalchemy import select

from gateway.store import Store, Tx, event_gaps, events, tables
from gateway.store.event_gaps import Gap
from gateway.store.events import Event
from gateway.util.clock import format_instant
from operator_api.cli.common import output
from operator_api.cli.common.local import open_app
from operator_api.cli.common.options import Limit, commands
from operator_api.events.types import in_one_line

cli = commands()


@cli.command("events")
def show_events(
    ctx: typer.Context,
    after: Annotated[int | None, typer.Option(min=0, max=2**62, help="Start after this event's id.")] = None,
    limit: Limit = 100,
    follow: Annotated[bool, typer.Option("--follow", help="Keep printing events as they happen.")] = False,
    json: Annotated[
        bool, typer.Option("--json", help="Print a JSON list; with --follow, JSON Lines.")
    ] = False,
) -> None:
    """The record of every transition, oldest first. By default, its end."""
    store = open_app(ctx, create=follow).store  # To follow is to wait for what a daemon will write.
    start = store.read_now(_before_the_last, limit) if after is None else after
    if follow:
        asyncio.run(_follow(store, start, json))
        return
    if gap := store.read_now(event_gaps.after, start):
        _warn(gap)
    found = store.read_now(events.after, start, limit + 1)
    shown = found[:limit]
    if json:
        output.print_json(shown)
    else:
        for event in shown:
            output.say(_line(event))
    if len(found) > limit:
        output.note(f"For later events, give: --after {shown[-1].id}")
    elif after is None and shown and start > store.read_now(event_gaps.pruned_to):
        output.note(f"That is only the newest {len(shown)}. For more, add: --limit {limit * 10}")


def _before_the_last(tx: Tx, count: int) -> int:
    """An id that is no gap, although PostgreSQL skips numbers."""
    newest = select(tables.events.c.id).order_by(tables.events.c.id.desc()).offset(count)
    return max(tx.value(newest) or 0, event_gaps.pruned_to(tx))


def _warn(gap: Gap) -> None:
    output.note(f"warning: {gap.message}")


async def _follow(store: Store, start: int, json: bool) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(store.notice_other_processes())
        async for batch in events.resume(store, start):
            if isinstance(batch, Gap):
                _warn(batch)
                continue
            for event in batch:
                output.say(jsonlib.dumps(event.model_dump(mode="json")) if json else _line(event))


def _line(event: Event) -> str:
    return f"{event.id:>5}  {format_instant(event.timestamp)}  {event.type:<21} {in_one_line(event)}"
