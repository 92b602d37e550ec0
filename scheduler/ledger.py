"""The ledger: what a run has done and asked, so that starting it again repeats none of it."""

from dataclasses import dataclass
from itertools import count
from typing import Literal

from sqlalchemy import ColumnElement

from gateway.asks.models import Ask, AskRequest
from gateway.asks.service import Asks
from gateway.errors import Conflict
from gateway.store import Row, Tx
from scheduler.stretch import Stretch
from scheduler.tables import run_asks, steps


@dataclass(frozen=True)
class StepResult:
    exit_status: int
    output: bytes
    truncated: bool = False


Clearance = StepResult | Literal["run", "wait"]


class Ledger:
    def __init__(self, asks: Asks) -> None:
        self._asks = asks

    def ask(self, tx: Tx, stretch: Stretch, key: str, request: AskRequest, step: str = "") -> Ask:
        """The ask that this run knows by `key`, opened on the first call."""
        stretch.require_current(tx)
        if entry := tx.row(run_asks.select().where(_ask_named(stretch, key))):
            ask = self._asks.get(tx, entry.ask_id)
            tx.update(
                run_asks, _ask_named(stretch, key), stretch=stretch.number, waiting=ask.status == "pending"
            )
            return ask
        request = request.model_copy(update={"policy": request.policy or stretch.plan.definition.policy})
        ask = self._asks.open(tx, request, stretch.requester)
        tx.insert(
            run_asks,
            run_id=stretch.run_id,
            key=key,
            ask_id=ask.id,
            step=step,
            stretch=stretch.number,
            waiting=True,
        )
        return ask

    def ask_from_script(
        self, tx: Tx, stretch: Stretch, request: AskRequest, key: str | None, step: str
    ) -> Ask:
        """A script starts from the top each time, so its asks are told apart by what they say."""
        if key:
            # A yes counts only for what was shown. An answer needs only still to be among the options.
            binding = request if request.kind == "approval" else request.model_copy(update=_WITHOUT_WORDING)
            return self.ask(tx, stretch, f"key:{key}:{binding.digest()}", request, step)
        # The same words twice, as in a loop, are two asks.
        keys = (f"in:{step}:{request.digest()}:{occurrence}" for occurrence in count(1))
        return self.ask(
            tx, stretch, next(key for key in keys if not _used_up(tx, stretch, key)), request, step
        )

    def look_at(self, tx: Tx, stretch: Stretch, ask_id: str) -> Ask:
        """A script that has fetched the outcome itself has no need to start again for it."""
        ask = self._asks.get(tx, ask_id, stretch.requester.id)
        if ask.status != "pending":
            tx.update(
                run_asks, _reached(stretch), run_asks.c.ask_id == ask.id, run_asks.c.waiting, waiting=False
            )
        return ask

    def is_waiting(self, tx: Tx, stretch: Stretch, within: str = "") -> bool:
        """Whether the stretch has met an open ask. That stays true if the answer has come since."""
        entries = tx.rows(run_asks.select().where(_reached(stretch), run_asks.c.waiting))
        return any(not within or f"{entry.step}/".startswith(f"{within}/") for entry in entries)

    def last_ask(self, tx: Tx, stretch: Stretch) -> Ask | None:
        reached = {entry.ask_id for entry in tx.rows(run_asks.select().where(_reached(stretch)))}
        return next(
            (ask for ask in reversed(self._asks.of_run(tx, stretch.run_id)) if ask.id in reached), None
        )

    def result_of(self, tx: Tx, stretch: Stretch, name: str) -> StepResult | None:
        step = tx.row(steps.select().where(step_named(stretch, name), steps.c.exit_status.is_not(None)))
        return _result(step) if step else None

    def begin_step(self, tx: Tx, stretch: Stretch, name: str, command: str) -> Clearance:
        """Commits that the step has begun if it is to run. Else gives its earlier result, or says to wait."""
        stretch.require_current(tx)
        if self.is_waiting(tx, stretch):
            return "wait"
        step = tx.row(steps.select().where(step_named(stretch, name)))
        if step and _stands(step, stretch, command):
            tx.update(steps, step_named(stretch, name), stretch=stretch.number)
            return _result(step)
        tx.delete(steps, step_named(stretch, name))
        record_begun(tx, stretch, name, command)
        return "run"

    def finish_step(self, tx: Tx, stretch: Stretch, name: str, result: StepResult) -> None:
        stretch.require_current(tx)
        begun = step_named(stretch, name) & steps.c.exit_status.is_(None)
        if result.exit_status != 0 and self.is_waiting(tx, stretch, within=name):
            tx.delete(steps, begun)  # It stopped for an answer, and starts again with the run.
        elif not tx.update(steps, begun, **vars(result), finished_at=tx.now):
            raise Conflict(f"step {name!r} is not under way, so it cannot finish")


_WITHOUT_WORDING = {"title": "", "body": None, "timeout": None}


def record_begun(tx: Tx, stretch: Stretch, name: str, command: str) -> None:
    place = {"run_id": stretch.run_id, "attempt": stretch.attempt, "stretch": stretch.number}
    tx.insert(steps, name=name, command=command, started_at=tx.now, **place)


def step_named(stretch: Stretch, name: str) -> ColumnElement[bool]:
    return (steps.c.run_id == stretch.run_id) & (steps.c.name == name)


def _stands(step: Row, stretch: Stretch, command: str) -> bool:
    """Whether an earlier result is the answer to running this step now."""
    if step.exit_status is None:
        raise Conflict(f"step {step.name!r} has begun and not reported its end; give each step its own name")
    met_already = step.stretch == stretch.number
    if step.exit_status != 0:
        # A resumed script must take the same path as before. A retry, ours or its own, tries anew.
        return step.attempt == stretch.attempt and not met_already
    if met_already and step.command != command:
        raise Conflict(
            f"step {step.name!r} has already run with another command; give each step its own name"
        )
    return True


def _result(step: Row) -> StepResult:
    return StepResult(step.exit_status, step.output, step.truncated)


def _ask_named(stretch: Stretch, key: str) -> ColumnElement[bool]:
    return (run_asks.c.run_id == stretch.run_id) & (run_asks.c.key == key)


def _reached(stretch: Stretch) -> ColumnElement[bool]:
    return (run_asks.c.run_id == stretch.run_id) & (run_asks.c.stretch == stretch.number)


def _used_up(tx: Tx, stretch: Stretch, key: str) -> bool:
    return bool(
        tx.row(run_asks.select().where(_reached(stretch), run_asks.c.key == key, ~run_asks.c.waiting))
    )
