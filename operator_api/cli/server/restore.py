"""`sayso restore`."""

from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from gateway.access import audit
from gateway.model.people import OPERATOR
from gateway.store import Tx
from gateway.store.sqlite import backup
from gateway.util.clock import format_instant, format_relative, system_clock
from gateway.util.errors import Conflict, NotFound
from gateway.util.files import using_data_folder
from gateway.util.text import plural
from operator_api.app import MIGRATIONS, config_path, sqlite_folder, store_left_behind
from operator_api.cli.common import output
from operator_api.cli.common.local import refuse_inside_a_run
from operator_api.cli.common.options import Json, commands
from operator_api.runtime import leadership

cli = commands()

_NUMBERS_MAY_RECUR = "the old store cannot be read, so its numbers for records and events may be used again"


@cli.command()
def restore(
    ctx: typer.Context,
    path: Annotated[Path, typer.Argument(help="A file that `sayso backup` made.")],
    force: Annotated[bool, typer.Option("--force", help="Move the present data aside.")] = False,
    json: Json = False,
) -> None:
    """Go back to a backup. Stop the daemon first."""
    refuse_inside_a_run()
    path, data = path.expanduser().absolute(), sqlite_folder(ctx.obj)
    if not path.is_file():
        raise NotFound(f"there is no file {path}; name one that `sayso backup` made")
    aside = data / f"before-restore-{system_clock():%Y%m%dT%H%M%S.%fZ}"
    # A store that `dir` has left behind is replaced too, or there would be two.
    old = store_left_behind(config_path(ctx.obj).parent, data)
    asides = [aside, old / aside.name] if old else [aside]
    dated = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    with using_data_folder(data), leadership.alone(data), leadership.alone(old) if old else nullcontext():
        replaced = old if old and not backup.holds_data(data) else data
        if backup.holds_data(replaced) and not force:
            raise Conflict(f"{replaced} already holds data; give --force to move it aside")
        later = f"; the store that it replaces, with any later records, is in {replaced / aside.name}"
        detail = f"from {path}{later if backup.holds_data(replaced) else ''}"
        if (numbers := backup.last_numbers(replaced)) is None:
            detail += f"; {_NUMBERS_MAY_RECUR}"

        def note(tx: Tx) -> None:
            backup.go_on_above(tx, numbers or {})
            audit.record(tx, OPERATOR, "store.restored", "store", detail)

        restored = backup.restore(path, data, asides, MIGRATIONS, note)
    if numbers is None:
        output.note(f"warning: {_NUMBERS_MAY_RECUR}; have any program that collects them start over")
    if old:
        output.note(f"The store that was left in {old} is now in {old / aside.name}.")
    if restored.upgraded:
        output.note(
            "The backup has an earlier format, so the restored data was upgraded. "
            "To go back to an earlier Sayso, install it and run this command with it."
        )
    if json:
        moved_aside = aside if aside.exists() else None
        output.print_json({"data": data, "moved_aside": moved_aside, "dated": dated, **restored._asdict()})
        return
    output.say(f"Restored the database and {plural(restored.files, 'file')} to {data}.")
    # Copying a file can change its date.
    latest = f"; its latest event is from {_when(at)}" if (at := restored.latest_event_at) else ""
    output.say(f"The backup's file is dated {_when(dated)}{latest}.")
    if aside.exists():
        output.say(f"What was there is now in {aside}.")
    output.say(
        "Work done since the backup is forgotten and may run again: see `sayso runs list`, then serve."
    )


def _when(instant: datetime) -> str:
    return f"{format_instant(instant)} ({format_relative(instant, system_clock())})"
