"""Where `sayso` starts, and where an error becomes a message and an exit status."""

import gc
import io
import os
import sys
from importlib import import_module

from gateway.util.errors import Invalid, SaysoError
from gateway.util.text import visible

QUICK_COMMANDS = ("ask", "step", "hook")
_CLIENT_COMMANDS = (*QUICK_COMMANDS, "mcp")


def main() -> None:
    # Starting is mostly importing, which makes no garbage; and what is left at the end needs no collecting.
    # So the first collection comes later than most commands end.
    gc.set_threshold(300_000)
    gc.callbacks.append(lambda phase, info: gc.set_threshold(100_000))
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()


def run(arguments: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that know only ASCII
    try:
        arguments = _with_server_as_url(arguments)
        if any(argument.encode(errors="replace").decode() != argument for argument in _text_of(arguments)):
            raise Invalid(
                "an argument holds bytes that are not UTF-8; check the terminal's or the file's encoding"
            )
        status = _carry_out(arguments)
    except* SaysoError as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        print(f"sayso: {visible(str(error))}", file=sys.stderr)
        _report_unasked(arguments, str(error))
        status = error.exit_status if isinstance(error, SaysoError) else 1
    sys.exit(status)


def _with_server_as_url(arguments: list[str]) -> list[str]:
    """For the commands that only ever call the API: hands them the server as $SAYSO_URL, without typer."""
    options, rest = {}, arguments
    while rest[1:] and rest[0].partition("=")[0] in ("--server", "--config"):
        flag, equals, value = rest[0].partition("=")
        options[flag], rest = (value, rest[1:]) if equals else (rest[1], rest[2:])
    if not rest or rest[0] not in _CLIENT_COMMANDS:
        return arguments
    if "--config" in options:  # From it, `mcp wrap` learns which secrets to keep from its server.
        os.environ["SAYSO_CONFIG"] = options["--config"]
    # A run's token is good only at the address that the run was given.
    if "--server" in options or ("SAYSO_SERVER" in os.environ and "SAYSO_RUN_ID" not in os.environ):
        from operator_api.client.server import chosen_server

        if server := chosen_server(options.get("--server")):
            os.environ["SAYSO_URL"] = server
    return rest


def _carry_out(arguments: list[str]) -> int:
    name, *words = arguments or [""]
    call = (
        import_module(f"operator_api.cli.scripting.{name}").cli.read(words)
        if name in QUICK_COMMANDS
        else None
    )
    if call is None:
        from operator_api.cli.tree import cli

        _report_unasked(arguments, "its command line has a mistake; see the run's output")
        return int(cli(arguments, prog_name="sayso"))
    if "--" not in words and "--approve" in call.keywords.get("command", ()):
        print("sayso: --approve comes after the command, so nobody is asked; put it first", file=sys.stderr)
    try:  # These end as they do under typer.
        call()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would complain as it exits
        return 1
    return 0


def _report_unasked(arguments: list[str], cause: str) -> None:
    if "SAYSO_RUN_ID" in os.environ:
        from operator_api.cli.scripting import unasked

        unasked.report(arguments, cause)


def _text_of(arguments: list[str]) -> list[str]:
    """Leaves out a step's own command, which may be any bytes."""
    if arguments[:1] != ["step"]:
        return arguments
    has_options = "--approve" in arguments and "--" in arguments
    return arguments[: arguments.index("--") if has_options else 2]
