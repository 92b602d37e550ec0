"""Deciding on the tool calls of a run's Claude Code, which its hooks report through the API."""

import difflib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from gateway.asks.grants import Grant
from gateway.asks.service import Asks
from gateway.config import Config
from gateway.model import arguments
from gateway.model.ask_requests import AskRequest
from gateway.model.asks import Ask
from gateway.store import Tx
from gateway.util.errors import Invalid
from gateway.util.fields import Filled, Input, View, validated
from gateway.util.text import clip, listed
from scheduler.plans.claude_tools import QUESTION_TOOL, TOOLS, Call, Json
from scheduler.plans.profiles import AgentPermissions
from scheduler.plans.protected_paths import is_ours
from scheduler.replay import comments, interruptions, tool_approvals
from scheduler.replay.calls import Ending
from scheduler.replay.lease import Lease
from scheduler.replay.ledger import Ledger, StepResult
from scheduler.replay.purpose import Purpose
from scheduler.replay.tool_approvals import ToolCall
from scheduler.state import sessions
from scheduler.state.definition import MAX_COMMAND

_CALL = "call-"
# Whoever can write to these can have commands run.
_EXECUTED = frozenset({".claude", ".git", ".mcp.json"})
_BEHIND = (
    "Not run: the run has to wait for a person first. If they have answered, make this call again "
    "if it is still wanted. If not, end your turn, and you will be resumed."
)
_DONE_ALREADY = "This call is done already, but its result is lost. Go on."
_IN_A_SUB_AGENT = (
    "Not run: this needs a person, and a sub-agent cannot wait for one. "
    "Report back, so that the main agent makes this call itself."
)


class Report(Input):
    """What a hook was told."""

    event: Literal["PreToolUse", "PostToolUse", "PostToolUseFailure"]
    tool: Annotated[Filled, Field(max_length=500)]
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    call_id: Annotated[Filled, Field(max_length=200)]
    by_sub_agent: bool = False
    folder: str = Field("", description="Where a relative path starts.")


class Verdict(View):
    decision: Literal["allow", "deny", "defer", "noted"]
    reason: str | None = Field(None, description="For the model.")
    arguments: dict[str, JsonValue] | None = Field(None, description="To use in place of the call's own.")


def is_a_call(name: str) -> bool:
    """Whether this key of an ask, or name of a step, is one of the gate's."""
    return name.startswith(_CALL)


def call_name(call_id: str) -> str:
    return f"{_CALL}{call_id}"


def ending_of_error(tx: Tx, ledger: Ledger, lease: Lease, call_id: str) -> Ending:
    """Claude Code reports a refusal and a failure alike."""
    name = call_name(call_id)
    if step := ledger.result_of(tx, lease, name):  # A call that is done already is refused too.
        return "failed" if step.exit_status else "done"
    decided = (entry.detail for entry in sessions.permissions_of_run(tx, lease.run_id))
    return "failed" if any(each.get("call") == name and each.get("starts") for each in decided) else "not_run"


def has_a_yes(tx: Tx, lease: Lease, call_id: str) -> bool:
    """Whether people have let this call through, by an approval, a grant or an answer."""
    entries = sessions.permissions_of_run(tx, lease.run_id)
    return any(entry.detail.get("cleared") == call_name(call_id) for entry in entries)


def was_reached(tx: Tx, ledger: Ledger, lease: Lease) -> bool:
    """Whether any call of this run has come to the gate."""
    return bool(sessions.permissions_of_run(tx, lease.run_id) or ledger.asked(tx, lease))


def forget_blocked_calls(tx: Tx, lease: Lease) -> None:
    """Claude Code has ended by itself. So a call that we allowed and that has no end was blocked by it."""
    for step in interruptions.unfinished_steps(tx, lease):
        if is_a_call(step.name):
            interruptions.forget_step(tx, lease, step.name)


