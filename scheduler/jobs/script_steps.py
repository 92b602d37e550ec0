"""Whether a script's step may start: its own approval, and what the script has heard before it."""

from dataclasses import replace
from typing import Literal

from gateway.asks.service import Asks
from gateway.config import Config
from gateway.model.ask_requests import AskRequest, AttachedFile
from gateway.model.asks import MAX_BODY, MAX_TITLE, Ask
from gateway.model.people import Actor
from gateway.store import Row, Tx, blobs
from gateway.util.fields import validated
from gateway.util.text import clip, one_line, sentence
from scheduler.jobs.runs import Runs
from scheduler.jobs.step_requests import Begun, Refused, StepApproval, StepStart, Unasked, Verdict
from scheduler.replay import differences, interruptions, script_history, secret_marks, waiters
from scheduler.replay.lease import Lease
from scheduler.replay.ledger import Ledger, Replay, StepResult, forget_taken_over, record_begun
from scheduler.state import queries, sessions
from scheduler.state.tables import steps


class ScriptSteps:
    def __init__(self, config: Config, asks: Asks, ledger: Ledger, runs: Runs) -> None:
        self._config = config
        self._asks = asks
        self._ledger = ledger
        self._runs = runs

    def begin(self, tx: Tx, lease: Lease, step: StepStart) -> Verdict:
        """Commits that the step has begun if it is to run."""
        lease.require_current(tx)
        if step.woken and step.waiter:
            if step.only_replay and any(each.waiter == step.waiter for each in waiters.unheard(tx, lease)):
                return "new"  # Other branches stay held until it has sent its files, and heard its outcome.
            waiters.come_back(tx, lease, step.waiter)
        if self._ledger.is_waiting(tx, lease):
            return self._hold(tx, lease, step) or ("stop" if self._is_spinning(tx, lease, step) else "wait")
        verdict = self._decide(tx, lease.with_waiter(step.waiter if step.in_place else None), step)
        return (self._hold(tx, lease, step) or "wait") if verdict == "wait" else verdict

    def _hold(self, tx: Tx, lease: Lease, step: StepStart) -> Literal["held"] | None:
        """No step begins while an ask is open. If one is turned away for that, the whole run must park."""
        if step.waiter and waiters.all_in_place(waiters.unheard(tx, lease)):
            waiters.hold(tx, lease, step.waiter, step.name)
            return "held"
        waiters.park(tx, lease)
        return None

    def _decide(self, tx: Tx, lease: Lease, step: StepStart) -> Verdict:
        if step.unless_taken and self._ledger.is_taken(tx, lease, step.name):
            return "taken"
        step = step.model_copy(update={"command": self._config.secrets.redact(step.command)})
        done, difference = self._difference(tx, lease, step)
        if (
            done
            and difference
            and done.ran_in
            and (held_up := self._let_choose(tx, lease, step, done, difference))
        ):
            return held_up
        taken_over = self._ledger.taken_over(tx, lease, step.name)
        if (
            taken_over
            and taken_over.inner_approval
            and (held_up := self._ask_anew(tx, lease, step, taken_over))
        ):
            return held_up
        if replay := self._ledger.replay(
            tx, lease, step.name, step.command, step.folder, gated=bool(step.approval)
        ):
            if taken_over:  # A yes of this run that led here is spent, as if the step had run.
                script_history.reach(
                    tx, lease, step.name, step.command, step.shells, gated=bool(step.approval)
                )
            if difference:
                replay = replace(replay, warning=f"step {step.name} was not run again, although {difference}")
                script_history.reach(tx, lease, step.name, step.command, step.shells, refusal=replay.warning)
            return self._replayed(tx, lease, step, replay)
        if step.only_replay:
            return "new"
        if step.approval:
            return self._on_its_own_yes(
                tx, lease, step, self._own_request(tx, lease, step.name, step.approval)
            )
        latest = [
            self._asks.get(tx, each.ask_id)
            for each in script_history.latest_approvals(tx, lease, step.shells)
        ]
        no = None if step.after_no else next((ask for ask in latest if ask.status != "approved"), None)
        if no and self._config.scheduler.strict:
            reason = f"it follows {_named(no)}, which was {no.outcome}; mark it --after-no if that is meant"
            reason += " (in Python, after_no=True)"
            return self._refused(tx, lease, step, no, reason)
        if doubt := self._doubt(tx, lease, step, latest):
            return self._on_its_own_yes(tx, lease, step, _request_for(step, doubt))
        return self._begun(tx, lease, step, after_no=no is not None)

    def finish(
        self, tx: Tx, lease: Lease, name: str, result: StepResult, *, parked: bool = False
    ) -> Literal["done", "wait"]:
        result = replace(result, output=secret_marks.put_in(result.output, self._config.secrets))
        then = self._ledger.finish_step(tx, lease, name, result, parked=parked)
        tx.topics.add(lease.run_id)  # It may have been the last at work beside a branch that waits.
        if then == "done" and result.output_sha256:
            blobs.hold(tx, result.output_sha256, lease.run_id)
        if result.truncated and tx.has(steps, run_id=lease.run_id, name=name, output_is_used=True):
            warning = f"sayso: {_not_kept(name)}. If this run waits or is retried, it will fail there.\n"
            sessions.append(tx, lease.session, lease.run_id, "output", warning, attempt=lease.attempt)
        return then

    def count_as_a_no(self, tx: Tx, lease: Lease, failure: Unasked) -> None:
        """As an ask that is cancelled at once. One serves the whole lease, so a loop cannot flood."""
        request = AskRequest(
            kind="approval", title="An approval that could not be asked for", body=failure.cause
        )
        ask = self._ledger.ask(tx, lease.without_quota(), f"unasked:{lease.epoch}", request)
        if ask.status == "pending":
            self._asks.cancel(tx, ask.id, Actor("sayso", "api"))
        script_history.hear(tx, lease, self._ledger.look_at(tx, lease, ask.id), failure.step, failure.shell)

    def _difference(self, tx: Tx, lease: Lease, step: StepStart) -> tuple[Row | None, str | None]:
        """The execution that would be replayed, and how the step has changed since."""
        done = self._ledger.to_replay(
            tx, lease, step.name, step.command, step.folder, gated=bool(step.approval)
        )
        files = step.approval.attachments if step.approval else []
        return done, differences.of(tx, self._asks, done, step.folder, files) if done else None

    def _let_choose(
        self, tx: Tx, lease: Lease, step: StepStart, done: Row, difference: str
    ) -> Verdict | None:
        """In a retry, the change may be the mend or the script's own doing. Only a person can tell."""
        key = f"{differences.ABOUT_DIFFERENCE}{step.name}"
        ask = self._ledger.ask(tx, lease, key, differences.question(done, difference), step.name)
        if ask.status == "pending":
            return "wait"
        if ask.status != "answered":
            return self._refused(tx, lease, step, ask, f"{difference}, and nobody said what to do")
        if ask.answer == interruptions.RUN_AGAIN:
            forget_taken_over(tx, lease, step.name)
        return None

    def _own_request(self, tx: Tx, lease: Lease, name: str, approval: StepApproval) -> AskRequest:
        body = approval.body
        if done := self._ledger.last_success(tx, lease, name):
            warning = f"{differences.earlier_success(done)}\n\nA yes runs it again, as follows.\n\n"
            body = warning[: max(0, MAX_BODY - len(body))] + body  # What the yes is for is never cut.
        return validated(AskRequest, {"kind": "approval", **dict(approval), "body": body})

    def _is_spinning(self, tx: Tx, lease: Lease, step: StepStart) -> bool:
        """Whether a loop keeps trying a step that waits, and can be ended without cutting another off."""
        others = (each.name for each in interruptions.unfinished_steps(tx, lease))
        return self._ledger.waits_for_own_yes(tx, lease, step.name) and all(
            step.name.startswith(f"{other}/") for other in others
        )

    def _replayed(self, tx: Tx, lease: Lease, step: StepStart, replay: Replay) -> Replay:
        script_history.replay(tx, lease, {step.name: step.shells})
        output, exact = secret_marks.take_out(replay.result.output, self._config.secrets)
        result = replace(replay.result, output=output, truncated=replay.result.truncated or not exact)
        if step.output_is_used and result.truncated:
            reason = _not_kept(step.name) if exact else _secret_changed(step.name)
            result = replace(result, output=b"")
            # An exit status would not do: a pipe hides it, and the script would go on with other data.
            self._runs.end(tx, queries.run_row(tx, lease.run_id), "failed", reason)
            tx.topics.add("run.cancelled")  # Its processes must end at once, as a cancelled run's do.
        return replace(replay, result=result)

    def _ask_anew(self, tx: Tx, lease: Lease, step: StepStart, done: Row) -> Verdict | None:
        """A replay must not pass on a yes that the step got in an earlier run. A no still stands."""
        ask = self._asks.get(tx, done.inner_approval)
        if ask.status != "approved":
            script_history.hear(tx, lease, ask, step.name, None)
            return None
        ask = self._ledger.ask(tx, lease, f"again:{step.name}", _as_for_a_retry(ask), step.name)
        if ask.status == "pending":
            return "wait"
        script_history.hear(tx, lease, ask, step.name, None)
        if ask.status != "approved":
            return self._refused(tx, lease, step, ask, f"its approval was {ask.summary}")
        return None

    def _doubt(self, tx: Tx, lease: Lease, step: StepStart, latest: list[Ask]) -> str | None:
        """Why what the script has heard does not cover this step."""
        for yes in latest:
            if yes.status == "approved" and (void := self._asks.why_void(tx, yes)):
                return f"This step follows {_named(yes)}, whose yes no longer holds. {sentence(void)}"
        if script_history.is_known(tx, lease, step.name, step.command):
            return None
        if found := script_history.divergence(tx, lease, step.shells):
            return (
                f"The script has started again and taken another path. The answer to "
                f"{_named(self._asks.get(tx, found.ask_id))} was for step {clip(found.step, 200)} as it ran "
                "then, so it does not cover this. `sayso step --approve` asks once for each step."
            )
        return None

    def _on_its_own_yes(self, tx: Tx, lease: Lease, step: StepStart, request: AskRequest) -> Verdict:
        ask = self._ledger.ask_for_step(tx, lease, step.name, request)
        if ask.status == "pending":
            return "wait"
        script_history.hear(tx, lease, ask, step.name, step.shells[-1] if step.shells else None, gate=True)
        if ask.status != "approved":
            return self._refused(tx, lease, step, ask, f"its approval was {ask.summary}")
        return self._begun(tx, lease, step, approval=ask)

    def _begun(
        self, tx: Tx, lease: Lease, step: StepStart, *, approval: Ask | None = None, after_no: bool = False
    ) -> Begun:
        script_history.reach(tx, lease, step.name, step.command, step.shells, gated=approval is not None)
        record_begun(
            tx,
            lease,
            step.name,
            step.command,
            folder=step.folder,
            output_is_used=step.output_is_used,
            approval=approval.id if approval else None,
            after_no=after_no,
        )
        return Begun(approval)

    def _refused(self, tx: Tx, lease: Lease, step: StepStart, ask: Ask, why: str) -> Refused:
        reason = f"step {step.name} was not run: {why}"
        script_history.reach(tx, lease, step.name, step.command, step.shells, refusal=reason)
        return Refused(ask, reason)


def _request_for(step: StepStart, doubt: str) -> AskRequest:
    title = f"Run step {clip(step.name, 200)}?"
    return AskRequest(kind="approval", title=title, body=f"Command:\n{step.command}\n\n{doubt}")


def _as_for_a_retry(ask: Ask) -> AskRequest:
    why = " (Asked again: this is a retry.)"
    return AskRequest(
        kind="approval",
        title=clip(ask.title.removesuffix(why), MAX_TITLE - len(why)) + why,
        body=ask.body,
        policy=ask.policy,
        attachments=[AttachedFile(name=each.name, sha256=each.sha256) for each in ask.attachments],
    )


def _not_kept(name: str) -> str:
    return (
        f"step {name} is done, but its output was not kept, and the script uses it. Have the step write to "
        "a file itself, or for long output raise `step_output_mib` under [limits]"
    )


def _secret_changed(name: str) -> str:
    return (
        f"step {name} is done, but the script uses its output, which held a secret that has changed since. "
        "Put the old value back and retry, or retry with --from-start"
    )


def _named(ask: Ask) -> str:
    return repr(one_line(ask.title, 100))
