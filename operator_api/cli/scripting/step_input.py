"""A step's standard input, when it is a pipe."""

import os
import select
import stat
import time

_WAIT_FOR_OWN_PIPE = 60
_WAIT_FOR_SHARED_PIPE = 2
"""That of a `while read` loop, for one, which may have nothing more to give until the step is over."""


def wait_until_it_flows() -> None:
    """A pipeline's commands start together, but an earlier one may yet ask, and then give no input at all."""
    try:
        source = os.fstat(0)
    except OSError:
        return
    start = time.monotonic()
    while stat.S_ISFIFO(source.st_mode) and not select.select([0], [], [], 0.1)[0]:
        if time.monotonic() - start > (_WAIT_FOR_SHARED_PIPE if _parent_has(source) else _WAIT_FOR_OWN_PIPE):
            return


def is_own_pipe() -> bool:
    """Whether the pipe is for this step alone, so that nobody will miss what it reads ahead."""
    try:
        is_unnamed = os.readlink("/proc/self/fd/0").startswith("pipe:")  # noqa: PTH115  # pathlib is slow to load
        return is_unnamed and not _parent_has(os.fstat(0))
    except OSError:
        return False


def _parent_has(pipe: os.stat_result) -> bool:
    try:
        with os.scandir(f"/proc/{os.getppid()}/fd") as files:
            return any(os.path.samestat(file.stat(), pipe) for file in files)
    except OSError:
        return True