@dataclass(frozen=True)
class Gate:
    """For one report."""

    config: Config
    asks: Asks
    ledger: Ledger
    lease: Lease
    report: Report

    def decide(self, tx: Tx) -> Verdict:
        self.lease.require_current(tx)
        if self.report.event != "PreToolUse":
            return self._note_end(tx)
        verdict = self._before(tx)
        if verdict.decision == "allow" and self._call.tool.has_effects:
            call = Call(self._call.name, verdict.arguments or self._call.arguments)
            self.ledger.begin_step(tx, self.lease, self._step, self._described(call))
        return verdict

    @property
    def _call(self) -> Call:
        return Call(self.report.tool, self.report.arguments)

    @property
    def _step(self) -> str:
        return call_name(self.report.call_id)

    @property
    def _access(self) -> AgentPermissions:
        if self.lease.plan.backend_remit is None:
            raise Invalid("this run's job has no backend, so Sayso does not decide on its calls")
        return self.lease.plan.backend_remit

    @property
    def _purpose(self) -> Purpose:
        """An MCP tool may mean anything by `description`."""
        reason = self._call.arguments.get("description") if self._call.name in TOOLS else None
        return Purpose.of(self.lease.plan, self.config.secrets, reason)

    def _before(self, tx: Tx) -> Verdict:
        call, place = self._call, self._place()
        if self.ledger.is_waiting(tx, self.lease):
            return Verdict(decision="deny", reason=_BEHIND)
        if self.ledger.result_of(tx, self.lease, self._step):
            return Verdict(decision="deny", reason=_DONE_ALREADY)
        permission = self._access.permissions[call.tool.category]
        if permission == "deny" or self._is_denied_by_name():
            return self._denied(tx, "denied by the job's permissions")
        if place and is_ours(place, self.config):
            return self._denied(tx, "denied: Sayso's own config and data")
        try:
            if call.name == QUESTION_TOOL:
                return self._answers(tx)
            if (concern := self._concern(place)) or permission == "ask":
                return self._approval(tx, place, concern)
        except Invalid as error:
            return Verdict(decision="deny", reason=f"Nobody was asked. {error}")
        self._audit(tx, "allowed", starts=True)
        return Verdict(decision="allow")

    def _is_denied_by_name(self) -> bool:
        """`mcp__SERVER` stands for all of that server's tools."""
        name = f"{self._call.name.lower()}__"
        return any(name.startswith(f"{denied.lower()}__") for denied in self._access.tools_deny)

    def _place(self) -> Path | None:
        """Links are followed, so that what is checked and shown is what is touched."""
        call = self._call
        if not call.tool.path_field:
            return None
        start = self.lease.plan.folder(self.config) / self.report.folder
        given = str(call.arguments.get(call.tool.path_field) or "").strip()
        path = start / os.path.expanduser(given)  # noqa: PTH111
        if call.name == "Glob":
            path /= str(call.arguments.get("pattern"))
        return Path(os.path.realpath(str(path).replace("\0", "")))

    def _concern(self, place: Path | None) -> str | None:
        """Why the call needs a yes, whatever the job's permissions."""
        if place is None:
            return None
        folder = self.lease.plan.folder(self.config).resolve()
        if not place.is_relative_to(folder):
            return "It is outside the job's folder."
        parts = {part.lower() for part in place.relative_to(folder).parts}
        if self._call.tool.category == "edit" and parts & _EXECUTED:
            return "It can make commands run."
        return None

    def _approval(self, tx: Tx, place: Path | None, concern: str | None) -> Verdict:
        call, fixed = self._call, self._call.fixed
        if place and call.name != "Glob" and str(place) != call.arguments.get(call.tool.path_field):
            fixed += f"\nwhich is {json.dumps(str(place), ensure_ascii=False)}"
        asked = ToolCall(
            call.name,
            " ".join(filter(None, (call.tool.title, concern))),
            _shown(call),
            fixed,
            call.editable or None,
            exceptional=bool(concern),
            purpose=self._purpose,
        )
        answer: Ask | Grant | None
        if self.report.by_sub_agent:
            answer = tool_approvals.standing_grant(tx, self.asks, self.lease, asked)
        else:
            answer = tool_approvals.seek(tx, self.asks, self.ledger, self.lease, self._step, asked)
        if answer is None:
            return Verdict(decision="deny", reason=_IN_A_SUB_AGENT)
        if isinstance(answer, Grant):
            backers = listed(answer.approved_by)
            self._audit(
                tx,
                f"allowed by a grant from {backers}",
                grant=answer.id,
                given_in=answer.ask_id,
                cleared=self._step,
                starts=True,
            )
            return Verdict(decision="allow")
        if answer.status == "pending":
            return Verdict(decision="defer")
        if answer.status != "approved":
            self._audit(tx, answer.summary, ask=answer.id)
            refusal = f"Not run: the approval was {answer.summary}"
            return Verdict(decision="deny", reason=_with_comments(refusal, [answer]))
        approved = Call(call.name, call.arguments | (answer.arguments or {})) if answer.edited_by else call
        self._audit(tx, answer.summary, ask=answer.id, cleared=self._step, starts=True)
        if approved is call:
            return Verdict(decision="allow", reason=_with_comments("", [answer]))
        notice = _with_comments(tool_approvals.edit_notice(answer), [answer])
        return Verdict(decision="allow", arguments=approved.arguments, reason=notice)

    def _answers(self, tx: Tx) -> Verdict:
        if self.report.by_sub_agent:
            return Verdict(decision="deny", reason=_IN_A_SUB_AGENT)
        requests = {
            text: self._purpose.added_to(validated(AskRequest, each))
            for text, each in self._call.questions().items()
        }
        asked = {
            text: self.ledger.ask(tx, self.lease, f"{self._step}:{request.digest()}", request)
            for text, request in requests.items()
        }
        if any(ask.status == "pending" for ask in asked.values()):
            return Verdict(decision="defer")
        if all(ask.answer is None for ask in asked.values()):
            fates = listed([ask.summary for ask in asked.values()])
            refusal = f"Nobody answered: the question was {fates}."
            return Verdict(decision="deny", reason=_with_comments(refusal, asked.values()))
        self._audit(tx, listed([ask.outcome for ask in asked.values()]), cleared=self._step, starts=True)
        answers: Json = {text: ask.answer or f"(no answer: {ask.summary})" for text, ask in asked.items()}
        return Verdict(
            decision="allow",
            arguments=self._call.arguments | {"answers": answers},
            reason=_with_comments("", asked.values()),
        )

    def _note_end(self, tx: Tx) -> Verdict:
        if self.ledger.is_under_way(tx, self.lease, self._step):
            status = 0 if self.report.event == "PostToolUse" else 1
            self.ledger.finish_step(tx, self.lease, self._step, StepResult(status, b""))
        return Verdict(decision="noted")

    def _denied(self, tx: Tx, why: str) -> Verdict:
        self._audit(tx, why)
        return Verdict(decision="deny", reason=f"Not run, as it was {why}.")

    def _audit(self, tx: Tx, decision: str, *, starts: bool = False, **detail: str) -> None:
        lease, text = self.lease, self.config.secrets.storable(decision)
        sessions.append(
            tx,
            lease.session,
            lease.run_id,
            "permission",
            text,
            agent="",
            key=None,
            tool=self._call.name,
            call=self._step,
            starts=starts,
            **detail,
        )

    def _described(self, call: Call) -> str:
        parts = (_shown(call),) if call.name == "Bash" else (call.name, call.fixed, _shown(call))
        return clip(self.config.secrets.storable("\n".join(filter(None, parts))), MAX_COMMAND)


def _with_comments(told: str, asked: Iterable[Ask]) -> str | None:
    return f"{told}\n\n{comments.recap(asked)}".strip() or None


def _shown(call: Call) -> str:
    match call:
        case Call("Bash", {"command": str(command)}):
            text = command
        case Call("Edit", {"old_string": str(old), "new_string": str(new)}):
            before, after = old.split("\n"), new.split("\n")
            diff = difflib.unified_diff(before, after, "before", "after", n=len(before), lineterm="")
            text = "\n".join(diff)
        case _:
            text = arguments.shown("", call.editable)
    # An ask's text loses these, yet to a shell one can end a line that seems to go on.
    return text.replace("\r", "␍")
