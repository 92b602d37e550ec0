"""`sayso step`."""

import fcntl
import os
import select
import shlex
import stat
import subprocess
import sys
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Annotated, Any

from gateway.asks.exits import PARKED
from gateway.errors import Invalid
from gateway.text import clip
from operator_api.cli.client import Client
from operator_api.cli.quick import Argument, QuickCommands

cli = QuickCommands()

_KEPT_BYTES = 2**20
_SHOWN_COMMAND = 30_000


@cli.command(options_first=True)
def step(
    name: Annotated[str, Argument()], command: Annotated[list[str], Argument(metavar="-- CMD...")]
) -> None:
    """Run a command once in a run. When the script starts again, replay its output and exit status.

    Outside a run, this simply runs the command.
    """
    command = command[1:] if command[0] == "--" else command
    if not command or not name.strip():
        raise Invalid("give the step a name and a command: sayso step NAME -- CMD...")
    if "SAYSO_RUN_ID" not in os.environ:
        sys.exit(_as_a_shell_would(_execute(command, name)[0]))
    path = f"{parent}/{name.strip()}" if (parent := os.environ.get("SAYSO_STEP")) else name.strip()
    sys.exit(_once(Client(), path, command))


def _once(client: Client, name: str, command: list[str]) -> int:
    steps = f"/v1/runs/{client.run_id}/steps"
    shown = clip(shlex.join(command).encode(errors="replace").decode(), _SHOWN_COMMAND)
    verdict = client.call("POST", f"{steps}/begin", {"name": name, "command": shown})
    if verdict["action"] == "replay":
        return _replay(name, verdict)
    if verdict["action"] == "run":
        status, printed = _execute(command, name)
        if status < 0:
            # It was cut off midway. Its end stays unknown, so a person is asked before it runs again.
            _note(f"step {name} was killed by signal {-status}")
            return _as_a_shell_would(status)
        kept = {"output": b64encode(printed[:_KEPT_BYTES]).decode(), "truncated": len(printed) > _KEPT_BYTES}
        end = {"name": name, "exit_status": status, **kept}
        if client.call("POST", f"{steps}/finish", end, timeout=None)["action"] == "done":
            return status
    _note(f"step {name} waits, as an ask is open")
    return PARKED


def _replay(name: str, verdict: dict[str, Any]) -> int:
    if not verdict["same_command"]:
        _note(f"step {name} is not run, as it has run before with another command")
    if verdict["truncated"] and _output_is_used():
        raise Invalid(
            f"step {name} is done, but its output was lost or is over 1 MiB, and the script uses it. "
            "Have the step write to a file itself"
        )
    _pass_on(b64decode(verdict["output"]))
    return int(verdict["exit_status"])


def _output_is_used() -> bool:
    """Whether standard output goes anywhere but to the run's own output, a log or /dev/null."""
    output = os.fstat(1)
    if stat.S_ISREG(output.st_mode):
        return not fcntl.fcntl(1, fcntl.F_GETFL) & os.O_APPEND
    return not stat.S_ISCHR(output.st_mode) and not os.path.samestat(output, os.fstat(2))


def _as_a_shell_would(status: int) -> int:
    return status if status >= 0 else 128 - status


def _note(text: str) -> None:
    print(f"sayso: {text}", file=sys.stderr)


def _execute(command: list[str], name: str) -> tuple[int, bytearray]:
    """The exit status, and the start of standard output, which is passed on as it comes."""
    printed = bytearray()
    reader, writer = os.pipe()
    try:
        child = subprocess.Popen(command, stdout=writer, env=os.environ | {"SAYSO_STEP": name})
    except OSError as error:
        _note(f"cannot run {command[0]!r}: {error.strerror}")
        return (127 if isinstance(error, FileNotFoundError) else 126), printed
    os.close(writer)
    # Something that it left in the background may hold the pipe, so its exit ends the step, not the pipe's.
    while True:
        exited = child.poll() is not None
        readable, _, _ = select.select([reader], [], [], 0 if exited else 0.1)
        chunk = os.read(reader, _KEPT_BYTES) if readable else None
        if chunk:
            _pass_on(chunk)
            printed += chunk[: _KEPT_BYTES + 1 - len(printed)]
        if exited or chunk == b"":
            break
    return child.wait(), printed


def _pass_on(data: bytes) -> None:
    with suppress(BrokenPipeError):  # `| head` must not keep the step from being recorded.
        while data:
            data = data[os.write(1, data) :]
