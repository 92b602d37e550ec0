"""One ask from outside a run: stay until it closes, and leave none behind."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from datetime import datetime, timedelta, timezone

from sayso._api import Api, Json, keyed
from sayso._errors import Refused, Unreachable

Note = Callable[[str], None]

_PAST_DEADLINE = timedelta(seconds=30)
_SIGN_OF_LIFE = 300  # Some CI systems end a job that has printed nothing for ten minutes.
_TIME_TO_WITHDRAW = 5  # A cancelled CI job is killed soon after its signal.


def persist(attempt: Callable[[], Json], seconds: float, note: Note | None = None) -> Json:
    """Tries again for that long while the server is away."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except Unreachable:
            if time.monotonic() >= deadline:
                raise
        if note:
            note("The server does not answer; trying again.")
        note = None
        time.sleep(0.5)


class Waiter:
    def __init__(self, api: Api, request: Json, key: str | None, note: Note) -> None:
        self._api = api
        self._request = request
        self._headers = keyed(key or os.urandom(16).hex())
        self._note = note
        self._asked: Json | None = None

    def open(self, connect_timeout: float) -> Json:
        """The ask as it stands. If its key was used before, it may have closed."""
        self._asked = persist(self._store, connect_timeout, self._note)
        return self._asked

    def wait(self, asked: Json) -> Json:
        """Its outcome or, if an edit replaces it, that of its successor."""
        said, said_at, away = "", 0.0, False
        while asked["status"] == "pending" or asked.get("replaced_by"):
            if asked["status"] == "pending":
                news = "The server is away; still waiting." if away else _standing(asked)
                if news != said or time.monotonic() - said_at > _SIGN_OF_LIFE:
                    self._note(news)
                    said, said_at = news, time.monotonic()
            try:
                self._asked = asked = self._next(asked, 0 if away else 25)
                away = False
            except Unreachable:
                deadline = _deadline(asked)
                if deadline and deadline + _PAST_DEADLINE < datetime.now(timezone.utc):
                    raise
                away = True
                time.sleep(0.5)
        return asked

    def withdraw(self) -> None:
        """Nobody should be left approving something that no longer waits."""
        asked = self._asked

        def cancel() -> Json:
            # If our request was cut off it may have been stored all the same, and repeating it gives the id.
            ask = asked or self._store(2)
            ask_id = ask.get("replaced_by") or ask["id"]
            return self._an_ask(self._api.call("POST", f"/v1/asks/{ask_id}/cancel", timeout=2))

        try:
            self._note(f"Withdrew {persist(cancel, _TIME_TO_WITHDRAW if asked else 0)['id']}.")
        except Refused as refusal:
            self._note(f"Nothing to withdraw: {refusal}.")
        except Unreachable:
            if asked:
                remedy = f"there, run `sayso asks cancel {asked['id']}`"
                self._note(f"The server is away, so the ask stays open; {remedy}.")

    def _store(self, timeout: float = 60) -> Json:
        return self._an_ask(self._api.call("POST", "/v1/asks", self._request, self._headers, timeout))

    def _next(self, asked: Json, seconds: float) -> Json:
        if successor := asked.get("replaced_by"):
            return self._an_ask(self._api.wait_for(successor, 0))
        heard = len(asked["comments"]) if "comments" in asked else None  # An older server has none.
        asked = self._an_ask(self._api.wait_for(asked["id"], seconds, comments=heard))
        for comment in asked.get("comments", [])[heard:]:
            self._note(f"{comment['person']} comments: {' '.join(comment['text'].split())}")
        return asked

    def _an_ask(self, reply: object) -> Json:
        if isinstance(reply, dict) and "approvers" in reply and "status" in reply:
            return reply
        raise self._api.unreachable("something else answers there")


def _standing(asked: Json) -> str:
    people, deadline = asked["approvers"], _deadline(asked)
    lacking = [f"one from {' or '.join(either)}" for either in asked.get("missing_groups", ())]
    approvals = min(len(asked["approved_by"]), asked["quorum"] - len(lacking))
    parts = (
        f"Waiting for an answer to {asked['id']}",
        people and f" from {' and '.join(filter(None, (', '.join(people[:-1]), people[-1])))}",
        asked["quorum"] > 1 and f" ({approvals} of {asked['quorum']} approvals)",
        lacking and f", with {' and '.join(lacking)} still needed",
        deadline and f", until {deadline:%Y-%m-%d %H:%M:%S} UTC",
        ".",
        asked.get("stuck") and f" {asked['stuck']}.",
        asked.get("needs_confirming") and " The policy has changed, and an approver must confirm the votes.",
        *(
            f" {who} can approve again, to count for {other}."
            for who, other in asked.get("can_move", {}).items()
        ),
        asked["undelivered"] and " No message has reached anyone; on the server, `sayso asks list` shows it.",
    )
    return "".join(part for part in parts if part)


def _deadline(asked: Json) -> datetime | None:
    # The API's times are in UTC, with a "Z" that Python reads only from 3.11.
    return datetime.fromisoformat(f"{asked['expires_at'][:19]}+00:00") if asked["expires_at"] else None
