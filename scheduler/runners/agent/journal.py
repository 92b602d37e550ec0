"""Makes a turn durable: saves each model response before acting on it, and keeps its calls in order."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import pydantic_ai
from pydantic_ai import CallDeferred, ModelResponse, RunContext, ToolCallPart, ToolDefinition, ToolFailed
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.conversation import Conversation, ConversationTypeAdapter

from scheduler import sessions
from scheduler.runners.context import Context


def call_name(run: RunContext[Context]) -> str:
    """Names a call by its place in the history, since models reuse their own ids."""
    responses = _responses(run)
    position = [call.tool_call_id for call in responses[-1].tool_calls].index(run.tool_call_id or "")
    return f"call-{len(responses)}.{position + 1}"


def _responses(run: RunContext[Context]) -> list[ModelResponse]:
    return [message for message in run.messages if isinstance(message, ModelResponse)]


@dataclass
class Journal(AbstractCapability[Context]):
    context: Context
    final_answer: str | None = None
    """Set by `load` if the turn had ended and only the record of that was lost."""
    _saved_responses: int = 0
    _completed: set[str] = field(default_factory=set)
    _parked: bool = False

    async def load(self) -> Conversation | None:
        state = await self.context.store.read(sessions.load, self.context.stretch)
        if state is None:
            return None
        conversation = ConversationTypeAdapter.validate_json(state)
        last = conversation.messages[-1]
        if isinstance(last, ModelResponse) and not last.tool_calls:
            self.final_answer = last.text or ""
        return conversation

    async def save(self, conversation: Conversation) -> None:
        # Through `json`, which unlike the library can write half an emoji. That then becomes a "?".
        text = json.dumps(ConversationTypeAdapter.dump_python(conversation, mode="json"), ensure_ascii=False)
        state = self.context.config.secrets.redact(text.encode(errors="replace").decode())
        written_by = f"pydantic-ai {pydantic_ai.__version__}"
        await self.context.store.write_eventually(sessions.save, self.context.stretch, state, written_by)

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Context],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        responses = _responses(ctx)
        # Saved here and not on arrival: a response that the library then refuses would fail every retry.
        if self._saved_responses != len(responses):
            await self.save(Conversation(messages=list(ctx.messages), usage=ctx.usage))
            self._saved_responses = len(responses)
            self._completed.clear()
        if self._parked:
            raise CallDeferred
        if call.tool_name != "ask" and self._follows_unanswered_ask(call, responses[-1]):
            raise ToolFailed("Not run, because the question before it got no answer.")
        try:
            result = await handler(args)
        except CallDeferred:
            self._parked = True
            raise
        self._completed.add(call.tool_call_id)
        return result

    def _follows_unanswered_ask(self, call: ToolCallPart, response: ModelResponse) -> bool:
        position = [each.tool_call_id for each in response.tool_calls].index(call.tool_call_id)
        earlier = response.tool_calls[:position]
        return any(each.tool_name == "ask" and each.tool_call_id not in self._completed for each in earlier)
