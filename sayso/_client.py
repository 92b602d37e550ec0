"""The public functions and clients."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, wraps
from typing import Any, TypeVar, overload

from sayso import _blocking
from sayso._api import Api, Json
from sayso._calls import Call
from sayso._decision import Decision, answer_of, decision_of
from sayso._functions import Function, Gate
from sayso._in_run import InRun
from sayso._ledger import Ledger
from sayso._outside import Outside
from sayso._requests import Duration, Files, checked_key, request_for, seconds, texts
from sayso._session import Session

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

stand_ins: list[Session] = []
"""While `sayso.testing.answers` is in use, the last of these takes the server's place."""
_ledgers: dict[str, Ledger] = {}


class _BaseClient:
    def __init__(
        self, url: str | None = None, token: str | None = None, *, connect_timeout: float = 10
    ) -> None:
        """What is left out is read at each use from $SAYSO_URL and $SAYSO_TOKEN.

        `connect_timeout` is how many seconds to try, if the server is away when there is something to ask.
        """
        self._url, self._token, self._connect_timeout = url, token, connect_timeout

    @overload
    def step(self, function: F, /) -> F: ...
    @overload
    def step(self, /, *, ignore: Iterable[str] = (), after_no: bool = False) -> Callable[[F], F]: ...
    def step(self, function: Any = None, /, *, ignore: Iterable[str] = (), after_no: bool = False) -> Any:
        """In a run, do each call once, and replay its result when the program starts again.

        A call is known by its arguments, apart from those in `ignore`. Its result must be plain JSON.
        `after_no` says that it is meant to run after a no.
        """
        return self._decorator(function, ignore, after_no=after_no)

    @overload
    def gated(self, function: F, /) -> F: ...
    @overload
    def gated(
        self,
        /,
        *,
        title: str | None = None,
        body: str | None = None,
        attach: Files = (),
        policy: str | None = None,
        timeout: Duration | None = None,
        key: str | None = None,
        ignore: Iterable[str] = (),
        wait: bool = False,
    ) -> Callable[[F], F]: ...
    def gated(
        self,
        function: Any = None,
        /,
        *,
        title: str | None = None,
        body: str | None = None,
        attach: Files = (),
        policy: str | None = None,
        timeout: Duration | None = None,
        key: str | None = None,
        ignore: Iterable[str] = (),
        wait: bool = False,
    ) -> Any:
        """Show each call to an approver, and run it once on their yes, with their edits.

        Without a yes it raises `Rejected` or `Expired`. In a run it is also a step. Outside one, equal calls
        with a `key` share one ask, and all but the first raise `AlreadyUsed`. With `wait`, here as in `ask`
        and `approve`, a run does not park: the program stays alive, and goes on from this call.
        """
        gate = Gate(title, body, texts(attach), policy, seconds(timeout), checked_key(key))
        return self._decorator(function, ignore, wait, gate=gate)

    def _decorator(self, function: Any, ignore: Iterable[str], wait: bool = False, **options: Any) -> Any:
        def decorate(code: Any) -> Any:
            return _decorated(Function(code, ignored, **options), partial(self._session, wait))

        ignored = texts(ignore)
        return decorate if function is None else decorate(function)

    def _session(self, wait: bool = False) -> Session:
        if stand_ins:
            return stand_ins[-1]
        its_token = os.environ.get("SAYSO_TOKEN", "")
        if os.environ.get("SAYSO_RUN_ID") and self._token in (None, its_token):
            ledger = _ledgers.get(its_token) or _ledgers.setdefault(its_token, Ledger(Api(self._url)))
            return InRun(ledger, wait=wait)
        return Outside(lambda: Api(self._url, token=self._token), self._connect_timeout)


