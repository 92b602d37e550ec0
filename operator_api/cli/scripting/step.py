"""`sayso step`."""

import os
import select
import shlex
import subprocess
import sys
from base64 import b64decode
from collections.abc import Callable
from typing import Annotated, Any

from gateway.model.exits import EXIT_STATUS, PARKED
from gateway.util.errors import Invalid, SaysoError
from gateway.util.text import clip
from operator_api.cli.common.quick import Argument, Option, QuickCommands
from operator_api.cli.scripting import step_errors, step_input, step_output
from operator_api.cli.scripting.step_output import Recording, pass_on
from operator_api.cli.scripting.step_spool import Spool
from operator_api.cli.scripting.waiting import AskJson, ask_and_wait, claim, connect_seconds, note, why_not
from operator_api.client.api import Client
from sayso._attachments import attach_files, files_at_hand
from sayso._in_place import InPlace, stop_the_script

cli = QuickCommands()

_RECORDED_COMMAND = 30_000


@cli.command(options_first=True)
def step(
    name: Annotated[str, Argument()],
    command: Annotated[list[str], Argument(metavar="-- CMD...")],
    approve: Annotated[
        bool, Option("Show the command to an approver, and run it once on their yes.")
    ] = False,
    after_no: Annotated[bool, Option("This step is meant to run after a no.")] = False,
    title: Annotated[str | None, Option("The approval's title.")] = None,
    body: Annotated[str | None, Option("What the approver needs to know, beside the command.")] = None,
    attach: Annotated[
        list[str] | None,
        Option("A file to show. The yes is for exactly its content. Repeat it.", metavar="FILE"),
    ] = None,
    policy: Annotated[str | None, Option("Who is asked, and where.")] = None,
    timeout: Annotated[str | None, Option("When to give up waiting, such as 1h.")] = None,
    wait: Annotated[bool, Option("In a run: keep the script alive, and go on from this line.")] = False,
    connect_timeout: Annotated[str, Option("How long to try, if the server is away at first.")] = "10s",
) -> None:
    """Run a command once in a run. When the script starts again, replay its output and exit status.

    Outside a run it simply runs the command; with --approve, after waiting for the yes.

    If the command does not run: 1 rejected, 3 expired or cancelled, 4 unreachable, 75 run parked.
    """
    command = command[1:] if command[0] == "--" else command
    if not command or not (name := name.strip()):
        raise Invalid("give the step a name and a command: sayso step NAME -- CMD...")
    if parent := os.environ.get("SAYSO_STEP"):
        name = f"{parent}/{name}"
    approval = None
    if approve:
        shown = {"title": title or f"Run step {clip(name, 200)}?", "body": _described(command, body)}
        approval = shown | {"policy": policy, "timeout": timeout}
    elif any(given is not None for given in (title, body, attach, policy, timeout)):
        raise Invalid("--title, --body, --attach, --policy and --timeout are for an approval; add --approve")
    if "SAYSO_RUN_ID" in os.environ:
        sys.exit(_in_a_run(Client(), name, command, approval, attach, after_no, wait))
    if approval and (status := _wait_for_a_yes(Client(), approval, attach, connect_seconds(connect_timeout))):
        sys.exit(status)
    sys.exit(_as_a_shell_would(_execute(command, name, lambda piece: None)))


def _described(command: list[str], body: str | None) -> str:
    shown = f"Command:\n{shlex.join(command)}\n\nFolder: {_folder()}"
    return "\n\n".join(filter(None, (_printable(shown), body)))


def _printable(text: str) -> str:
    """Arguments and paths may hold bytes that are not UTF-8."""
    return os.fsencode(text).decode(errors="backslashreplace")


def _folder() -> str:
    try:
        return os.getcwd()  # noqa: PTH109  # pathlib is slow to load
    except OSError as error:
        raise Invalid(
            f"cannot tell the current folder ({error.strerror}); change to one that exists"
        ) from None


def _folder_if_any() -> str | None:
    try:
        return _printable(_folder())
    except Invalid:
        return None


def _wait_for_a_yes(
    client: Client, approval: AskJson, files: list[str] | None, connect_timeout: float
) -> int:
    request = {"kind": "approval", **approval}
    while True:
        asked = ask_and_wait(client, request, files, connect_timeout=connect_timeout)
        if asked["status"] != "approved":
            note(why_not(asked))
            return EXIT_STATUS[asked["status"]]
        if not (void := claim(client, asked)):
            return 0
        note(f"Asking again: {void}.")


