"""A command loads and builds only what it uses."""

import subprocess
import sys

import pytest
import typer

from operator_api.cli import tree as commands

SLOW_ANYWHERE = {"aiohttp", "alembic", "httpx", "jinja2", "jsonschema", "psycopg", "pydantic_ai", "tomlkit"}
ONLY_FOR_RUNS = {"psutil", "scheduler.dispatch", "scheduler.process", "scheduler.sandbox"}
ONLY_FOR_SERVING = {"operator_api.chat", "scheduler.jobs.script_steps", "scheduler.replay.recorder"}
ONLY_FOR_DATES = {"croniter", "dateutil"}
ONLY_FOR_OTHER_STORES = {"http.client", "sqlalchemy.dialects.postgresql"}
NOT_FOR_LISTS = {
    *SLOW_ANYWHERE,
    *ONLY_FOR_RUNS,
    *ONLY_FOR_SERVING,
    *ONLY_FOR_DATES,
    *ONLY_FOR_OTHER_STORES,
    "typer.rich_utils",
}
NOT_FOR_CHANGES = {*NOT_FOR_LISTS, "rich.console"}
NOT_FOR_HELP = {*SLOW_ANYWHERE, "connectors", "http.client", "scheduler", "sqlalchemy"}

_SAYING_WHAT_IS_LOADED = """
import sys
from operator_api.cli.main import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "unused"),
    [
        ("--help", NOT_FOR_HELP),
        ("--version", NOT_FOR_HELP),
        *((f"{group} list", NOT_FOR_LISTS) for group in ("jobs", "runs", "asks")),
        ("jobs disable nightly", NOT_FOR_CHANGES),
    ],
)
def test_what_a_command_does_not_use_is_not_loaded(tree, words, unused):
    tree.add_job("nightly", command="true", schedule={"cron": "0 2 * * *"})
    command = [sys.executable, "-c", _SAYING_WHAT_IS_LOADED, *words.split()]
    loaded = set(
        subprocess.run(command, cwd=tree.path, capture_output=True, text=True, check=True).stderr.split()
    )
    assert "typer" in loaded
    assert not loaded & unused


def test_only_the_subcommand_that_is_named_is_built():
    assert list(commands.load("jobs", "list").commands) == ["list"]
    assert {"add", "list"} < set(commands.load("jobs", "lsit").commands)


def test_a_mistyped_command_gets_a_suggestion():
    root = typer.main.get_command(commands.cli)
    with pytest.raises(Exception, match="Did you mean 'jobs'"):
        root.resolve_command(typer.Context(root), ["jbos"])
