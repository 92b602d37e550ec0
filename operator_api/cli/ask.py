"""`sayso ask`."""

import json as jsonlib
import os
import secrets
import signal
import sys
import time
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any
from urllib.parse import quote

import typer

from gateway.asks.exits import EXIT_STATUS
from gateway.clock import system_clock
from gateway.errors import SaysoError
from gateway.text import visible
from operator_api.cli.client import Client, Unreachable
from operator_api.cli.options import Json, commands

cli = commands()

AskJson = dict[str, Any]

_TRIES_TO_OPEN = 3
_PAST_DEADLINE = timedelta(seconds=30)


def _show_help(ctx: typer.Context, wanted: bool) -> None:
    if wanted:
        typer.echo(ctx.get_help())
        # `sayso ask --approval "$title" && deploy` must not deploy because the title is "--help".
        raise typer.Exit(2 if "--approval" in sys.argv or "SAYSO_RUN_ID" in os.environ else 0)


@cli.command(add_help_option=False)
def ask(
    title: str,
    approval: Annotated[
        bool, typer.Option("--approval", help="Ask for a yes or no, not for an answer.")
    ] = False,
    body: Annotated[str | None, typer.Option(help="What the person needs to know.")] = None,
    option: Annotated[list[str] | None, typer.Option(help="An answer to choose from. Repeat it.")] = None,
    allow_other: Annotated[
        bool, typer.Option("--allow-other", help="Also take answers beyond the options.")
    ] = False,
    policy: Annotated[str | None, typer.Option(help="Who is asked, and where.")] = None,
    timeout: Annotated[str | None, typer.Option(help="When to give up, such as 1h.")] = None,
    default: Annotated[str | None, typer.Option(help="A question's answer if the timeout passes.")] = None,
    key: Annotated[str | None, typer.Option(help="Names the ask, so that repeating it asks once.")] = None,
    json: Json = False,
    help: Annotated[
        bool, typer.Option("--help", callback=_show_help, is_eager=True, help="Show this.")
    ] = False,
) -> None:
    """Ask a person, and print the answer. Inside a run this parks the run; outside, it waits.

    Exit status: 0 approved or answered, 1 rejected, 3 expired or cancelled, 4 unreachable, 75 run parked.
    """
    client = Client()
    request = {
        "kind": "approval" if approval else "question",
        "title": title,
        "body": body,
        "options": option,
        "allow_other": allow_other,
        "policy": policy,
        "timeout": timeout,
        "default": default,
    }
    if client.run_id:
        step = quote(os.environ.get("SAYSO_STEP", ""), safe="")
        asked = client.call("POST", f"/v1/asks?step={step}", request, _keyed(key) if key else {})
    else:
        asked = _wait(client, _open(client, request, key or secrets.token_hex(16)))
    _report(asked, json)
    raise typer.Exit(EXIT_STATUS[asked["status"]])


def _keyed(key: str) -> dict[str, str]:
    return {"Idempotency-Key": quote(key.strip(), safe="/:")}


def _open(client: Client, request: AskJson, key: str) -> Any:
    for _ in range(_TRIES_TO_OPEN - 1):
        with suppress(Unreachable):
            return client.call("POST", "/v1/asks", request, _keyed(key))
        time.sleep(1)
    return client.call("POST", "/v1/asks", request, _keyed(key))


def _wait(client: Client, asked: AskJson) -> AskJson:
    path = f"/v1/asks/{asked['id']}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if asked["status"] == "pending":
            _note(f"Waiting for an answer to {asked['id']}…")
        reachable = True
        while asked["status"] == "pending":
            try:
                asked, reachable = client.call("GET", f"{path}?wait=25"), True
            except Unreachable:
                deadline = asked["expires_at"] and datetime.fromisoformat(asked["expires_at"])
                if deadline and deadline + _PAST_DEADLINE < system_clock():
                    raise
                if reachable:
                    _note("The server is away; still waiting.")
                reachable = False
                time.sleep(0.5)
    except KeyboardInterrupt:
        # Nobody should be left approving something that no longer waits.
        with suppress(SaysoError):
            client.call("POST", f"{path}/cancel", timeout=5)
            _note(f"Withdrew {asked['id']}.")
        raise typer.Exit(130) from None
    return asked


def _report(asked: AskJson, json: bool) -> None:
    status, answer = asked["status"], asked["answer"]
    if json:
        print(jsonlib.dumps(asked, indent=2))
    elif answer is not None:
        print(visible(answer) if sys.stdout.isatty() else answer)
    elif status in ("approved", "rejected"):
        print(status)
    if status == "pending":
        _note(f"Parked until {asked['id']} is answered.")
    elif asked["defaulted"]:
        _note("Nobody answered in time, so this is the default.")
    elif status == "rejected":
        decision = asked["decisions"][-1]
        _note(
            f"Rejected by {decision['person']}" + (f": {decision['comment']}" if decision["comment"] else ".")
        )
    elif status in ("expired", "cancelled"):
        _note(f"No answer: the ask {'expired' if status == 'expired' else 'was cancelled'}.")


def _note(text: str) -> None:
    print(visible(text), file=sys.stderr, flush=True)
