"""Running Claude Code, and reading its stream of events."""

import json
from dataclasses import dataclass, field

from gateway.util.errors import SaysoError
from scheduler.process.shell import Dialogue
from scheduler.replay import calls, usage
from scheduler.replay.calls import Ending
from scheduler.replay.lease import Failed, Finished, Outcome
from scheduler.runners.backends.claude_code import gate, settings
from scheduler.runners.backends.turn import Event, Turn, events_of

_HOW_TO_ASK = (
    "To ask a person, use AskUserQuestion. That can take days, which costs nothing. "
    "A call that needs someone's approval waits for it by itself. "
    "They read a command's description, so say there why the task needs it."
)
_NO_HOOKS = (
    "Claude Code's tool calls never reached Sayso, and so were refused; "
    "see whether its settings switch hooks off, or set SAYSO_URL or SAYSO_TOKEN"
)
_NO_YES = "Not run: Claude Code's own rules want a yes for this, and the job's permissions ask nobody."
_UNKNOWN_SESSION = "No conversation found"


async def take_turn(turn: Turn) -> Outcome:
    if turn.thread.has_task and await _has_deferred_call(turn):
        # It makes that call again by itself. Given a prompt as well, it would take a second turn.
        return await _Process(turn).run(None)
    if turn.thread.left_midway and not turn.thread.has_task:
        # A call that a cancelled run left waiting would otherwise be made as part of this one.
        await _has_deferred_call(turn, drop=True)
    return await _Process(turn).run(await turn.prompt(_HOW_TO_ASK))


async def _has_deferred_call(turn: Turn, *, drop: bool = False) -> bool:
    """After a crash only Claude Code knows. Resumed with no tools and no prompt, it only tells us."""
    environment = {"CLAUDE_CODE_DROP_UNAVAILABLE_DEFERRED_TOOL": "1" if drop else ""}
    async with turn.start([*settings.WITHOUT_TOOLS, *_resuming(turn)], environment) as dialogue:
        dialogue.say_no_more()
        events = [event async for event in events_of(dialogue)]
    if not events and dialogue.status != 1:
        raise SaysoError(turn.died(dialogue.status).reason)
    return any("deferred_tool_use" in event for event in events)


def _resuming(turn: Turn) -> list[str]:
    return [f"--resume={turn.thread.id}"] if turn.thread.id else []


def _send(dialogue: Dialogue, **message: object) -> None:
    dialogue.say(json.dumps(message) + "\n")


@dataclass
class _Process:
    turn: Turn
    _result: Event | None = None
    _replies: set[str] = field(default_factory=set)
    _refused: set[str] = field(default_factory=set)

    async def run(self, prompt: str | None) -> Outcome:
        turn, context = self.turn, self.turn.context
        arguments = settings.arguments(turn.access, context.config, context.lease.plan.definition.model)
        async with turn.start([*arguments, *_resuming(turn)], settings.ENVIRONMENT) as dialogue:
            _send(dialogue, type="control_request", request_id="start", request={"subtype": "initialize"})
            if prompt:
                _send(dialogue, type="user", message={"role": "user", "content": prompt})
            async for event in events_of(dialogue):
                await self._note(event, dialogue)
        return await self._outcome(dialogue.status)

    async def _outcome(self, status: int) -> Outcome:
        turn, context, result = self.turn, self.turn.context, self._result
        if result is None or status not in (0, 1):
            return turn.died(status)
        used = result.get("usage") or {}
        read = sum(used.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_read_", "cache_creation_"))
        await context.store.write_with_retry(
            usage.add, context.lease, read, used.get("output_tokens") or 0, len(self._replies)
        )
        await context.store.write_with_retry(gate.forget_blocked_calls, context.lease)
        said = result.get("result") or "; ".join(result.get("errors") or ())
        if result.get("is_error") and said.startswith(_UNKNOWN_SESSION):
            return await turn.session_is_gone()
        if result.get("is_error"):
            return turn.failed(said or str(result.get("stop_reason") or result.get("subtype")))
        if result.get("stop_reason") == "tool_deferred":  # If that was our gate's doing, the run parks.
            return Failed("a hook that is not Sayso's deferred a call; take it out of Claude Code's settings")
        if result.get("permission_denials") and not await context.store.read_with_retry(
            gate.was_reached, context.ledger, context.lease
        ):
            return Failed(_NO_HOOKS, said, retryable=False)
        return Finished(said)

    async def _note(self, event: Event, dialogue: Dialogue) -> None:
        match event:
            case {"type": "result"}:
                self._result = event
                dialogue.say_no_more()
            case {"type": "control_request", "request_id": request_id, "request": dict(request)}:
                answer = {"request_id": request_id, **await self._answer(request)}
                _send(dialogue, type="control_response", response=answer)
            case {
                "type": "assistant",
                "session_id": str(session),
                "message": {"id": reply, "content": blocks},
            }:
                await self.turn.model_replied(session)
                self._replies.add(reply)
                await self._record(blocks, _agent_of(event))
            case {"type": "user", "message": {"content": list(blocks)}}:
                results = [block for block in blocks if block.get("type") == "tool_result"]
                await self._record(results, _agent_of(event))

    async def _answer(self, request: Event) -> Event:
        """Claude Code's own permission prompt, which comes after the hook. Only a person's yes answers it."""
        if request.get("subtype") != "can_use_tool":
            return {"subtype": "error", "error": "Nobody is at the terminal."}
        context, call_id = self.turn.context, str(request.get("tool_use_id"))
        if await context.store.read_with_retry(gate.has_a_yes, context.lease, call_id):
            return {"subtype": "success", "response": {"behavior": "allow", "updatedInput": request["input"]}}
        self._refused.add(call_id)
        return {"subtype": "success", "response": {"behavior": "deny", "message": _NO_YES}}

    async def _record(self, blocks: list[Event], agent: str) -> None:
        record = self.turn.record
        for block in blocks:
            match block:
                case {"type": "text", "text": text}:
                    await record("text", text, agent=agent)
                case {"type": "thinking", "thinking": thought} if thought:
                    await record("thinking", thought, agent=agent)
                case {"type": "tool_use", "id": call, "name": name, "input": arguments}:
                    named = gate.call_name(call)
                    await record("tool_call", arguments, agent=agent, key=named, tool=name, call=named)
                case {"type": "tool_result", "tool_use_id": call, "content": content}:
                    text = content if isinstance(content, str) else "\n".join(map(_words, content))
                    await self._record_result(call, text, agent, is_error=bool(block.get("is_error")))

    async def _record_result(self, call_id: str, text: str, agent: str, *, is_error: bool) -> None:
        context, name = self.turn.context, gate.call_name(call_id)
        read = context.store.read_with_retry
        ending: Ending = "not_run" if call_id in self._refused else "done"
        if is_error and ending == "done":
            ending = await read(gate.ending_of_error, context.ledger, context.lease, call_id)
        tool = await read(
            calls.tool_of, context.lease.run_id, name
        )  # An earlier process may have made the call.
        await self.turn.record(
            "tool_result", text, agent=agent, key=f"{name}:result", tool=tool, call=name, ending=ending
        )


def _agent_of(event: Event) -> str:
    """A sub-agent is named after the call that started it."""
    parent = event.get("parent_tool_use_id")
    return gate.call_name(parent) if parent else ""


def _words(block: Event) -> str:
    return str(block.get("text") or f"[{block.get('type')}]")
