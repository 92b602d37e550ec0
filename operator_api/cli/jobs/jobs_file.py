"""`sayso jobs apply`, `export` and `schema`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from gateway.store import Tx
from gateway.util.fields import validated
from gateway.util.files import read_text
from gateway.util.text import clip
from operator_api.cli.common import output
from operator_api.cli.common.options import As, Json
from operator_api.cli.common.target import Local, open_target, operation
from scheduler.jobs_file import applying, writing
from scheduler.jobs_file.location import location_of
from scheduler.jobs_file.models import Applied, ApplyRequest
from scheduler.jobs_file.schema import json_schema
from scheduler.jobs_file.writing import Exported

_WOULD = {"added": "to add", "changed": "to change", "removed": "to remove"}
_LONGEST_VALUE = 200


@operation("POST", "/v1/jobs-file")
def apply_jobs_file(tx: Tx, here: Local, body: ApplyRequest) -> Applied:
    return applying.apply(tx, here.app.jobs, here.app.config, body, here.actor)


@operation("GET", "/v1/jobs-file")
def export_jobs_file(tx: Tx, here: Local) -> Exported:
    return writing.export(tx, here.app.config, here.reader(tx))


def apply(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="TOML, with a table `jobs.NAME` for each job.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print what would change.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the jobs that this file made and no longer has.")
    ] = False,
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Make its jobs this file's own, whoever made them.")
    ] = False,
    person: As = None,
    json: Json = False,
) -> None:
    """Make the jobs match a file: wholly, or not at all."""
    fields = {"text": read_text(file), "location": location_of(file)}
    request = validated(ApplyRequest, fields | {"dry_run": dry_run, "prune": prune, "adopt": adopt})
    target = open_target(ctx, person, decides=not dry_run, create=not dry_run)
    if dry_run and isinstance(target, Local):  # This needs no data, so it can check a file anywhere.
        applied = target.app.store.write_now(apply_jobs_file.work, target, request)
    else:
        applied = target.call(apply_jobs_file, request)
    for outcome in applied.jobs:
        for warning in outcome.warnings:
            output.note(f"warning: {outcome.job}: {warning}")
    output.report(applied, _in_words(applied), json)
    if not dry_run and any(each.action in ("added", "changed") for each in applied.jobs):
        target.warn_without_daemon()


def export(ctx: typer.Context) -> None:
    """Print all jobs as a jobs file."""
    sys.stdout.buffer.write(open_target(ctx).call(export_jobs_file).text.encode())  # TOML is always UTF-8.


def schema() -> None:
    """Print the JSON Schema of a jobs file, for editors."""
    output.print_json(json_schema())


def _in_words(applied: Applied) -> str:
    words = _WOULD if applied.dry_run else {}
    lines = []
    for each in applied.jobs:
        remark = " (not in the file; --prune removes it)" if each.action == "left" else ""
        lines.append(
            f"{words.get(each.action, each.action):<9}  {each.job}{remark}{' (adopted)' * each.adopted}"
        )
        lines += [
            f"{'':13}{one.key}: {_shown(one.before)} -> {_shown(one.after)}" for one in each.differences
        ]
    counts = Counter(words.get(each.action, each.action) for each in applied.jobs)
    total = ", ".join(f"{count} {action}" for action, count in counts.items()) or "The file has no jobs"
    return "\n".join([*lines, f"{total}." + " This was a dry run." * applied.dry_run])


def _shown(value: object) -> str:
    return "(default)" if value is None else clip(writing.as_toml(value), _LONGEST_VALUE)
