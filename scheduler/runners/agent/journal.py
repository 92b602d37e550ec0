"""Makes a turn durable: saves each model response before acting on it, and keeps its calls in order."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import pydantic_ai
from pydantic_ai import (
    Agent,
    CallDeferred,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RunContext,
    ToolCallPart,
    ToolDefinition,
    ToolFailed,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.conversation import Conversation, ConversationTypeAdapter

from gateway.store import Tx
from scheduler.replay import checkpoints, comments
from scheduler.replay.checkpoints import Checkpoint
from scheduler.replay.lease import Failed
from scheduler.runners.agent import transcript
from scheduler.runners.agent.calls import NotRun, Result, current_call, latest_calls, responses_in, result_of
from scheduler.runners.agent.endings import CUT_OFF, TurnFailed, failure_in
from scheduler.runners.agent.turn import Turn

_CARRIED_TURNS = 20
_CARRIED_CHARACTERS = 200_000


@dataclass
class Journal(AbstractCapability[Turn]):
    turn: Turn
    final_response: ModelResponse | None = None
    """Set by `start` if the turn had ended and only the record of that was lost."""
    _saved_responses: int = 0
    _last_asked_in_attempt: int = 1
    _completed: set[str] = field(default_factory=set)
    _parked: bool = False

    async def start(self) -> tuple[str | None, Conversation | None]:
        """The prompt and the history to run with."""
        turn, store, lease = self.turn, self.turn.context.store, self.turn.context.lease
        saved = await store.read_with_retry(checkpoints.load, lease, turn.name)
        if saved is None:
            carried = None if turn.name else await store.read_with_retry(checkpoints.carried, lease)
            return turn.prompt, ConversationTypeAdapter.validate_json(carried) if carried else None
        conversation = ConversationTypeAdapter.validate_json(saved.state)
        self._saved_responses = len(responses_in(conversation.messages))
        self._last_asked_in_attempt = saved.attempt
        last = conversation.messages[-1]
        if isinstance(last, ModelResponse) and not last.tool_calls:
            self.final_response = last
        return None, conversation

    async def end(self, messages: list[ModelMessage]) -> None:
        stable = self.turn.context.lease.plan.definition.session and not self.turn.name
        await self._save(messages, carried=self._dump(self._recent_turns(messages)) if stable else None)

    def _recent_turns(self, messages: list[ModelMessage]) -> list[ModelMessage]:
        """Bounded in size too: a history that the model refuses as too long would fail every later run."""
        starts = [index for index, message in enumerate(messages) if _opens_a_turn(message)]
        first, room = len(messages), _CARRIED_CHARACTERS
        for start in reversed(starts[-_CARRIED_TURNS:]):
            room -= sum(len(repr(message.parts)) for message in messages[start:first])
            if room < 0:
                break
            first = start
        return messages[first:]

    async def before_node_run(self, ctx: RunContext[Turn], *, node: Any) -> Any:
        context = self.turn.context
        if Agent.is_model_request_node(node):
            if context.lease.attempt > self._last_asked_in_attempt and not self.turn.name:
                told = f"Attempt {context.lease.attempt - 1} failed ({context.last_failure}). Retry this job."
                node.request.parts = [*node.request.parts, UserPromptPart(told)]
            self._last_asked_in_attempt = context.lease.attempt
            await context.store.write_with_retry(
                transcript.record_request, self.turn, node.request, ctx.messages
            )
            await context.store.read_with_retry(transcript.check_limits, self.turn)
            await self._add_comments(ctx, node.request)
        elif Agent.is_call_tools_node(node):
            await context.recorder.flush()
            number = len(responses_in(ctx.messages))
            await context.store.write_with_retry(
                transcript.record_response, self.turn, node.model_response, number
            )
            # One that is saved has been acted on: people may have approved its calls.
            is_new = self._saved_responses != number
            if is_new and (failure := self._failure_in(node.model_response)):
                raise TurnFailed(failure)
        return node

    def _failure_in(self, response: ModelResponse) -> Failed | None:
        """Without `strict`, a run whose final message was cut off succeeds, and says so."""
        failure = failure_in(response)
        may_be_cut_off = not (
            self.turn.context.config.scheduler.strict or self.turn.name or response.tool_calls
        )
        return None if failure and failure.reason == CUT_OFF and may_be_cut_off else failure

    async def _add_comments(self, ctx: RunContext[Turn], request: ModelRequest) -> None:
        """What was said about a call goes with its result. As a prompt, it would be the user's own word."""
        context = self.turn.context
        results = [part for part in request.parts if isinstance(part, ToolReturnPart)]
        if not results:
            return
        commented = await context.store.read_with_retry(comments.by_place, context.asks, context.lease.run_id)
        for result in results if commented else ():
            name = latest_calls(self.turn, ctx.messages)[result.tool_call_id].name
            about_it = (
                ask for place, ask in commented if place == name or place.startswith((f"{name}:", f"{name}/"))
            )
            if said := comments.recap(about_it):
                result.content = f"{result.content}\n\n{said}"

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Turn],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        responses = responses_in(ctx.messages)
        # Saved here and not on arrival: a response that the library then refuses would fail every retry.
        if self._saved_responses != len(responses):
            await self._save(list(ctx.messages))
            self._saved_responses = len(responses)
            self._completed.clear()
        if self._parked:
            raise CallDeferred
        try:
            self._require_clear_way(call, _calls_before(call, responses[-1]))
            result = await handler(args)
        except CallDeferred:
            self._parked = True
            raise
        except ToolFailed as error:
            await self._record(ctx, result_of(error))
            raise
        await self._record(ctx, Result(str(result)))
        self._completed.add(call.tool_call_id)
        return result

    def _require_clear_way(self, call: ToolCallPart, earlier: list[ToolCallPart]) -> None:
        if any(each.tool_name == "fail_run" for each in earlier):
            raise NotRun("Not run, because it came after fail_run.")
        if call.tool_name not in ("ask", "fail_run") and any(map(self._is_unanswered_ask, earlier)):
            raise NotRun("Not run, because the question before it got no answer.")

    async def _record(self, ctx: RunContext[Turn], result: Result) -> None:
        """For the calls that do not go through the ledger, which records the others."""
        await self.turn.context.store.write_with_retry(
            transcript.record_result, self.turn, current_call(ctx), result
        )

    def _is_unanswered_ask(self, call: ToolCallPart) -> bool:
        return call.tool_name == "ask" and call.tool_call_id not in self._completed

    async def _save(self, messages: list[ModelMessage], carried: str | None = None) -> None:
        context = self.turn.context
        checkpoint = Checkpoint(
            self._dump(messages), f"pydantic-ai {pydantic_ai.__version__}", context.lease.attempt
        )

        def save(tx: Tx) -> None:
            checkpoints.save(tx, context.lease, self.turn.name, checkpoint)
            if carried:
                checkpoints.carry(tx, context.lease, carried)

        await context.store.write_with_retry(save)

    def _dump(self, messages: list[ModelMessage]) -> str:
        """Not redacted: a resumed run acts on these calls, and the model has seen it all already."""
        # Through `json`, which unlike the library can write half an emoji.
        plain = ConversationTypeAdapter.dump_python(Conversation(messages=messages), mode="json")
        return json.dumps(plain, ensure_ascii=False).encode(errors="replace").decode()


def _calls_before(call: ToolCallPart, response: ModelResponse) -> list[ToolCallPart]:
    position = [each.tool_call_id for each in response.tool_calls].index(call.tool_call_id)
    return response.tool_calls[:position]


def _opens_a_turn(message: ModelMessage) -> bool:
    return isinstance(message, ModelRequest) and isinstance(message.parts[0], UserPromptPart)
