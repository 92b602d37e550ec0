"""`sayso ask`."""

import json as jsonlib
import os
import sys
from typing import Annotated, Any
from urllib.parse import urlencode

from gateway.model.exits import EXIT_STATUS
from gateway.util.errors import Invalid
from gateway.util.text import visible
from operator_api.cli.common.quick import Argument, Option, QuickCommands
from operator_api.cli.scripting.bodies import read_form, read_text
from operator_api.cli.scripting.waiting import AskJson, ask_and_wait, connect_seconds, note, why_not
from operator_api.client.api import Client
from sayso._api import keyed
from sayso._attachments import attach_files
from sayso._in_place import InPlace

cli = QuickCommands()


def _show_help(ctx: Any, wanted: bool) -> bool:
    if wanted:
        print(ctx.get_help())
        # `sayso ask --approval "$title" && deploy` must not deploy because the title is "--help".
        sys.exit(2 if "--approval" in sys.argv or "SAYSO_RUN_ID" in os.environ else 0)
    return wanted


@cli.command()
def ask(
    title: Annotated[str, Argument()],
    approval: Annotated[bool, Option("Ask for a yes or no, not for an answer.")] = False,
    body: Annotated[str | None, Option("What the person needs to know.")] = None,
    body_file: Annotated[
        str | None, Option("Text from a file, after --body; - is standard input.", metavar="PATH")
    ] = None,
    attach: Annotated[
        list[str] | None,
        Option("A file to send along. A yes is for exactly its content. Repeat it.", metavar="FILE"),
    ] = None,
    option: Annotated[list[str] | None, Option("An answer to choose from. Repeat it.")] = None,
    allow_other: Annotated[bool, Option("Also take answers beyond the options.")] = False,
    multiple: Annotated[bool, Option("Several options may be chosen. Prints one on each line.")] = False,
    form: Annotated[
        str | None,
        Option(
            "Ask for the fields of this flat JSON Schema. Prints their values as JSON.", metavar="SCHEMA.json"
        ),
    ] = None,
    policy: Annotated[str | None, Option("Who is asked, and where.")] = None,
    timeout: Annotated[str | None, Option("When to give up, such as 1h.")] = None,
    default: Annotated[str | None, Option("A question's answer if the timeout passes.")] = None,
    key: Annotated[str | None, Option("Names the ask, so that repeating it asks once.")] = None,
    wait: Annotated[bool, Option("In a run: keep the script alive, and go on from this line.")] = False,
    connect_timeout: Annotated[str, Option("How long to try, if the server is away at first.")] = "10s",
    json: Annotated[bool, Option("Print one JSON value.")] = False,
    help: Annotated[bool, Option("Show this.", callback=_show_help)] = False,
) -> None:
    """Ask a person, and print the answer. In a run this parks the run, unless --wait; outside, it waits.

    Exit status: 0 approved or answered, 1 rejected, 3 expired or cancelled, 4 unreachable, 75 run parked.
    """
    client = Client()
    request: AskJson = {
        "kind": "approval" if approval else "question",
        "title": title,
        "body": _body(body, body_file),
        "options": option,
        "allow_other": allow_other,
        "policy": policy,
        "timeout": timeout,
        "default": default,
    }
    # Left out unless they are used, since an older server would refuse them.
    request |= ({"multiple": True} if multiple else {}) | ({} if form is None else {"form": read_form(form)})
    if client.run_id:
        in_place, headers = InPlace(client, wait=wait), keyed(key) if key else {}
        origin = {"step": os.environ.get("SAYSO_STEP", ""), "shell": os.getppid() or "", **in_place.query}
        path = f"/v1/asks?{urlencode(origin)}"
        asked = in_place.ask(
            lambda: client.call("POST", path, request | attach_files(client, attach), headers)
        )
    else:
        asked = ask_and_wait(client, request, attach, key and key.strip(), connect_seconds(connect_timeout))
    _report(asked, json)
    sys.exit(EXIT_STATUS[asked["status"]])


def _body(text: str | None, file: str | None) -> str | None:
    if text == file == "-":
        raise Invalid("standard input can be read only once; give --body as text")
    if text != "-" and file is None:
        return text
    parts = (
        read_text("-", "body") if text == "-" else text,
        None if file is None else read_text(file, "body"),
    )
    if not (body := "\n\n".join(filter(None, parts))).strip():
        note("The body is empty, so they will see the title alone.")
    elif text and file and not (parts[1] or "").strip():
        note(f"{'Standard input' if file == '-' else file} is empty, so they will see --body alone.")
    return body


def _report(asked: AskJson, json: bool) -> None:
    status, answer = asked["status"], asked["answer"]
    if isinstance(chosen := asked.get("values"), list):
        answer = "\n".join(chosen)
    if json:
        print(jsonlib.dumps(asked, indent=2))
    elif answer is not None:
        print(visible(answer) if sys.stdout.isatty() else answer)
    elif status in ("approved", "rejected"):
        print(status)
    if status == "pending":
        note(f"Parked until {asked['id']} is answered.")
    elif asked["defaulted"]:
        note("Nobody answered in time, so this is the default.")
    elif EXIT_STATUS[status]:
        note(why_not(asked))
