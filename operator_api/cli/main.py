"""The `sayso` command. A subcommand's module is imported only when it is used."""

import gc
import io
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gateway.errors import Invalid, SaysoError
from gateway.text import visible

_COMMANDS = (
    *("init", "pair", "doctor", "serve", "worker", "demo", "inbox"),
    *("jobs", "runs", "sessions", "asks", "ask", "step", "mcp", "hook", "grants", "audit", "schedule"),
    *("events", "channels", "tokens", "backup", "restore", "store", "import"),
)
_MODULES = {"import": "moving_in"}


class _LazyGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _COMMANDS:
            return None
        command = typer.main.get_command(
            import_module(f"operator_api.cli.{_MODULES.get(cmd_name, cmd_name)}").cli
        )
        command.name = cmd_name
        return command


cli = typer.Typer(cls=_LazyGroup, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sayso {version('sayso')}")
        raise typer.Exit


@cli.callback()
def sayso(
    ctx: typer.Context,
    config: Annotated[
        Path | None, typer.Option(help="The config file. Default: $SAYSO_CONFIG, else ./sayso.toml.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Let unattended work stop and ask a person."""
    ctx.obj = config


def main() -> None:
    # Starting is mostly importing, which makes no garbage; and what is left at the end needs no collecting.
    gc.set_threshold(100_000)
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()


def run(arguments: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that know only ASCII
    try:
        if any(argument.encode(errors="replace").decode() != argument for argument in _text_of(arguments)):
            raise Invalid(
                "an argument holds bytes that are not UTF-8; check the terminal's or the file's encoding"
            )
        cli(arguments, prog_name="sayso")
    except* SaysoError as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        print(f"sayso: {visible(str(error))}", file=sys.stderr)
        status = error.exit_status if isinstance(error, SaysoError) else 1
    sys.exit(status)


def _text_of(arguments: list[str]) -> list[str]:
    """Leaves out a step's own command, which may be any bytes."""
    return arguments[:2] if arguments[:1] == ["step"] else arguments
