"""All the commands, for typer. A subcommand's module is imported only when it is used."""

from copy import copy
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from operator_api.cli.common.options import refuse_with_a_server
from operator_api.cli.common.quick import QuickCommands

# Each command's module and its line in `sayso --help`, which imports none of them.
_COMMANDS = {
    "init": ("setup.init", "Write a small working config."),
    "pair": ("setup.pair", "Connect a person's account, with no id to look up."),
    "doctor": ("setup.doctor", "Check the set-up, and say how to mend what fails."),
    "serve": ("server.serve", "Run the API, the scheduler and the channels until stopped."),
    "worker": ("server.worker", "Advance runs, beside the servers of a cluster, until stopped."),
    "demo": ("setup.demo", "Watch a job wait for you, outlive its daemon, and carry on."),
    "inbox": ("approvals.inbox", "Print a one-use link that signs a person in to the web inbox."),
    "jobs": ("jobs.jobs", "Add, approve, run and inspect jobs."),
    "runs": ("jobs.runs", "Inspect, retry, update and cancel runs."),
    "sessions": ("jobs.sessions", "Read what runs did, in full."),
    "asks": ("approvals.asks", "See and decide approvals and questions."),
    "ask": ("scripting.ask", "Ask a person, and print the answer."),
    "step": ("scripting.step", "Run a command once in a run, however often its script starts."),
    "mcp": ("scripting.mcp", "Serve an agent tools for asking people, over MCP."),
    "hook": ("scripting.hook", "Send an agent's permission prompts to people."),
    "grants": ("approvals.grants", "See and revoke what has been allowed for a run or a job."),
    "away": ("approvals.away", "Send someone's asks to a deputy until they are back."),
    "audit": ("approvals.audit", "Who decided and changed what, when and where."),
    "schedule": ("jobs.schedule", "Send someone a message later."),
    "events": ("server.events", "The record of every transition, oldest first."),
    "channels": ("setup.channels", "See how the channels are doing, and try them."),
    "tokens": ("setup.tokens", "Make and revoke tokens for the HTTP API."),
    "backup": ("server.backup", "Save the database, and the jobs' task and memory files."),
    "restore": ("server.restore", "Go back to a backup. Stop the daemon first."),
    "prune": ("server.prune", "Remove what is too old to be kept."),
    "store": ("server.store", "Move to PostgreSQL."),
    "import": ("jobs.importing", "Bring in jobs from another tool."),
}
_WITH_A_SERVER = (
    "jobs",
    "runs",
    "sessions",
    "asks",
    "grants",
    "away",
    "audit",
    "prune",
    "ask",
    "step",
    "mcp",
    "hook",
)


def load(name: str, first_word: str | None = None) -> Any:
    """The command itself. If its first word names one of its subcommands, no other is built."""
    found = import_module(f"operator_api.cli.{_COMMANDS[name][0]}").cli
    declared = copy(found.for_typer() if isinstance(found, QuickCommands) else found)
    named = [each for each in declared.registered_commands if _name_of(each) == first_word]
    if named and len(declared.registered_commands) > 1:
        declared.registered_commands = named
        command: Any = typer.main.get_group(declared)
    else:
        command = typer.main.get_command(declared)
    command.name = name
    return command


def _name_of(command: Any) -> str:
    return command.name or typer.main.get_command_name(command.callback.__name__)


class _LazyGroup(TyperGroup):
    """It lists stand-ins, for help and completion, and loads a command once that is named."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = {name: TyperCommand(name, help=line) for name, (_, line) in _COMMANDS.items()}

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, words = super().resolve_command(ctx, args)
        if name is None:
            return None, None, words
        if name not in _WITH_A_SERVER and not (ctx.resilient_parsing or "--help" in words):
            refuse_with_a_server(ctx, f"sayso {name}")
        return name, load(name, *words[:1]), words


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
    server: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Work through this server, with $SAYSO_TOKEN. Default: $SAYSO_SERVER."
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Let unattended work stop and ask a person."""
    ctx.obj = config
