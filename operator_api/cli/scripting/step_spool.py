"""The piped input of a step that is held. Left unread, it would keep the step before it at work."""

import os
import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

from gateway.util.errors import SaysoError
from operator_api.cli.scripting import step_input
from operator_api.client.api import Client

_MIB = 2**20


class Spool:
    """Keeps the input in a temporary file. What it cannot keep stays in the pipe, so none is lost."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._thread: Thread | None = None
        self._size = 0

    def start(self) -> None:
        if self._thread or not step_input.is_own_pipe():
            return
        from shutil import which  # These are slow to load, and rarely needed.
        from tempfile import TemporaryFile

        if not (cat := which("cat", path=os.defpath)):
            return
        with suppress(OSError, SaysoError):
            room = self._client.call("GET", "/v1/files/limits")["step_output_mib"] * _MIB
            self._cat, self._file = cat, TemporaryFile()  # noqa: SIM115  # It goes with the process.
            stopped, self._stop = os.pipe()
            self._thread = Thread(target=self._take_in, args=(room, stopped), daemon=True)
            self._thread.start()

    @contextmanager
    def given_back(self) -> Iterator[None]:
        """Within this, standard input has what was taken in, and then the rest as it comes."""
        if self._thread:
            os.close(self._stop)
            self._thread.join()
        if not self._size:
            yield
            return
        kept, (reader, writer) = self._file.fileno(), os.pipe()
        try:
            cat = subprocess.Popen([self._cat, f"/proc/self/fd/{kept}", "-"], stdout=writer, pass_fds=[kept])
        except OSError as error:
            raise SaysoError(f"cannot give the step its input, so it was not run: {error.strerror}") from None
        os.dup2(reader, 0)
        os.close(reader)
        os.close(writer)
        try:
            yield
        finally:
            cat.kill()  # A writer such as `tail -f` goes on for as long as it has a reader.
            cat.wait()

    def _take_in(self, room: int, stopped: int) -> None:
        with suppress(OSError):  # Such as a full disk. Unlike a read, a splice takes only what it can write.
            while self._size < room and stopped not in select.select([0, stopped], [], [])[0]:
                if not (moved := os.splice(0, self._file.fileno(), min(_MIB, room - self._size))):
                    return
                self._size += moved