def _in_a_run(
    client: Client,
    name: str,
    command: list[str],
    approval: AskJson | None,
    files: list[str] | None,
    after_no: bool,
    wait: bool,
) -> int:
    step_input.wait_until_it_flows()
    steps = f"/v1/runs/{client.run_id}/steps"
    start = {
        "name": name,
        "command": clip(shlex.join(command).encode(errors="replace").decode(), _RECORDED_COMMAND),
        "folder": _folder_if_any(),
        "after_no": after_no,
        "output_is_used": step_output.is_used(),
        "prints_to_log": step_output.goes_to_log(),
        # A subshell may become its last command, so the shell that asked is this process or its parent.
        "shells": [pid for pid in (os.getpid(), os.getppid()) if pid],
    }
    spool = Spool(client)
    verdict = InPlace(client, wait=wait).begin(
        lambda more: _begin(client, start | more, approval, files, spool)
    )
    if verdict["action"] == "replay":
        return _replay(client, name, verdict)
    if verdict["action"] == "refused":
        note(f"sayso: {verdict['reason']}")
        return int(verdict["exit_status"])
    if verdict["action"] == "run":
        recording = Recording(client)
        with spool.given_back():
            status = _execute(command, name, recording.add)
        if status < 0:
            # It was cut off midway. Its end stays unknown, so a person is asked before it runs again.
            note(f"sayso: step {name} was killed by signal {-status}")
            return _as_a_shell_would(status)
        if recording.lost and start["output_is_used"]:
            _warn(f"the output of step {name} {recording.lost}, so it cannot be replayed")
        # The status alone must not give a yes back, since any command may exit with it.
        parked = status == PARKED and not verdict.get("ask")
        end = {"name": name, "exit_status": status, "parked": parked, **recording.report()}
        if client.call("POST", f"{steps}/finish", end, timeout=None)["action"] == "done":
            return status
    note(f"sayso: step {name} waits, as an ask is open")
    if verdict["action"] == "stop":
        stop_the_script()
    return PARKED


def _begin(
    client: Client, start: dict[str, Any], approval: AskJson | None, files: list[str] | None, spool: Spool
) -> dict[str, Any]:
    path = f"/v1/runs/{client.run_id}/steps/begin"
    # A step that is done needs its files no longer, and may well have removed them.
    as_it_stands = {"approval": approval and approval | files_at_hand(files), "only_replay": bool(files)}
    verdict: dict[str, Any] = client.call("POST", path, start | as_it_stands)
    if approval and verdict["action"] == "new":
        verdict = client.call("POST", path, start | {"approval": approval | attach_files(client, files)})
    if verdict["action"] == "held":
        spool.start()
    return verdict


def _replay(client: Client, name: str, verdict: dict[str, Any]) -> int:
    if verdict["reason"]:
        _warn(verdict["reason"])
    elif not verdict["same_command"]:
        _warn(f"step {name} is not run, as it has run before with another command")
    elif verdict["repeated"]:
        _warn(f"step {name} has just run, so it is not run again; in a loop, give each turn its own name")
    try:
        if verdict["truncated"] and step_output.is_used():
            raise Invalid("it was not kept")
        if verdict["output_sha256"]:
            client.download(f"/v1/runs/{client.run_id}/outputs/{verdict['output_sha256']}", pass_on)
        else:
            pass_on(b64decode(verdict["output"]))
    except (OSError, SaysoError) as error:
        note(f"sayso: the output of step {name} cannot be replayed ({error}), so the script is stopped")
        stop_the_script()  # A pipe would hide an exit status, and go on with part of the data.
        return 2
    return int(verdict["exit_status"])


def _warn(text: str) -> None:
    """About a step that gives its result, to which our words must not be added."""
    if not step_output.includes_errors():
        note(f"sayso: {text}")


def _as_a_shell_would(status: int) -> int:
    return status if status >= 0 else 128 - status


def _execute(command: list[str], name: str, record: Callable[[bytes], None]) -> int:
    """The exit status. Standard output is passed on as it comes."""
    reader, writer = os.pipe()
    environment = os.environ | {"SAYSO_STEP": name}
    if not step_output.is_used():
        environment[step_output.LOG_PIPE] = str(os.fstat(writer).st_ino)
    errors = step_errors.ErrorRelay(environment) if step_errors.need_relay() else None
    try:
        stderr = errors.writer if errors else writer if step_output.includes_errors() else None
        child = subprocess.Popen(command, stdout=writer, stderr=stderr, env=environment)
    except OSError as error:
        note(f"sayso: cannot run {command[0]!r}: {error.strerror}")
        return 127 if isinstance(error, FileNotFoundError) else 126
    os.close(writer)
    if errors:
        os.close(errors.writer)
    if unwritten := _relay(child, reader, errors, record):
        note(f"sayso: cannot write the output of step {name}: {unwritten.strerror}")
    return child.wait() or int(unwritten is not None)


def _relay(
    child: subprocess.Popen[bytes],
    reader: int,
    errors: step_errors.ErrorRelay | None,
    record: Callable[[bytes], None],
) -> OSError | None:
    """Gives what kept the output from being written, for which the command must not be cut off midway."""
    unwritten, output, exited = None, [reader], False
    # Something that it left in the background may hold a pipe, so its exit ends the step, not the pipe's.
    while not exited and (pipes := output + ([errors.reader] if errors and errors.is_open else [])):
        exited = child.poll() is not None
        select.select(pipes, [], [], 0 if exited else 0.1)
        # Read first and written last, so that it follows all the output that was printed before it.
        complaint = errors.take() if errors else b""
        piece = os.read(reader, 2**20) if select.select(output, [], [], 0)[0] else None
        if piece == b"":
            output = []
        elif piece:
            record(piece)
            if errors:
                errors.make_way(1, piece)
            try:
                pass_on(piece)
            except OSError as error:
                unwritten = error
        if errors:
            errors.pass_on(complaint)
    if errors:
        errors.leave()
    return unwritten
