"""This process's copy of its run's ledger, from which finished steps are replayed with no request each."""

from __future__ import annotations

import atexit
import sys
import threading
from base64 import b64decode
from collections import Counter
from contextlib import suppress
from itertools import count

from sayso._api import Api, Json
from sayso._errors import Error, Expired, Rejected

_REPORTED_AT_ONCE = 1000


class Ledger:
    def __init__(self, api: Api) -> None:
        self.api = api
        self.steps = f"/v1/runs/{api.run_id}/steps"
        self.is_parked = False
        self.swallowed: Counter[tuple[int, str, str]] = Counter()
        """How often each thread or task has tried each ask or step since the run was told to wait."""
        self.met: set[str] = set()
        """The steps that this process has run or replayed."""
        self._lock = threading.Lock()
        self._finished: dict[str, Json] | None = None
        self._unreported: list[Json] = []
        self._taken: set[str] = set()
        atexit.register(self._report_at_exit)

    def take_name(self, call: str) -> str:
        """Equal calls are numbered, and which of them gets which number does not matter."""
        with self._lock:
            names = (call if number == 1 else f"{call}-{number}" for number in count(1))
            self._taken.add(name := next(each for each in names if each not in self._taken))
            return name

    def give_back(self, name: str) -> None:
        """After a failure, so that the next equal call is another try of this step and those inside it."""
        with self._lock:
            self._taken = {each for each in self._taken if not f"{each}/".startswith(f"{name}/")}

    def replay(self, step: Json) -> bytes | None:
        """The step's output. None if only the server can tell what is to happen."""
        with self._lock:
            if self._finished is None:
                self._finished = {
                    each["name"]: each for each in self.api.call("GET", f"{self.steps}/finished")
                }
            done = self._finished.pop(step["name"], None)
            if not done or (done["command"], done["folder"]) != (step["command"], step["folder"]):
                return None
            self._unreported.append({"name": step["name"], "shells": step["shells"]})
            return b64decode(done["output"])

    def post(self, path: str, body: Json | None = None, headers: dict[str, str] | None = None) -> Json:
        """The server judges each ask and step by the path that led there, so it is first told that."""
        self._report()
        _flush_output()
        return dict(self.api.call("POST", path, body, headers or {}, timeout=None))

    def _report(self) -> None:
        with self._lock:
            while batch := self._unreported[:_REPORTED_AT_ONCE]:
                self.api.call("POST", f"{self.steps}/replayed", {"steps": batch})
                del self._unreported[:_REPORTED_AT_ONCE]

    def _report_at_exit(self) -> None:
        with suppress(Error):  # Then a later step is asked about, as if these had been passed over.
            self._report()
            # Any exception exits with 1, as a no does. An empty report says that it got past its last ask.
            if not isinstance(getattr(sys, "last_value", None), (Rejected, Expired, type(None))):
                self.api.call("POST", f"{self.steps}/replayed", {"steps": []})


def _flush_output() -> None:
    """Python holds output back, and the log would then put it under a later step."""
    for stream in (sys.stdout, sys.stderr):
        # The program may have closed or replaced it, or be writing to it under a signal handler.
        with suppress(AttributeError, OSError, RuntimeError, ValueError):
            stream.flush()
