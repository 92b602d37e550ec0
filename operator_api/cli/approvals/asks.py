"""`sayso asks`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from gateway.model import wording
from gateway.model.arguments import Arguments, json_object, typed_changes
from gateway.model.asks import Ask, AskQuery
from gateway.model.responses import CommentRequest, MoreTime, Response
from gateway.util.errors import Invalid, NotFound
from gateway.util.fields import validated
from operator_api.cli.approvals import saving
from operator_api.cli.common import operations, output
from operator_api.cli.common.display.asks import print_ask, print_asks
from operator_api.cli.common.options import As, Json, Limit, commands
from operator_api.cli.common.target import Target, open_target

cli = commands("See and decide approvals and questions.")

AskId = Annotated[str, typer.Argument(metavar="ID", help="The ask's id.")]
Comment = Annotated[str | None, typer.Option("--comment", "--reason", help="Passed on to whoever asked.")]


@cli.command("list")
def list_asks(
    ctx: typer.Context,
    status: Annotated[str | None, typer.Option(help="Only asks with this status, such as pending.")] = None,
    search: Annotated[str | None, typer.Option(help="Words in an ask or in its decisions.")] = None,
    limit: Limit = 100,
    json: Json = False,
) -> None:
    """List asks, newest first."""
    query = validated(AskQuery, {"status": status, "search": search})
    asks = open_target(ctx).collect(operations.list_asks, query, limit)
    if json:
        output.print_json(asks)
    else:
        print_asks(asks)
    asks.note_if_cut()


@cli.command()
def show(ctx: typer.Context, ask_id: AskId, json: Json = False) -> None:
    """An ask in full, with its decision and deliveries."""
    ask = open_target(ctx).call(operations.get_ask, ask_id)
    if json:
        output.print_json(ask)
    else:
        print_ask(ask)


@cli.command()
def save(
    ctx: typer.Context,
    ask_id: AskId,
    name: Annotated[str | None, typer.Argument(help="The attachment's name. Default: all of them.")] = None,
    to: Annotated[Path, typer.Option(help="A folder, a file, or - for standard output.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Save an ask's attachments."""
    target = open_target(ctx)
    ask = target.call(operations.get_ask, ask_id)
    if not ask.attachments:
        raise NotFound(f"{ask.id} has no attachments")
    saving.save(target, ask.id, ask.attachments if name is None else [ask.attachment(name)], to, force=force)


@cli.command()
def approve(
    ctx: typer.Context,
    ask_id: AskId,
    comment: Comment = None,
    edit: Annotated[
        str | None,
        typer.Option(help="Approve this instead: the new text, or JSON of the arguments to change."),
    ] = None,
    grant: Annotated[
        str | None, typer.Option(help="run: this tool, for the rest of the run. job: exactly this, always.")
    ] = None,
    person: As = None,
    json: Json = False,
) -> None:
    """Say yes to an approval."""
    target, changes = open_target(ctx, person, decides=True), None
    if edit is not None:
        changes = _changes(target.call(operations.get_ask, ask_id).arguments, edit)
    _respond(target, ask_id, json, decision="approve", comment=comment, arguments=changes, grant=grant)


@cli.command()
def reject(
    ctx: typer.Context, ask_id: AskId, comment: Comment = None, person: As = None, json: Json = False
) -> None:
    """Say no to an approval."""
    _respond(open_target(ctx, person, decides=True), ask_id, json, decision="reject", comment=comment)


@cli.command()
def answer(
    ctx: typer.Context,
    ask_id: AskId,
    text: Annotated[
        list[str], typer.Argument(help="The answer. Or several options, or a form's NAME=VALUE pairs.")
    ],
    person: As = None,
    json: Json = False,
) -> None:
    """Answer a question."""
    target = open_target(ctx, person, decides=True)
    ask = target.call(operations.get_ask, ask_id)
    pairs = [each.partition("=") for each in text]
    values = {name: value for name, equals, value in pairs if equals and re.fullmatch(r"[\w.-]+", name)}
    if ask.form and len(values) == len(text):
        _respond(target, ask_id, json, values=values)
    elif text[1:] and not (ask.form or ask.multiple):
        raise Invalid(f"{ask.id} takes one answer; put it in quotes")
    else:
        _respond(target, ask_id, json, text="\n".join(text))


@cli.command()
def comment(ctx: typer.Context, ask_id: AskId, text: str, person: As = None, json: Json = False) -> None:
    """Ask back, or reply to a comment. It decides nothing."""
    target = open_target(ctx, person, decides=True)
    ask = target.call(operations.comment_on_ask, ask_id, validated(CommentRequest, {"text": text}))
    if json:
        output.print_json(ask)
    else:
        output.say(wording.comment_fate(ask))


@cli.command()
def extend(
    ctx: typer.Context,
    ask_id: AskId,
    by: Annotated[str | None, typer.Argument(help="Such as 2h. Default: the ask's own timeout.")] = None,
    person: As = None,
    json: Json = False,
) -> None:
    """Move an ask's deadline back."""
    target = open_target(ctx, person, decides=True)
    _report(target.call(operations.extend_ask, ask_id, validated(MoreTime, {"by": by})), json)


@cli.command()
def cancel(ctx: typer.Context, ask_id: AskId, person: As = None, json: Json = False) -> None:
    """Withdraw an ask."""
    _report(open_target(ctx, person or None).call(operations.cancel_ask, ask_id), json)


def _changes(arguments: Arguments | None, edit: str) -> Arguments:
    if not arguments:
        return {}
    # This edit is approved unseen, so JSON that names a sole text must not become that text.
    named = json_object(edit)
    return named if named and named.keys() == arguments.keys() else typed_changes(arguments, edit)


def _respond(target: Target, ask_id: str, json: bool, **response: object) -> None:
    _report(target.call(operations.answer_ask, ask_id, validated(Response, response)), json)


def _report(ask: Ask, json: bool) -> None:
    if json:
        output.print_json(ask)
    elif ask.status == "pending":
        output.say(". ".join([f"{ask.id} is still pending", *wording.standing(ask)]) + ".")
    else:
        output.say(f"{ask.id} {ask.summary}")