class Client(_BaseClient):
    """For plain code. Its decorators also take async functions."""

    def ask(
        self,
        title: str,
        *,
        options: Sequence[str] | None = None,
        allow_other: bool = False,
        multiple: bool = False,
        form: Mapping[str, Any] | None = None,
        default: str | None = None,
        body: str | None = None,
        attach: Files = (),
        policy: str | None = None,
        timeout: Duration | None = None,
        key: str | None = None,
        wait: bool = False,
    ) -> Any:
        """A person's answer: a str, a list with `multiple`, or a dict for a `form`. Raises `Expired`."""
        choice = {"options": options, "allow_other": allow_other, "multiple": multiple, "form": form}
        request = request_for("question", title, timeout, body=body, policy=policy, default=default, **choice)
        return answer_of(self._closed(request, attach, key, wait))

    def approve(
        self,
        title: str,
        *,
        arguments: Mapping[str, Any] | None = None,
        body: str | None = None,
        attach: Files = (),
        policy: str | None = None,
        timeout: Duration | None = None,
        key: str | None = None,
        wait: bool = False,
    ) -> Decision:
        """A person's yes or no. They may edit the `arguments`, so act on those of the decision."""
        request = request_for("approval", title, timeout, body=body, policy=policy, arguments=arguments)
        return decision_of(self._closed(request, attach, key, wait), request["arguments"])

    def claim(self, decision: Decision) -> None:
        """Use a yes up, just before acting on it. Raises `AlreadyUsed`, or `Expired` if it is void."""
        self._session().claim(_id_of_yes(decision))

    def _closed(self, request: Json, attach: Files, key: str | None, wait: bool) -> Json:
        session = self._session(wait)
        return _blocking.wait(session, partial(session.ask, request, texts(attach), checked_key(key)))


class AsyncClient(_BaseClient):
    """As `Client`, for asyncio. Cancelling a wait withdraws its ask."""

    async def ask(
        self,
        title: str,
        *,
        options: Sequence[str] | None = None,
        allow_other: bool = False,
        multiple: bool = False,
        form: Mapping[str, Any] | None = None,
        default: str | None = None,
        body: str | None = None,
        attach: Files = (),
        policy: str | None = None,
        timeout: Duration | None = None,
        key: str | None = None,
        wait: bool = False,
    ) -> Any:
        choice = {"options": options, "allow_other": allow_other, "multiple": multiple, "form": form}
        request = request_for("question", title, timeout, body=body, policy=policy, default=default, **choice)
        return answer_of(await self._closed(request, attach, key, wait))

    async def approve(
        self,
        title: str,
        *,
        arguments: Mapping[str, Any] | None = None,
        body: str | None = None,
        attach: Files = (),
        policy: str | None = None,
        timeout: Duration | None = None,
        key: str | None = None,
        wait: bool = False,
    ) -> Decision:
        request = request_for("approval", title, timeout, body=body, policy=policy, arguments=arguments)
        return decision_of(await self._closed(request, attach, key, wait), request["arguments"])

    async def claim(self, decision: Decision) -> None:
        session = self._session()
        await _wait_async(session, partial(session.claim, _id_of_yes(decision)))

    async def _closed(self, request: Json, attach: Files, key: str | None, wait: bool) -> Json:
        session = self._session(wait)
        return await _wait_async(session, partial(session.ask, request, texts(attach), checked_key(key)))


async def _wait_async(session: Session, work: Callable[[], T]) -> T:
    from sayso import _awaiting

    return await _awaiting.wait(session, work)


def _decorated(function: Function, new_session: Callable[[], Session]) -> Any:
    def run(*args: Any, **kwargs: Any) -> Any:
        return _blocking.run(new_session(), Call(function, args, kwargs))

    async def run_async(*args: Any, **kwargs: Any) -> Any:
        from sayso import _awaiting

        return await _awaiting.run(new_session(), Call(function, args, kwargs))

    return wraps(function.code)(run_async if inspect.iscoroutinefunction(function.code) else run)


def _id_of_yes(decision: Decision) -> str:
    if not decision:
        raise ValueError(f"only a yes can be claimed, and {decision.id} was {decision.status}; test it first")
    return decision.id


_from_environment = Client()
ask = _from_environment.ask
approve = _from_environment.approve
claim = _from_environment.claim
gated = _from_environment.gated
step = _from_environment.step
