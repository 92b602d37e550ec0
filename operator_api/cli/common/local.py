"""Operator commands work on the store itself, so they need no daemon."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import typer

from gateway.config import Config
from gateway.model.people import OPERATOR, Actor
from gateway.store import Tx
from gateway.store.sqlite.backup import holds_data
from gateway.util import system_user
from gateway.util.durations import parse_duration
from gateway.util.errors import Invalid, NotAllowed
from gateway.util.fields import Page, PageQuery
from operator_api.app import App, read_config, refuse_store_left_behind
from operator_api.cli.common import paging
from operator_api.cli.common.options import refuse_with_a_server
from operator_api.cli.common.output import note
from operator_api.runtime import config_changes, leadership

T = TypeVar("T")
Q = TypeVar("Q", bound=PageQuery)


class NoData(App):
    """An empty store in a temporary folder, so that looking in the wrong place leaves nothing there."""

    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(replace(config, store=config.store.model_copy(update={"dir": str(folder)})))


def open_app(ctx: typer.Context, *, create: bool = True) -> App:
    refuse_with_a_server(ctx, ctx.command_path)
    config = read_config(ctx.obj)
    app: App
    if create or config.store.url or holds_data(config.data):
        app = ctx.with_resource(App(config))
    else:
        refuse_store_left_behind(config.worktree, config.data)
        note(f"There is no Sayso data in {config.data}. If it is elsewhere, give --config or --server.")
        app = ctx.with_resource(NoData(config, Path(ctx.with_resource(TemporaryDirectory())) / "data"))
    # With no daemon, nothing else would notice a deadline.
    if (due := app.store.read_now(app.asks.next_due)) and due <= app.store.clock():
        app.store.write_now(app.asks.fire_due)
    return app


def decider(app: App, person: str | None = None) -> Actor:
    refuse_inside_a_run()
    return actor_here(app, person)


def actor_here(app: App, person: str | None) -> Actor:
    """`person` is from `--as`."""
    if person is not None and not leadership.is_served(app):  # The config says what their word counts for.
        app.store.write_now(config_changes.record_unseen, app.config)
    actor = OPERATOR if person is None else Actor(app.config.directory.person(person), "cli")
    return replace(actor, system_user=system_user.describe())


def refuse_inside_a_run() -> None:
    """A guard against an eager agent. It is no boundary: a run's commands have the daemon's own powers."""
    if "SAYSO_RUN_ID" in os.environ:
        raise NotAllowed("a run may not give approvals or make tokens; use `sayso ask` to ask a person")


def end_leftovers(app: App, run_id: str) -> None:
    """A live daemon ends a cancelled run's processes. If it was killed, that falls to us."""
    from scheduler.dispatch.dispatcher import recover  # It loads every runner, which few commands need.
    from scheduler.dispatch.queue import RunFilter

    if app.cluster:
        return  # Its workers see to that.
    with leadership.as_foreground_runner(app.config.data, run_id) as alone:
        if alone:
            asyncio.run(recover(app.store, app.queue, RunFilter(run_id)))


def warn_without_daemon(app: App) -> None:
    if not leadership.is_served(app):
        note("No daemon is running; start one with `sayso serve`.")


def seconds(option: str, typed: str) -> float:
    try:
        if duration := parse_duration(typed):
            return duration
    except ValueError as error:
        raise Invalid(f"{option}: {error}") from None
    raise Invalid(f"{option} must be longer than 0s")


def collect(
    app: App, fetch: Callable[[Tx, Q], Page[T]], query: Q, limit: int | None = None
) -> paging.Listing[T]:
    return paging.collect(lambda each: app.store.read_now(fetch, each), query, limit)
