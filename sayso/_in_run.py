"""Inside a run, the program parks, and starts again with its finished steps replayed."""

from __future__ import annotations

import io
import os
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import NoReturn
from urllib.parse import urlencode

from sayso import _results
from sayso._api import Json, keyed
from sayso._attachments import attach_files, files_at_hand
from sayso._branches import Branch
from sayso._calls import Call
from sayso._decision import error_for
from sayso._errors import Error, Parked
from sayso._in_place import InPlace
from sayso._ledger import Ledger
from sayso._outside import note
from sayso._results import Recorded
from sayso._session import Session
from sayso._values import printable

_LARGEST_INLINE = 2**20
_MOST_SWALLOWED = 3


class InRun(Session):
    def __init__(self, ledger: Ledger, *, wait: bool = False) -> None:
        self._ledger = ledger
        self._api = ledger.api
        self._branch = Branch()
        self._in_place = InPlace(ledger.api, wait=wait)

    def entered(self) -> AbstractContextManager[None]:
        return self._branch.entered()

    def may_park(self) -> bool:
        self._branch.park()
        return not self._branch.has_busy_neighbours()

    def abandon(self, cause: BaseException) -> None:
        self._in_place.leave()

    def ask(self, request: Json, attach: list[str], key: str | None) -> Json:
        if self._ledger.is_parked:
            self._end_if_spinning(request["title"])
        origin = {"step": self._branch.within, "shell": self._branch.shells[0], **self._in_place.query}

        def send() -> Json:
            body = request | attach_files(self._api, attach)
            return self._ledger.post(f"/v1/asks?{urlencode(origin)}", body, keyed(key) if key else None)

        ask = partial(self._in_place.ask, send)
        asked = self._or_count_as_a_no(ask) if request["kind"] == "approval" else ask()
        return self._park() if asked["status"] == "pending" else asked

    def collect(self, ask_id: str) -> Json:
        return self._ledger.post(f"/v1/asks/{ask_id}/collect")

    def begin(self, call: Call) -> Recorded | None:
        path = "/".join(filter(None, (self._branch.within, call.step_name)))
        if self._ledger.is_parked:
            self._end_if_spinning(path)
            self._park()
        verdict = {"action": "taken"}
        while verdict["action"] == "taken":  # by another process of this run
            self._branch.step = self._ledger.take_name(path)
            try:
                verdict = self._verdict(call)
            except Error:
                self._ledger.give_back(self._branch.step)
                raise
        self._ledger.met.add(self._branch.step)
        self._branch.tell_child_processes()
        return self._follow(call, verdict)

    def finish(self, call: Call, result: object) -> None:
        if call.function.gate and (fault := _results.fault_in(call, result)):
            note(f"This run may fail if it resumes: {call.function.name} {fault}.")
        self._end(_results.of_result(call, result))

    def fail(self, error: BaseException) -> None:
        if isinstance(error, Parked):
            self._branch.park()
        # After Ctrl-C or a cancellation its end stays unknown, so a person is asked before it runs again.
        if self._branch.is_parked or isinstance(error, (Exception, SystemExit)):
            self._end(_results.of_error(error))
            self._ledger.give_back(self._branch.step)

    def _verdict(self, call: Call) -> Json:
        step = {
            "name": self._branch.step,
            "command": call.command,
            "folder": call.folder,
            "shells": self._branch.shells,
            "after_no": call.function.after_no,
            "unless_taken": self._branch.step not in self._ledger.met,
        }
        gate = call.function.gate
        if not (gate and gate.attach) and (output := self._ledger.replay(step)):
            return {"action": "replayed", "output": output}
        if gate:
            approval = call.approval(gate)
            return self._or_count_as_a_no(
                lambda: self._in_place.begin(
                    lambda more: self._begin_gated(step | more, approval, gate.attach)
                )
            )
        return self._in_place.begin(lambda more: self._post("begin", step | more))

    def _begin_gated(self, step: Json, approval: Json, attach: list[str]) -> Json:
        # A step that is done needs its files no longer, and may well have removed them.
        as_it_stands = {"approval": approval | files_at_hand(attach), "only_replay": bool(attach)}
        verdict = self._post("begin", step | as_it_stands)
        if verdict["action"] != "new":
            return verdict
        return self._post("begin", step | {"approval": approval | attach_files(self._api, attach)})

    def _post(self, action: str, body: Json) -> Json:
        return self._ledger.post(f"{self._ledger.steps}/{action}", body)

    def _follow(self, call: Call, verdict: Json) -> Recorded | None:
        if verdict["action"] == "replayed":
            return Recorded(0, verdict["output"])
        if verdict["action"] == "replay":
            if verdict["reason"]:
                note(verdict["reason"])
            elif not verdict["same_command"]:
                note(f"{call.command} is not run, as it has run with other defaults or outer variables.")
            if verdict["exit_status"]:
                self._ledger.give_back(self._branch.step)
            return Recorded(verdict["exit_status"], self._output_in(verdict))
        if verdict["action"] == "refused":
            raise error_for(verdict["ask"], verdict["reason"])
        if verdict["action"] != "run":
            self._park()
        if call.function.gate:
            try:
                call.take_edits(verdict["ask"])
            except Error as error:
                self.fail(error)
                raise
        return None

    def _output_in(self, verdict: Json) -> bytes | None:
        if verdict["truncated"]:
            return None
        if not verdict["output_sha256"]:
            return b64decode(verdict["output"])
        output = io.BytesIO()
        self._api.download(f"/v1/runs/{self._api.run_id}/outputs/{verdict['output_sha256']}", output.write)
        return output.getvalue()

    def _end(self, recorded: Recorded) -> None:
        end = {
            "name": self._branch.step,
            "exit_status": recorded.exit_status,
            "parked": self._branch.is_parked,
        }
        end |= self._stored(recorded.output or b"")
        if self._post("finish", end)["action"] != "done":
            self._park()

    def _stored(self, output: bytes) -> Json:
        if len(output) <= _LARGEST_INLINE:
            return {"output": b64encode(output).decode()}
        most_mib = self._api.call("GET", "/v1/files/limits")["step_output_mib"]
        if len(output) <= most_mib * 2**20:
            return {"output_sha256": self._api.upload(io.BytesIO(output))}
        note(f"The result of step {self._branch.step} is over {most_mib} MiB, so it cannot be replayed.")
        return {"truncated": True}

    def _or_count_as_a_no(self, ask: Callable[[], Json]) -> Json:
        """The program may catch the error, and its next steps must not run as if it had a yes."""
        try:
            return ask()
        except Error as error:
            cause = {"cause": printable(str(error))[:1000], "step": self._branch.within}
            with suppress(Error):
                self._post("unasked", cause | {"shell": self._branch.shells[0]})
            raise

    def _end_if_spinning(self, what: str) -> None:
        """A loop that swallows `Parked`, with a bare `except`, would keep the run from ever parking."""
        place = self._branch.shells[0], self._branch.within, what  # Many tasks may ask the same, once each.
        self._ledger.swallowed[place] += 1
        if self._ledger.swallowed[place] > _MOST_SWALLOWED and self._branch.is_alone():
            note("The program keeps trying what has to wait, so it is ended to let the run park.")
            sys.stdout.flush()
            os._exit(Parked().args[0])

    def _park(self) -> NoReturn:
        self._ledger.is_parked = True
        self._branch.park()
        raise Parked from None
