"""`sayso store`."""

import asyncio
from dataclasses import replace
from typing import Annotated

import typer
from pydantic import SecretStr
from sqlalchemy import select

from gateway.config import Config
from gateway.config.settings import StoreSettings
from gateway.store.sqlite import moved
from gateway.store.sqlite.backup import holds_data
from gateway.util.errors import Invalid, NotFound
from gateway.util.fields import validated
from gateway.util.text import plural
from operator_api.app import App, read_config, refuse_store_left_behind
from operator_api.cli.common import output
from operator_api.cli.common.local import refuse_inside_a_run
from operator_api.cli.common.options import Json
from operator_api.runtime import leadership
from scheduler.dispatch.dispatcher import recover
from scheduler.dispatch.queue import RunFilter
from scheduler.plans import memory
from scheduler.state.tables import jobs

cli = typer.Typer(no_args_is_help=True, add_completion=False)


@cli.callback()
def store() -> None:
    """Move to PostgreSQL."""


@cli.command()
def copy(
    ctx: typer.Context,
    url: Annotated[str | None, typer.Argument(help="Default: `store.url` in the config.")] = None,
    json: Json = False,
) -> None:
    """Copy the SQLite store, parked runs included, into an empty PostgreSQL database. Stop Sayso first."""
    refuse_inside_a_run()
    config = read_config(ctx.obj)
    settings = validated(StoreSettings, {"url": url}) if url else config.store
    if settings.url is None:
        raise Invalid("give the URL of the PostgreSQL database, or set `url` under [store]")
    refuse_store_left_behind(config.worktree, config.data)
    if not holds_data(config.data):
        raise NotFound(f"there is no SQLite store in {config.data} to copy")
    was_copied = moved.is_marked(config.data)
    # Opened first, since a store is not upgraded while anyone holds its locks.
    with App(_with_url(config, None), even_if_copied=True) as source, leadership.alone(config.data):
        counts = _copy(source, _with_url(config, settings.url))
    if was_copied:
        output.note("warning: this store was copied before, and lacks what has happened in that copy since")
    if json:
        output.print_json(counts)
        return
    copied = ", ".join(plural(counts[f"{kind}s"], kind) for kind in ("job", "run", "ask", "event"))
    output.say(f"Copied {copied}. The SQLite store is still there, but Sayso now refuses to use it.")
    start = "Start" if settings.url == config.store.url else "Set `url` under [store], and start"
    output.say(f"{start} Sayso again.")


def _with_url(config: Config, url: SecretStr | None) -> Config:
    return replace(config, store=config.store.model_copy(update={"url": url}))


def _copy(source: App, new: Config) -> dict[str, int]:
    with App(new) as target, moved.marking(source.config.data, target.store.database.name):
        from gateway.store.postgres import copying  # only now known to be installed

        asyncio.run(recover(source.store, source.queue, RunFilter()))
        with source.store.transaction() as reading, target.store.transaction() as writing:
            counts = copying.copy(reading, writing)
            for job in reading.rows(select(jobs.c.name)):
                if remembered := memory.read(reading, source.config, job.name):
                    memory.keep(writing, new, job.name, remembered)
    return counts
