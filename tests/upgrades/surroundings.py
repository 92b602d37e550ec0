"""What the kept stores' runs need around them, both to park and to resume."""

import os
import shlex
import sys
from pathlib import Path

from tests.support.worktree import agent_table

STORES = Path(__file__).parents[1] / "fixtures" / "stores"
WORKTREE = "<worktree>"
"""Stands in a kept store for the folder that it was made in."""


def configure(tree, model):
    tree.configure(agent_table(model), "[scheduler]\nshutdown_grace = 0", "[policies.both]\nquorum = 2")


def path_with_stand_ins(folder):
    """A PATH on which `claude` and `codex` are ours."""
    folder.mkdir()
    for name in ("claude", "codex"):
        command = shlex.join([sys.executable, "-I", str(Path(__file__).with_name("stand_in.py")), name])
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"
