"""Inside a run: waiting for a person with the process alive. The `sayso` command shares this."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from sayso._api import Api, Json
from sayso._errors import Error


class InPlace:
    """For one ask or step. A step needs it even without `wait`, as another branch may be waiting."""

    def __init__(self, api: Api, *, wait: bool) -> None:
        self._api = api
        self._wait = wait
        self._id = os.urandom(8).hex()
        self._has_waited = self._has_left = False

    @property
    def query(self) -> dict[str, str]:
        """To add to an ask's request."""
        return {"waiter": self._id} if self._wait else {}

    def ask(self, send: Callable[[], Json]) -> Json:
        """The ask. If it is still open, the run must park."""
        return self._repeat(send, lambda asked: self._wait and asked["status"] == "pending")

    def begin(self, send: Callable[[Json], Json]) -> Json:
        """The step's verdict. `send` is given what to add to its request."""
        return self._repeat(
            lambda: send({"waiter": self._id, "in_place": self._wait, "woken": self._has_waited}),
            lambda verdict: verdict["action"] == "held",
        )

    def leave(self) -> None:
        self._has_left = True
        if self._has_waited:
            with suppress(Error):
                self._post("leave")

    def _repeat(self, send: Callable[[], Json], is_open: Callable[[Json], bool]) -> Json:
        """Each request reads the attached files anew, so a yes counts only if they are still the same."""
        try:
            reply = send()
            while is_open(reply) and self._is_woken():
                reply = send()
        except Exception:
            self.leave()
            raise
        return reply

    def _is_woken(self) -> bool:
        self._has_waited = True
        try:
            action = "wait" if self._has_left else self._post("wait")["action"]
        except Error:
            stop_the_script()  # Sayso has died, or ended the run. The script must not take that for a no.
            raise
        if action == "stop":
            stop_the_script()
        return action == "again" and not self._has_left

    def _post(self, action: str) -> Json:
        path = f"/v1/runs/{self._api.run_id}/steps/{action}"
        return dict(self._api.call("POST", path, {"waiter": self._id}, timeout=None))


def stop_the_script() -> None:
    if "SAYSO_MARK" in os.environ:  # Then the process group is the run's own.
        import signal  # slow to load, and rarely needed

        os.killpg(0, signal.SIGTERM)
