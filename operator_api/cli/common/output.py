"""Printing. Other people's text is never read as markup, nor reaches the terminal as a control code."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from pydantic_core import to_jsonable_python
from rich.table import Table
from rich.text import Text

from gateway.util.clock import format_instant, format_relative, system_clock
from gateway.util.text import visible

_COLOURS = {
    "green": "approved answered verified sent acknowledged ok",
    "yellow": "pending proposed waiting waiting_approval waiting_answer backoff warning",
    "cyan": "waiting_turn queued running executing",
    "red": "failed rejected",
    "dim": "expired cancelled skipped withdrawn",
}


def print_json(value: object) -> None:
    print(json.dumps(to_jsonable_python(value), indent=2), flush=True)


def say(text: str) -> None:
    print(visible(text), flush=True)


def report(result: object, in_words: str, as_json: bool) -> None:
    """What a command has done."""
    if as_json:
        print_json(result)
    else:
        say(in_words)


def note(text: str) -> None:
    print(visible(text), file=sys.stderr, flush=True)


def status(name: str) -> Text:
    return Text(name, next((colour for colour, names in _COLOURS.items() if name in names.split()), ""))


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], if_empty: str | None = None
) -> None:
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold", no_wrap=column == "ID")
    for row in rows:
        table.add_row(*map(_cell, row))
    if table.rows:
        _print(table)
    elif if_empty:
        say(if_empty)


def print_section(heading: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        _print(Text(f"\n{heading}", "bold underline"))
        print_table(columns, rows)


def print_fields(fields: Mapping[str, object]) -> None:
    """Leaves out the empty ones."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in fields.items():
        if value not in (None, ""):
            grid.add_row(name, _cell(value))
    _print(grid)


def _cell(value: object) -> Text:
    match value:
        case Text():
            return value
        case datetime():
            return Text.assemble(
                format_instant(value), (f" ({format_relative(value, system_clock())})", "dim")
            )
        case None | "":
            return Text("-", "dim")
    return Text(visible(str(value)))


def _print(renderable: Table | Text) -> None:
    from rich.console import Console  # Most commands that change something print only a line.

    # In a pipe, lines stay whole so that grep and awk can use them.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(renderable)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
