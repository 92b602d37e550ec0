"""The ledger: what a run has done and asked, so that starting it again repeats none of it.

Steps nest, and a step's name is its path: "deploy/copy" runs inside "deploy".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

from sqlalchemy import bindparam, select

from gateway.asks.service import Asks
from gateway.model.ask_requests import AskRequest
from gateway.model.asks import MAX_TITLE, Ask
from gateway.store import Row, Tx
from gateway.util.errors import Conflict
from gateway.util.text import clip
from scheduler.replay import script_history, waiters
from scheduler.replay.lease import Lease
from scheduler.replay.script_history import FOR_STEP, FOR_WRAPPED_CALL
from scheduler.state.tables import run_asks, steps

BEFORE_THE_RUN = 0
"""The epoch of what a retry has taken over, until it comes there itself."""

_WITHOUT_WORDING = {"title": "", "body": None, "timeout": None}
_FAILED = select(steps.c.seq, steps.c.name).where(
    steps.c.run_id == bindparam("run_id"), steps.c.exit_status != 0
)


@dataclass(frozen=True)
class StepResult:
    exit_status: int
    output: bytes
    truncated: bool = False
    output_sha256: str | None = None


@dataclass(frozen=True)
class Replay:
    result: StepResult
    same_command: bool
    repeated: bool = False
    warning: str | None = None


class Ledger:
    def __init__(self, asks: Asks) -> None:
        self._asks = asks

    def ask(self, tx: Tx, lease: Lease, key: str, request: AskRequest, step: str = "") -> Ask:
        """The ask that this run knows by `key`, opened on the first call, and again if its yes is void."""
        lease.require_current(tx)
        move_past_asks(tx, lease)
        this = {"run_id": lease.run_id, "key": key}
        if entry := tx.find(run_asks, **this):
            ask = self._asks.latest(tx, entry.ask_id)
            # A script must hear the same again to get back to where it was. Its next step is checked.
            if ask.status == "approved" and (
                key.startswith(FOR_STEP) or not script_history.has_heard(tx, ask.id)
            ):
                ask = self._still_holding(tx, lease, ask, request)
            reached = {"epoch": lease.epoch, "waiting": ask.status == "pending", "latest": True}
            waiter = waiters.for_open_ask(tx, lease, key) if ask.status == "pending" else entry.waiter
            tx.update_by(run_asks, this, ask_id=ask.id, waiter=waiter, **reached)
            return ask
        ask = self._open(tx, lease, request)
        reached = {"epoch": lease.epoch, "waiting": True, "latest": True}
        waiter = waiters.for_open_ask(tx, lease, key)
        tx.insert(run_asks, **this, ask_id=ask.id, step=step, waiter=waiter, **reached)
        return ask

    def _still_holding(self, tx: Tx, lease: Lease, yes: Ask, request: AskRequest) -> Ask:
        if void := self._asks.why_void(tx, yes):
            title = clip(f"{request.title} (Asked again: {void}.)", MAX_TITLE)
            return self._open(tx, lease, request.model_copy(update={"title": title}))
        return yes

    def _open(self, tx: Tx, lease: Lease, request: AskRequest) -> Ask:
        if not request.policy and (policy := lease.plan.definition.policy):
            request = request.model_copy(update={"policy": policy})
        return self._asks.open(tx, request, lease.requester)

    def has_asked(self, tx: Tx, lease: Lease, key: str) -> bool:
        return tx.find(run_asks, run_id=lease.run_id, key=key) is not None

    def asked(self, tx: Tx, lease: Lease) -> dict[str, Ask]:
        """All that the run has asked, by key, oldest first."""
        entries = tx.find_all(run_asks, run_id=lease.run_id)
        found = [(entry.key, self._asks.latest(tx, entry.ask_id)) for entry in entries]
        return dict(sorted(found, key=lambda pair: pair[1].created_at))

    def ask_from_script(
        self,
        tx: Tx,
        lease: Lease,
        request: AskRequest,
        key: str | None,
        step: str,
        shell: int | None = None,
    ) -> Ask:
        ask = self.ask(tx, lease, self._key_in_script(tx, lease, request, key, step), request, step)
        if ask.status != "pending":
            script_history.hear(tx, lease, ask, step, shell)
        return ask

    def _key_in_script(self, tx: Tx, lease: Lease, request: AskRequest, key: str | None, step: str) -> str:
        """A script starts from the top each time, so its asks are told apart by what they say."""
        if key:
            # A yes counts only for what was shown. An answer needs only still to be among the options.
            binding = request if request.kind == "approval" else request.model_copy(update=_WITHOUT_WORDING)
            return f"key:{key}:{binding.digest()}"
        # The same words twice are two asks: in a loop, and in a step that the script tries again.
        tries = [_failures(tx, lease, name) for name in script_history.paths_to(step)]
        keys = (f"in:{step}:{tries}:{request.digest()}:{occurrence}" for occurrence in count(1))
        return next(key for key in keys if not self._is_passed(tx, lease, key))

    def _is_passed(self, tx: Tx, lease: Lease, key: str) -> bool:
        """An outcome that came after the script was told to wait is for that place, not for a later one."""
        entry = tx.find(run_asks, **_reached(lease), key=key)
        return entry is not None and self._asks.latest(tx, entry.ask_id).status != "pending"

    def ask_for_step(self, tx: Tx, lease: Lease, name: str, request: AskRequest) -> Ask:
        """The step's own approval. A yes is used up by being given out here, so the step must then begin."""
        for occurrence in count(1):
            key = f"{FOR_STEP}{name}:{request.digest()}:{occurrence}"
            entry = tx.find(run_asks, run_id=lease.run_id, key=key)
            if not (entry and entry.used) and not self._is_passed(tx, lease, key):
                break
        ask = self.ask(tx, lease, key, request, name)
        if ask.status == "approved":
            tx.update_by(run_asks, {"run_id": lease.run_id, "key": key}, used=True)
        return ask

    def ask_from_agent(self, tx: Tx, lease: Lease, request: AskRequest) -> Ask:
        """An agent goes on where it stopped. Once it has heard an outcome, the same words are a new ask."""
        for occurrence in count(1):
            key = f"agent:{request.digest()}:{occurrence}"
            entry = tx.find(run_asks, run_id=lease.run_id, key=key)
            unheard = entry is None or (entry.waiting and entry.epoch == lease.epoch)
            if unheard or (entry and self._asks.latest(tx, entry.ask_id).status == "pending"):
                break
        return self.ask(tx, lease, key, request)

    def look_at(self, tx: Tx, lease: Lease, ask_id: str) -> Ask:
        """A script that has fetched the outcome itself has no need to start again for it."""
        ask = self._asks.get(tx, ask_id, lease.requester.id)
        if ask.status != "pending":
            awaited = {**_reached(lease), "ask_id": ask.id, "waiting": True}
            for entry in tx.find_all(run_asks, **awaited):
                if not entry.key.startswith((FOR_STEP, FOR_WRAPPED_CALL)):
                    tx.update_by(run_asks, awaited, waiting=False)
                    script_history.hear(tx, lease, ask, entry.step, None)
        return ask

    def is_waiting(self, tx: Tx, lease: Lease, within: str = "") -> bool:
        """Whether the run has met an open ask under this lease. An answer since does not change that."""
        entries = waiters.unheard(tx, lease)
        return any(not within or f"{entry.step}/".startswith(f"{within}/") for entry in entries)

    def waits_for_own_yes(self, tx: Tx, lease: Lease, name: str) -> bool:
        entries = tx.find_all(run_asks, **_reached(lease), waiting=True, step=name)
        return any(entry.key.startswith(FOR_STEP) for entry in entries)

    def ended_at_ask(self, tx: Tx, lease: Lease) -> Ask | None:
        """The last ask under this lease, if no step has begun since."""
        entry = tx.find(run_asks, **_reached(lease), latest=True)
        return self._asks.latest(tx, entry.ask_id) if entry else None

    def result_of(self, tx: Tx, lease: Lease, name: str) -> StepResult | None:
        return next((_result(step) for step in _executions(tx, lease, name) if step.finished_at), None)

    def taken_over(self, tx: Tx, lease: Lease, name: str) -> Row | None:
        """For a retry: the step as an earlier run finished it."""
        executions = _executions(tx, lease, name) if lease.is_retry else ()
        return next((step for step in executions if step.ran_in and step.finished_at), None)

    def is_under_way(self, tx: Tx, lease: Lease, name: str) -> bool:
        return any(not step.finished_at for step in _executions(tx, lease, name))

    def is_taken(self, tx: Tx, lease: Lease, name: str) -> bool:
        return any(
            step.epoch == lease.epoch and not step.exit_status for step in _executions(tx, lease, name)
        )

    def finished_steps(self, tx: Tx, lease: Lease) -> frozenset[str]:
        rows = tx.rows(select(steps.c.name).where(steps.c.run_id == lease.run_id, steps.c.exit_status == 0))
        return frozenset(step.name for step in rows)

    def begin_step(self, tx: Tx, lease: Lease, name: str, command: str) -> Replay | Literal["run", "wait"]:
        """Commits that the step has begun if it is to run."""
        lease.require_current(tx)
        if self.is_waiting(tx, lease):
            return "wait"
        if replay := self.replay(tx, lease, name, command):
            return replay
        record_begun(tx, lease, name, command)
        return "run"

    def replay(
        self,
        tx: Tx,
        lease: Lease,
        name: str,
        command: str,
        folder: str | None = None,
        *,
        gated: bool = False,
    ) -> Replay | None:
        earlier = self.to_replay(tx, lease, name, command, folder, gated=gated)
        if earlier is None:
            return None
        move_past_asks(tx, lease)
        tx.update_by(steps, {"seq": earlier.seq}, epoch=lease.epoch, folder=earlier.folder or folder)
        return Replay(_result(earlier), earlier.command == command, earlier.epoch == lease.epoch)

    def to_replay(
        self, tx: Tx, lease: Lease, name: str, command: str, folder: str | None, *, gated: bool
    ) -> Row | None:
        """A `gated` step is known by its command and folder too, as its yes was for those alone."""
        executions = _executions(tx, lease, name)
        for earlier in executions:
            _require_one_meaning(earlier, lease, command, folder)
        for earlier in executions:
            is_same = earlier.command == command and not is_elsewhere(earlier, folder)
            if _stands(earlier, lease) and (is_same or not gated):
                return earlier
        return None

    def last_success(self, tx: Tx, lease: Lease, name: str) -> Row | None:
        return next((step for step in reversed(_executions(tx, lease, name)) if step.exit_status == 0), None)

    def finish_step(
        self, tx: Tx, lease: Lease, name: str, result: StepResult, *, parked: bool = False
    ) -> Literal["done", "wait"]:
        """`parked` says that something inside it was told to wait, perhaps for another branch's ask."""
        lease.require_current(tx)
        begun = [step for step in _executions(tx, lease, name) if not step.finished_at]
        if self.is_waiting(tx, lease, within="" if parked else name):
            # Whatever its exit status, it has not had its answer. It starts again with the run.
            for step in begun:
                forget_parked(tx, lease, step.seq)
            waiters.park(tx, lease)
            return "wait"
        if not begun:
            raise Conflict(f"step {name!r} is not under way, so it cannot finish")
        tx.update_by(steps, {"seq": begun[0].seq}, **vars(result), finished_at=tx.now)
        for failed in tx.rows(_FAILED, run_id=lease.run_id):
            if failed.name.startswith(f"{name}/"):
                tx.update_by(steps, {"seq": failed.seq}, replay_in_attempt=None)
        return "done"


