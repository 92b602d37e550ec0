"""What the kept stores' runs need around them, both to park and to resume."""

import os
import shlex
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psycopg

from gateway.store.postgres.database import Postgres
from operator_api.app import MIGRATIONS
from tests.support.worktree import agent_table

STORES = Path(__file__).parents[1] / "fixtures" / "stores"
WORKTREE = "<worktree>"
"""Stands in a kept store for the folder that it was made in."""

FILES = {
    "plan.txt": "+ one server\n",
    "form.json": '{"properties": {"replicas": {"type": "integer"}}, "required": ["replicas"]}',
    "release.py": """import os, sayso

EFFECTS = os.path.abspath("effects")
os.chdir("/")  # A yes is for the folder too.

def note(effect):
    with open(EFFECTS, "a") as effects:
        print(effect, file=effects)

@sayso.step
def pack(version: str) -> dict:
    note("pack")
    return {"file": f"app-{version}.tar"}

@sayso.gated
def upload(file: str, copies: int = 1) -> None:
    note(f"upload-{file}-{copies}")

upload(pack("2.4")["file"])
""",
}
"""In the worktree. The kept stores' runs were parked on exactly these, so add to them but change none."""


def write_files(worktree):
    for name, text in FILES.items():
        (worktree / name).write_text(text)


def configure(tree, model):
    policies = '[policies.both]\nquorum = 2\n[policies.bens]\napprovers = ["ben"]'
    tree.configure(agent_table(model), "[scheduler]\nshutdown_grace = 0", policies)


def load_into_sqlite(dump, worktree):
    (worktree / ".sayso").mkdir()
    with closing(sqlite3.connect(worktree / ".sayso" / "sayso.db")) as store:
        store.executescript(dump.read_text().replace(WORKTREE, str(worktree)))
        store.execute("PRAGMA journal_mode=WAL")


def load_into_postgres(dump, worktree, url):
    """Makes the tables as they were in the dump's format, and fills them with its rows."""
    with closing(sqlite3.connect(":memory:")) as source:
        source.executescript(dump.read_text().replace(WORKTREE, str(worktree)))
        (version,) = source.execute("SELECT version_num FROM alembic_version").fetchone()
        Postgres(url, 60, migrations_up_to(version, worktree / "migrations")).close()
        tables = source.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        with psycopg.connect(url) as target:
            target.execute("SET timezone = UTC; SET session_replication_role = replica")  # in any order
            for table in {name for (name,) in tables} - {"alembic_version", "sqlite_sequence"}:
                _copy_table(source, target, table)


def _copy_table(source, target, table):
    rows = source.execute(f"SELECT * FROM {table}")
    columns = [f'"{name}"' for name, *_ in rows.description]
    with target.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
    for name, *_ in rows.description:
        (sequence,) = target.execute("SELECT pg_get_serial_sequence(%s, %s)", (table, name)).fetchone()
        if sequence:
            target.execute(f'SELECT setval(%s, max("{name}")) FROM {table}', (sequence,))


def migrations_up_to(version, folder):
    folder.mkdir()
    for file in (file for each in MIGRATIONS for file in each.glob("[0-9]*.py") if file.name[:4] <= version):
        shutil.copy(file, folder)
    return [folder]


def path_with_stand_ins(folder):
    """A PATH on which `claude`, `codex` and `python3` are ours."""
    folder.mkdir()
    stand_in = [sys.executable, "-I", str(Path(__file__).with_name("stand_in.py"))]
    programs = {"claude": [*stand_in, "claude"], "codex": [*stand_in, "codex"], "python3": [sys.executable]}
    for name, words in programs.items():
        command = shlex.join(words)
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"
