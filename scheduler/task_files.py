"""Where task files are, and how a new one starts."""

import os
from pathlib import Path

from gateway.config import Config
from gateway.errors import Invalid

_TEMPLATE = """# {job}

## Task

<!-- What should be done? This file is read anew for each run. -->

## Done when

<!-- How can one tell that it has been done? -->

## Notes

<!-- What should be left alone, and when should a person be asked? -->
"""


def default_for(job: str) -> str:
    return f".sayso/jobs/{job}.md"


def expanded(typed: str) -> Path:
    try:
        return Path(typed).expanduser()
    except RuntimeError:  # There is no such user, so it is only a name.
        return Path(typed)


def portable(file: str, config: Config) -> str:
    """Relative if it is under the worktree, so that the worktree can move."""
    path = config.worktree / expanded(file)
    if ".." in path.parts:
        path = Path(os.path.realpath(path.parent), path.name)
    return str(path.relative_to(config.worktree) if path.is_relative_to(config.worktree) else path)


def is_unfilled(task: str, job: str) -> bool:
    return task.split() == _TEMPLATE.format(job=job).split()


def create_if_missing(file: str, job: str, config: Config) -> None:
    path = config.worktree / file
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_TEMPLATE.format(job=job), "utf-8")
    except OSError as error:
        raise Invalid(f"cannot create the task file {path}: {error.strerror}") from None
