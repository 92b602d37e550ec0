"""Asking from outside a run: stay until the ask closes, and leave none behind."""

import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from gateway.asks.exits import EXIT_STATUS
from gateway.clock import format_instant, system_clock
from gateway.text import listed, visible
from operator_api.cli.client import Client, Refused, Unreachable

AskJson = dict[str, Any]

_PAST_DEADLINE = timedelta(seconds=30)
_SIGN_OF_LIFE = 300  # Some CI systems end a job that has printed nothing for ten minutes.
_TIME_TO_WITHDRAW = 5  # A cancelled CI job is killed soon after its signal.
_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Stopped(BaseException):
    """By the signal with this number."""


def ask_and_wait(client: Client, request: AskJson, headers: Mapping[str, str], patience: float) -> AskJson:
    """`headers` must hold an idempotency key. `patience` is how long to try for a first contact."""

    def store(timeout: float = 60) -> AskJson:
        return _an_ask(client, client.call("POST", "/v1/asks", request, headers, timeout))

    asked = None
    try:
        _on_stopping(_stop)
        asked = _persist(store, patience, "The server does not answer; trying again.")
        if asked["status"] != "pending":
            note(f"This key was used before, so this is the outcome of {asked['id']}.")
        return _wait(client, asked)
    except _Stopped as stopped:
        # If our request was cut off it may have been stored all the same, and repeating it gives the id.
        _withdraw(client, asked, store)
        raise SystemExit(128 + stopped.args[0]) from None


def note(text: str) -> None:
    with suppress(OSError):  # The terminal may be gone, which must not keep the ask from being withdrawn.
        print(visible(text), file=sys.stderr, flush=True)


def _wait(client: Client, asked: AskJson) -> AskJson:
    said, said_at, away = "", 0.0, False
    while asked["status"] == "pending":
        news = "The server is away; still waiting." if away else _standing(asked)
        if news != said or time.monotonic() - said_at > _SIGN_OF_LIFE:
            note(news)
            said, said_at = news, time.monotonic()
        try:
            asked, away = _an_ask(client, client.wait_for(asked["id"], 0 if away else 25)), False
        except Unreachable:
            deadline = asked["expires_at"] and datetime.fromisoformat(asked["expires_at"])
            if deadline and deadline + _PAST_DEADLINE < system_clock():
                raise
            away = True
            time.sleep(0.5)
    return asked


def _standing(asked: AskJson) -> str:
    people, deadline = asked["approvers"], asked["expires_at"]
    parts = (
        f"Waiting for an answer to {asked['id']}",
        people and f" from {listed(people)}",
        asked["quorum"] > 1 and f" ({len(asked['approved_by'])} of {asked['quorum']} approvals)",
        deadline and f", until {format_instant(datetime.fromisoformat(deadline))}",
        ".",
        asked["undelivered"] and " No message has reached anyone; on the server, `sayso asks list` shows it.",
    )
    return "".join(part for part in parts if part)


def _withdraw(client: Client, asked: AskJson | None, store: Callable[[float], AskJson]) -> None:
    """Nobody should be left approving something that no longer waits."""

    def cancel() -> AskJson:
        return _an_ask(client, client.call("POST", f"/v1/asks/{(asked or store(2))['id']}/cancel", timeout=2))

    try:
        note(f"Withdrew {_persist(cancel, _TIME_TO_WITHDRAW if asked else 0)['id']}.")
    except Refused as refusal:
        note(f"Nothing to withdraw: {refusal}.")
    except Unreachable:
        if asked:
            note(f"The server is away, so the ask stays open; there, run `sayso asks cancel {asked['id']}`.")


def _persist(attempt: Callable[[], AskJson], seconds: float, notice: str = "") -> AskJson:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except Unreachable:
            if time.monotonic() >= deadline:
                raise
        if notice:
            note(notice)
        notice = ""
        time.sleep(0.5)


def _an_ask(client: Client, reply: object) -> AskJson:
    if isinstance(reply, dict) and "approvers" in reply and reply.get("status") in EXIT_STATUS:
        return reply
    raise client.unreachable("something else answers there")


def _on_stopping(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, handler)


def _stop(number: int, frame: object) -> None:
    _on_stopping(signal.SIG_IGN)  # CI systems follow one signal with another.
    raise _Stopped(number)
