"""Calling the HTTP API. The `sayso` command does so at every step, so this must load quickly."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Mapping
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote

from sayso._errors import Error, Refused, Unreachable

if TYPE_CHECKING:
    from sayso._transport import Reply, Sink

Json = dict[str, Any]

_LONGEST_KEY = 255  # that the API takes


def is_address(url: str) -> bool:
    return bool(re.fullmatch(r"https?://[!-~]+", url, re.IGNORECASE))


def keyed(key: str) -> dict[str, str]:
    """The header that makes a repeated request the same ask."""
    name = quote(key.strip(), safe="/:", errors="backslashreplace")
    if len(name) > _LONGEST_KEY:
        import hashlib  # It loads OpenSSL, which most asks can do without.

        name = hashlib.sha256(name.encode()).hexdigest()
    return {"Idempotency-Key": name}


class Api:
    # The `sayso` command has its own kinds of these, which carry an exit status.
    invalid_error: type[Exception] = Error
    refused_error: type[Refused] = Refused
    unreachable_error: type[Unreachable] = Unreachable

    def __init__(self, url: str | None = None, scope: str = "ask", *, token: str | None = None) -> None:
        """`url` and `token` replace the environment's. `scope` is what to suggest if there is no token."""
        from sayso._transport import exchange  # Commands that work on the store need no HTTP library.

        self._exchange = exchange
        self.run_id = os.environ.get("SAYSO_RUN_ID") if token is None else None
        self._url = (url or os.environ.get("SAYSO_URL", "")).strip().rstrip("/")
        self._token = (os.environ.get("SAYSO_TOKEN", "") if token is None else token).strip()
        if not is_address(self._url):
            raise self.invalid_error("set SAYSO_URL to the server's address, such as http://127.0.0.1:8787")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise self.invalid_error(
                f"set SAYSO_TOKEN; on the server, `sayso tokens create NAME --scope {scope}` makes one"
            )

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] = {},
        timeout: float | None = 60,
    ) -> Any:
        """Raises Refused, or Unreachable if it may be worth trying again."""
        content = b"" if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **headers, **self._authorization}
        reply = self._reply(lambda: self._exchange(method, self._url + path, headers, content, timeout))
        return self._json(reply)

    def upload(self, file: IO[bytes]) -> str:
        """The SHA-256 of what the server received."""

        def send() -> Reply:
            about = {
                "Content-Type": "application/octet-stream",
                "Content-Length": str(file.seek(0, os.SEEK_END)),
            }
            file.seek(0)
            return self._exchange("POST", f"{self._url}/v1/files", about | self._authorization, file)

        return str(self._json(self._reply(send))["sha256"])

    def download(self, path: str, sink: Sink) -> None:
        reply = self._reply(
            lambda: self._exchange("GET", self._url + path, self._authorization, None, sink=sink)
        )
        if reply.body:  # A proxy has sent it on without its length.
            sink(reply.body)

    @property
    def _authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._token}"}

    def _reply(self, send: Callable[[], Reply]) -> Reply:
        try:
            reply = send()
            # A run waits out its store's outage, or a step that ended meanwhile would count as cut off.
            while self.run_id and reply.status == 503:
                time.sleep(1)
                reply = send()
        except (OSError, ValueError) as error:
            raise self.unreachable(getattr(error, "reason", error)) from None
        if not 200 <= reply.status < 300:
            raise self._failure(reply)
        return reply

    def _json(self, reply: Reply) -> Any:
        try:
            return json.loads(reply.body)
        except ValueError:
            raise self.unreachable("something else answers there") from None

    def wait_for(self, ask_id: str, seconds: float, grace: float = 20, comments: int | None = None) -> Any:
        """The ask, once it has closed, has more `comments`, or the time is up. With many waits, sooner."""
        query = f"wait={seconds:.3f}" + ("" if comments is None else f"&comments={comments}")
        try:
            return self.call("GET", f"/v1/asks/{ask_id}?{query}", timeout=seconds + grace)
        except Refused as refusal:
            if refusal.status != 429:
                raise
        time.sleep(min(seconds, 2))
        return self.call("GET", f"/v1/asks/{ask_id}", timeout=grace)

    def unreachable(self, cause: object) -> Unreachable:
        return self.unreachable_error(
            f"cannot reach Sayso at {self._url}: {cause}. Check that address, and that `sayso serve` runs"
        )

    def _failure(self, reply: Reply) -> Error:
        if detail := _problem_in(reply):
            return (
                self.refused_error(detail, reply.status) if reply.status < 500 else self.unreachable(detail)
            )
        if elsewhere := reply.headers.get("location"):
            return self.unreachable(f"it redirects to {elsewhere}")
        return self.unreachable(f"HTTP Error {reply.status}: {reply.reason}")


def _problem_in(reply: Reply) -> str | None:
    """None if it is not from Sayso, but from a proxy for one."""
    ours = reply.headers.get("content-type", "").lower().startswith("application/problem+json")
    try:
        return str(json.loads(reply.body)["detail"]) if ours else None
    except (ValueError, KeyError, TypeError):
        return None