def record_begun(tx: Tx, lease: Lease, name: str, command: str, **values: str | bool | None) -> None:
    move_past_asks(tx, lease)
    place = {"run_id": lease.run_id, "replay_in_attempt": lease.attempt, "epoch": lease.epoch}
    tx.insert(steps, name=name, command=command, started_at=tx.now, **place, **values)


def forget_parked(tx: Tx, lease: Lease, seq: int) -> None:
    """A step that waits at an ask inside it goes on later, on the same yes."""
    for step in tx.delete_by(steps, seq=seq):
        if step.approval:
            tx.update_by(run_asks, {"run_id": lease.run_id, "ask_id": step.approval}, used=False)


def forget_taken_over(tx: Tx, lease: Lease, name: str) -> None:
    """So that a retry runs this step, and those inside it, as if for the first time."""
    names = select(steps.c.seq, steps.c.name).where(steps.c.run_id == lease.run_id)
    for step in tx.rows(names.where(steps.c.ran_in.is_not(None))):
        if f"{step.name}/".startswith(f"{name}/"):
            tx.delete_by(steps, seq=step.seq)


def is_elsewhere(step: Row, folder: str | None) -> bool:
    """0.1.0 recorded no folder, and a caller need not name one."""
    return bool(step.folder and folder and step.folder != folder)


