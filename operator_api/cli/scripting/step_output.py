"""A step's standard output: passed on as it comes, and kept for replay."""

import fcntl
import io
import os
import stat
from base64 import b64encode
from contextlib import suppress
from typing import IO, Any

from gateway.util.errors import SaysoError
from operator_api.client.api import Client

LOG_PIPE = "SAYSO_LOG_PIPE"

_MIB = 2**20


class Recording:
    """In memory while it is small, and then in a temporary file."""

    def __init__(self, client: Client) -> None:
        self.lost: str | None = None
        """Why it could not be kept."""
        self._client = client
        self._kept: IO[bytes] = io.BytesIO()
        self._most_mib: int | None = None

    def add(self, piece: bytes) -> None:
        if self.lost:
            return
        size = self._kept.tell() + len(piece)
        try:
            if size > _MIB and self._most_mib is None:
                self._move_to_a_file()
            if self._most_mib and size > self._most_mib * _MIB:
                self._give_up(f"is over {self._most_mib} MiB")
            else:
                self._kept.write(piece)
                self._kept.flush()
        except (OSError, SaysoError) as error:
            self._give_up(f"could not be kept ({error})")

    def report(self) -> dict[str, Any]:
        """Its part of the step's result."""
        if self.lost:
            return {"truncated": True}
        if isinstance(self._kept, io.BytesIO):
            return {"output": b64encode(self._kept.getvalue()).decode()}
        return {"output_sha256": self._client.upload(self._kept)}

    def _move_to_a_file(self) -> None:
        from tempfile import TemporaryFile  # slow to load, and rarely needed

        self._most_mib = self._client.call("GET", "/v1/files/limits")["step_output_mib"]
        self._kept.seek(0)
        start, self._kept = self._kept.read(), TemporaryFile()  # noqa: SIM115  # It goes with the process.
        self._kept.write(start)

    def _give_up(self, why: str) -> None:
        self.lost = why
        with suppress(OSError):
            self._kept.close()


def pass_on(data: bytes, stream: int = 1) -> None:
    """Raises OSError, unless the reader has merely had enough, as `head` has."""
    with suppress(BrokenPipeError):
        while data:
            data = data[os.write(stream, data) :]


def includes_errors() -> bool:
    """Whether standard error is part of the output that the script uses, as after `2>&1 |`."""
    return is_used() and os.path.samestat(os.fstat(1), os.fstat(2))


def is_used() -> bool:
    """Whether standard output goes anywhere but to the run's log, a log file, a terminal or /dev/null."""
    output = os.fstat(1)
    if stat.S_ISREG(output.st_mode):
        is_appended_to = fcntl.fcntl(1, fcntl.F_GETFL) & os.O_APPEND
        return not (is_appended_to and os.path.samestat(output, os.fstat(2)))
    return not stat.S_ISCHR(output.st_mode) and not goes_to_log()


def goes_to_log() -> bool:
    return os.environ.get(LOG_PIPE) == str(os.fstat(1).st_ino)
