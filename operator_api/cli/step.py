"""`sayso step`."""

import os
import select
import shlex
import subprocess
import sys
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Annotated

import typer

from gateway.asks.exits import PARKED
from gateway.errors import Invalid
from gateway.text import clip
from operator_api.cli.client import Client
from operator_api.cli.options import commands

cli = commands()

_KEPT_BYTES = 2**20
_SHOWN_COMMAND = 30_000


@cli.command(context_settings={"allow_interspersed_args": False})
def step(name: str, command: Annotated[list[str], typer.Argument(metavar="-- CMD...")]) -> None:
    """Run a command once in a run. When the script starts again, replay its output and exit status.

    Outside a run, this simply runs the command.
    """
    command = command[1:] if command[0] == "--" else command
    if not command or not name.strip():
        raise Invalid("give the step a name and a command: sayso step NAME -- CMD...")
    if "SAYSO_RUN_ID" not in os.environ:
        raise typer.Exit(_execute(command, name)[0])
    client = Client()
    steps = f"/v1/runs/{client.run_id}/steps"
    name = f"{parent}/{name.strip()}" if (parent := os.environ.get("SAYSO_STEP")) else name.strip()
    shown = clip(shlex.join(command).encode(errors="replace").decode(), _SHOWN_COMMAND)
    verdict = client.call("POST", f"{steps}/begin", {"name": name, "command": shown})
    if verdict["action"] == "wait":
        print(f"sayso: step {name} waits, as an ask is open", file=sys.stderr)
        raise typer.Exit(PARKED)
    if verdict["action"] == "replay":
        _pass_on(b64decode(verdict["output"]))
        if verdict["truncated"]:
            print(f"sayso: step {name} is done, but not all of its output was kept", file=sys.stderr)
        raise typer.Exit(verdict["exit_status"])
    status, printed = _execute(command, name)
    kept = {"output": b64encode(printed[:_KEPT_BYTES]).decode(), "truncated": len(printed) > _KEPT_BYTES}
    client.call("POST", f"{steps}/finish", {"name": name, "exit_status": status, **kept})
    raise typer.Exit(status)


def _execute(command: list[str], name: str) -> tuple[int, bytearray]:
    """The exit status, and the start of standard output, which is passed on as it comes."""
    printed = bytearray()
    reader, writer = os.pipe()
    try:
        child = subprocess.Popen(command, stdout=writer, env=os.environ | {"SAYSO_STEP": name})
    except OSError as error:
        print(f"sayso: cannot run {command[0]!r}: {error.strerror}", file=sys.stderr)
        return (127 if isinstance(error, FileNotFoundError) else 126), printed
    os.close(writer)
    # Something that it left in the background may hold the pipe, so its exit ends the step, not the pipe's.
    while True:
        exited = child.poll() is not None
        chunk = (
            os.read(reader, _KEPT_BYTES) if select.select([reader], [], [], 0 if exited else 0.1)[0] else None
        )
        if chunk:
            _pass_on(chunk)
            printed += chunk[: _KEPT_BYTES + 1 - len(printed)]
        if exited or chunk == b"":
            break
    status = child.wait()
    return (status if status >= 0 else 128 - status), printed


def _pass_on(data: bytes) -> None:
    with suppress(BrokenPipeError):  # `| head` must not keep the step from being recorded.
        while data:
            data = data[os.write(1, data) :]
