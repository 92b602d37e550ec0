"""Where a command's work is done: in the store here, or through the API of the server that `--server` names.

A command is written once, as calls of operations:

    job = open_target(ctx, person, decides=True).call(operations.approve_job, name)

To add an operation, in `operations.py` or a module of your own:

1. Give it a route in `operator_api/http/`, which calls a function of `gateway` or `scheduler`.
2. Declare it with that route's method and path, as a call of the same function:

       @operation("PATCH", "/v1/jobs/{name}")
       def update_job(tx: Tx, here: Local, name: str, body: JobUpdate) -> Job:
           return here.app.jobs.update(tx, name, body, here.actor)

   Here, that function runs in one transaction, which for GET only reads. For a server, its signature makes
   the request: the path's parameters by their names, a model called `body` or `query`, an idempotency
   `key`, and the reply's type.
3. Add the command to the table in `tests/operator_api/cli/test_remote.py`, which runs it both ways.
4. Give it a row in `tests/operator_api/roles/table.py`, which says who may.
"""

import asyncio
import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Concatenate, Generic, ParamSpec, TypeVar, get_type_hints
from urllib.parse import quote, urlencode

import typer
from pydantic import TypeAdapter, ValidationError

from gateway.model.asks import Attachment
from gateway.model.people import OPERATOR, Actor
from gateway.store import Tx, blobs
from gateway.util.errors import Conflict, Invalid, NotAllowed, NotFound, SaysoError
from gateway.util.fields import Page, PageQuery
from operator_api.app import App
from operator_api.cli.common import local
from operator_api.cli.common.options import server_of
from operator_api.cli.common.paging import Listing, collect
from operator_api.client.api import Client, Refused
from scheduler.state.queries import Reader

P = ParamSpec("P")
T = TypeVar("T")
Q = TypeVar("Q", bound=PageQuery)

# What the server raised, so that the exit status is the same as it would be there.
_ERRORS = {403: NotAllowed, 404: NotFound, 409: Conflict}


@dataclass(frozen=True)
class Operation(Generic[P, T]):
    method: str
    path: str
    work: Callable[Concatenate[Tx, "Local", P], T]


def operation(
    method: str, path: str
) -> Callable[[Callable[Concatenate[Tx, "Local", P], T]], Operation[P, T]]:
    return lambda work: Operation(method, path, work)


class Target(ABC):
    @abstractmethod
    def call(self, operation: Operation[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...

    @abstractmethod
    def download(self, ask_id: str, attachment: Attachment) -> bytes: ...

    def collect(self, operation: Operation[[Q], Page[T]], query: Q, limit: int | None = None) -> Listing[T]:
        return collect(lambda each: self.call(operation, each), query, limit)

    def warn_without_daemon(self) -> None:
        if isinstance(self, Local):
            local.warn_without_daemon(self.app)

    def end_leftovers(self, run_id: str) -> None:
        if isinstance(self, Local):
            local.end_leftovers(self.app, run_id)


@dataclass(frozen=True)
class Local(Target):
    app: App
    actor: Actor = OPERATOR

    def reader(self, tx: Tx) -> Reader:
        return self.app.jobs.access.reader(tx, self.actor)

    def call(self, operation: Operation[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        def work(tx: Tx) -> T:
            return operation.work(tx, self, *args, **kwargs)

        if operation.method == "GET":
            return self.app.store.read_now(work)
        result = self.app.store.write_now(work)  # Its own error, such as "no job", says more than ours.
        if isinstance(self.app, local.NoData):
            raise NotFound("there is no data here, so nothing was changed")
        return result

    def download(self, ask_id: str, attachment: Attachment) -> bytes:
        return asyncio.run(blobs.read(self.app.store, attachment))


@dataclass(frozen=True)
class Remote(Target):
    client: Client

    def call(self, operation: Operation[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        _, _, *given = inspect.signature(operation.work).bind(None, None, *args, **kwargs).arguments.items()
        parts = dict(given)
        body, query = parts.pop("body", None), parts.pop("query", None)
        key = parts.pop("key", None)
        headers = {"Idempotency-Key": key} if key else {}
        path = operation.path.format_map({name: _segment(text) for name, text in parts.items()})
        if query:
            path += "?" + urlencode(query.model_dump(mode="json", exclude_defaults=True), doseq=True)
        content = body and body.model_dump(mode="json", by_alias=True, exclude_unset=True)
        with errors_as_raised():
            reply = self.client.call(operation.method, path, content, headers)
        try:
            returned: TypeAdapter[T] = TypeAdapter(get_type_hints(operation.work)["return"])
            return returned.validate_python(reply, extra="ignore")
        except ValidationError:
            raise SaysoError(
                f"the server's reply to {operation.method} {path} cannot be read; "
                "install the version of Sayso that the server runs"
            ) from None

    def download(self, ask_id: str, attachment: Attachment) -> bytes:
        content = bytearray()
        with errors_as_raised():
            self.client.download(f"/v1/asks/{ask_id}/attachments/{_segment(attachment.name)}", content.extend)
        if hashlib.sha256(content).hexdigest() != attachment.sha256:
            raise SaysoError(f"{attachment.name} was changed on its way here, and is not saved; try again")
        return bytes(content)


def open_target(
    ctx: typer.Context, person: str | None = None, *, decides: bool = False, create: bool = False
) -> Target:
    """`person` is from `--as`. A run may not do what `decides`. Only `create` makes a store where none is."""
    if decides or person is not None:
        local.refuse_inside_a_run()
    if server := server_of(ctx):
        if person is not None:
            raise Invalid(
                "--as does not work with a server, where you are the token's person; drop it, "
                "or use a token made with `sayso tokens create NAME --scope admin --person PERSON`"
            )
        return Remote(Client(server, scope="admin"))
    app = local.open_app(ctx, create=create)
    return Local(app, local.actor_here(app, person))


@contextmanager
def errors_as_raised() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise _ERRORS.get(refusal.status, Invalid)(str(refusal)) from None


def _segment(name: str) -> str:
    """One part of a path, which can never name another route."""
    if name.strip() in ("", ".", ".."):
        raise NotFound(f"{name!r} is no name or id")
    return quote(name, safe="")
