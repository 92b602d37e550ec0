"""The HTTP client of the commands that scripts and agents run. It must load quickly."""

import json
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any

from gateway.asks.exits import UNREACHABLE
from gateway.errors import Invalid, SaysoError

_LOOPBACK = re.compile(r"https?://(127\.[\d.]+|localhost|\[::1\])(?:[:/]|$)")


class Unreachable(SaysoError):
    exit_status = UNREACHABLE


class Refused(Invalid):
    """The server's no, whose exit status cannot be mistaken for a person's."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would turn a POST into a GET, and either lose the token or hand it to another host."""

    def redirect_request(self, *details: Any) -> None:
        return None


class Client:
    def __init__(self) -> None:
        self.run_id = os.environ.get("SAYSO_RUN_ID")
        self._url = os.environ.get("SAYSO_URL", "").strip().rstrip("/")
        self._token = os.environ.get("SAYSO_TOKEN", "").strip()
        if not re.fullmatch(r"https?://[!-~]+", self._url, re.IGNORECASE):
            raise Invalid("set SAYSO_URL to the server's address, such as http://127.0.0.1:8787")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise Invalid("set SAYSO_TOKEN; on the server, `sayso tokens create NAME --scope ask` makes one")
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({} if _LOOPBACK.match(self._url) else None), _NoRedirects
        )

    def _open(self, request: urllib.request.Request, timeout: float | None) -> Any:
        """A run waits out its store's outage, or a step that ended meanwhile would count as cut off."""
        while True:
            try:
                return self._opener.open(request, timeout=timeout)
            except urllib.error.HTTPError as error:
                if not (self.run_id and error.code == 503):
                    raise
            time.sleep(1)

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] = {},
        timeout: float | None = 60,
    ) -> Any:
        """Raises Refused, or Unreachable if it may be worth trying again."""
        try:
            request = urllib.request.Request(
                self._url + path,
                None if body is None else json.dumps(body).encode(),
                {"Content-Type": "application/json", **headers},
                method=method,
            )
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
            with self._open(request, timeout) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            detail = _problem_in(error)
            if detail and error.code < 500:
                raise Refused(error.code, detail) from None
            elsewhere = error.headers.get("Location")
            cause: object = detail or (f"it redirects to {elsewhere}" if elsewhere else error)
        except json.JSONDecodeError:
            cause = "something else answers there"
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
        raise self.unreachable(cause)

    def unreachable(self, cause: object) -> Unreachable:
        return Unreachable(
            f"cannot reach Sayso at {self._url}: {cause}. Check SAYSO_URL, and that `sayso serve` runs"
        )


def _problem_in(error: urllib.error.HTTPError) -> str | None:
    """None if it is not from Sayso, but from a proxy for one."""
    try:
        ours = error.headers.get_content_type() == "application/problem+json"
        return str(json.load(error)["detail"]) if ours else None
    except (OSError, HTTPException, ValueError, KeyError, TypeError):
        return None
