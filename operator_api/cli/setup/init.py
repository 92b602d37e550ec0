"""`sayso init`."""

import os
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from gateway.config import Config
from gateway.config.load import FILE_NAME
from gateway.config.settings import ServerSettings
from gateway.util.errors import Conflict, Invalid
from operator_api.app import config_path
from operator_api.cli.common import output
from operator_api.cli.common.options import Json, commands
from operator_api.setup import first_config
from operator_api.setup.first_config import Answers
from scheduler.sandbox import bubblewrap

cli = commands()

_TELEGRAM, _SLACK, _MODEL = "Telegram", "Slack", "A model, for agent jobs"
_FIRST_JOB = "jobs add hello --at now --command 'echo hello' --require-approval --approval auto"


@cli.command()
def init(
    ctx: typer.Context,
    person: Annotated[str | None, typer.Option(help="The first approver. Default: your user name.")] = None,
    timezone: Annotated[str | None, typer.Option(help="For schedules. Default: UTC.")] = None,
    listen: Annotated[
        str, typer.Option(help="HOST:PORT of the API and the inbox.")
    ] = ServerSettings().listen,
    strict: Annotated[
        bool | None,
        typer.Option("--strict/--no-strict", help="After a no, start no step until a yes. Default: on."),
    ] = None,
    sandbox: Annotated[
        str | None, typer.Option(help="Keeps jobs from Sayso's own files: guard, confine or off.")
    ] = None,
    retention: Annotated[
        str | None,
        typer.Option(help="How long to keep runs, asks and events, such as 90d. Default: keep, for good."),
    ] = None,
    store_dir: Annotated[
        str | None, typer.Option(help="The data's folder. Default: .sayso beside the config.")
    ] = None,
    telegram_token: Annotated[
        str | None, typer.Option(help="From @BotFather.", rich_help_panel=_TELEGRAM)
    ] = None,
    telegram_api_url: Annotated[
        str | None, typer.Option(help="Your own Bot API server.", rich_help_panel=_TELEGRAM)
    ] = None,
    slack_bot_token: Annotated[
        str | None, typer.Option(help="Starts with xoxb-.", rich_help_panel=_SLACK)
    ] = None,
    slack_app_token: Annotated[
        str | None, typer.Option(help="Starts with xapp-.", rich_help_panel=_SLACK)
    ] = None,
    slack_id: Annotated[
        str | None, typer.Option(help="The person's member id.", rich_help_panel=_SLACK)
    ] = None,
    model: Annotated[str | None, typer.Option(help="Its name.", rich_help_panel=_MODEL)] = None,
    provider: Annotated[
        str | None, typer.Option(help="openai, anthropic or ollama.", rich_help_panel=_MODEL)
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(help="Another server than the provider's.", rich_help_panel=_MODEL)
    ] = None,
    api_key: Annotated[str | None, typer.Option(help="The provider's key.", rich_help_panel=_MODEL)] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, even in a terminal.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a config that exists.")] = False,
    json: Json = False,
) -> None:
    """Write a small working config.

    To keep a secret out of the config, export it or put it in sayso.env, and give '${NAME}' in single quotes.
    """
    path = config_path(ctx.obj)
    if path.is_dir():
        raise Invalid(f"{path} is a folder; name the file, as in --config {path / FILE_NAME}")
    if path.exists() and path.stat().st_size and not force:
        raise Conflict(f"{path} exists; edit it, or give --force to replace it")
    answers = Answers(
        person=_user_name() if person is None else person,
        listen=listen,
        timezone=timezone,
        strict=strict is not False,
        sandbox=sandbox,
        retention=retention,
        store_dir=store_dir,
        telegram_token=telegram_token,
        telegram_api_url=telegram_api_url,
        slack_bot_token=slack_bot_token,
        slack_app_token=slack_app_token,
        slack_id=slack_id,
        provider=provider,
        model=model,
        base_url=base_url,
        api_key=api_key,
    )
    if sys.stdin and sys.stdin.isatty() and not (yes or json):
        answers = _interview(answers, path, ask_name=person is None, ask_strict=strict is None)
    config = first_config.write(answers, path)
    if config.sandbox.mode != "off":
        try:
            bubblewrap.find()
        except Invalid as error:
            output.note(f"warning: no job can run yet, as {error}")
    sayso = f"sayso --config {shlex.quote(str(path))}" if ctx.obj else "sayso"
    steps = {f"{sayso} {command}": purpose for command, purpose in _next_steps(config).items()}
    if json:
        output.print_json({"path": path, "next": list(steps)})
        return
    output.say(f"Wrote {path}, which only you can read. Next:")
    for command, purpose in steps.items():
        output.say(f"\n  # {purpose}\n  {command}")


def _interview(answers: Answers, path: Path, *, ask_name: bool, ask_strict: bool) -> Answers:
    """Asks only what a safe approval on a phone needs, and what the flags have left open."""
    if not answers.telegram_token and not answers.slack_bot_token:
        output.say("To be asked on your phone, send /newbot to @BotFather in Telegram, and copy the token.")
        answers = _ask(
            answers, path, "telegram_token", "Bot token (not shown; Enter to skip)", "", secret=True
        )
    if ask_name:
        answers = _ask(answers, path, "person", "Your name, as decisions will show it", answers.person)
    if not answers.timezone:
        answers = _ask(answers, path, "timezone", "Time zone of your schedules", "UTC")
    if ask_strict:
        question = "After a no, stop a script's steps until a later yes (strict)?"
        answers = replace(answers, strict=typer.confirm(question, default=True))
    if not answers.sandbox and sys.platform == "linux":
        question = "Keep jobs from Sayso's config and data, with bubblewrap (sandbox)?"
        answers = replace(answers, sandbox="guard" if typer.confirm(question, default=True) else "off")
    if not answers.retention:
        question = "Remove runs, asks and events after 90 days, and keep the audit (retention)?"
        answers = replace(answers, retention="90d" if typer.confirm(question, default=True) else "keep")
    return answers


def _ask(
    answers: Answers, path: Path, field: str, question: str, default: str, *, secret: bool = False
) -> Answers:
    while True:
        typed = {field: typer.prompt(question, default, hide_input=secret, show_default=not secret)}
        try:
            # On its own, so that a fault in a flag is not blamed on this answer.
            replace(Answers("me", ServerSettings().listen), **typed).as_config(path)
        except Invalid as error:
            output.note(str(error))
        else:
            return replace(answers, **typed)


def _next_steps(config: Config) -> dict[str, str]:
    (person,) = config.directory.people
    steps: dict[str, str] = {}
    if "telegram" in config.channels:
        steps[f"pair telegram {person}"] = "Scan a code with your phone"
    steps |= {
        "doctor": "Check the set-up",
        _FIRST_JOB: "Add a job that needs a yes",
        "serve": "Run it, and be asked",
    }
    steps["inbox"] = "In another terminal: get a link to the web inbox (--qr for a phone)"
    if not config.channels:
        steps["jobs approve hello"] = "Approve there, or at the command line"
    return steps


def _user_name() -> str:
    name = os.environ.get("USER", "")
    return name if re.fullmatch(r"\w[\w.-]{0,63}", name) else "me"