def _require_one_meaning(step: Row, lease: Lease, command: str, folder: str | None) -> None:
    if (
        step.exit_status == 0
        and step.epoch == lease.epoch
        and (step.command, step.folder) != (command, folder)
    ):
        how = "in another folder" if step.command == command else "with another command"
        raise Conflict(f"step {step.name!r} has already run {how}; give each step its own name")


def _stands(step: Row, lease: Lease) -> bool:
    """Whether this earlier execution is the answer to running the step now."""
    if step.exit_status is None:
        raise Conflict(f"step {step.name!r} is still running or was killed, so it cannot start again here")
    # A resumed script must meet the same failures in the same order. Past them, it tries anew.
    return bool(
        step.exit_status == 0 or (step.replay_in_attempt == lease.attempt and step.epoch != lease.epoch)
    )


def _failures(tx: Tx, lease: Lease, name: str) -> int:
    return sum(
        bool(step.exit_status) and step.replay_in_attempt == lease.attempt
        for step in _executions(tx, lease, name)
    )


def _result(step: Row) -> StepResult:
    return StepResult(step.exit_status, step.output or b"", step.truncated, step.output_sha256)


def _executions(tx: Tx, lease: Lease, name: str) -> Sequence[Row]:
    return tx.find_all(steps, run_id=lease.run_id, name=name)


def _reached(lease: Lease) -> dict[str, Any]:
    return {"run_id": lease.run_id, "epoch": lease.epoch}


def move_past_asks(tx: Tx, lease: Lease) -> None:
    tx.update_by(run_asks, {**_reached(lease), "latest": True}, latest=False)
