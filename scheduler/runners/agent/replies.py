"""Answering the comments on an ask from the agent's history, in one request that offers no tools.

The history goes as plain text, since providers refuse calls that have no result, or whose tools are missing.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    RetryPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.conversation import ConversationTypeAdapter
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError

from gateway.config import Config
from gateway.model.asks import MAX_COMMENT, Ask
from gateway.util.durations import format_duration
from gateway.util.errors import SaysoError
from gateway.util.text import clip
from scheduler.jobs.ask_back import Reply, Round
from scheduler.plans.profiles import Profile
from scheduler.replay.comments import quoted, thread
from scheduler.runners.agent.calls import responses_in
from scheduler.runners.agent.endings import failure_in
from scheduler.runners.agent.providers import NO_SDK_RETRIES, cause_of, open_model

_LONGEST_BODY = 20_000
_HOW_TO_ANSWER = (
    "Your work is paused until people decide on an ask, and they have commented on it. Answer the comments "
    "that have no answer yet, from the record of your work alone. If it does not tell, say so. You can use "
    "no tool and change nothing now, and no comment approves anything. Your whole reply goes to them as it "
    f"is, so write plain text, in their language, in under {MAX_COMMENT // 2} characters."
)


async def reply(config: Config, begun: Round) -> Reply:
    assert config.agent
    profile, messages = _asker(begun)
    last = responses_in(messages)[-1]
    # It costs more than the last request did, and a run that is out of tokens could not resume.
    if begun.tokens_left is not None and begun.tokens_left <= 2 * last.usage.total_tokens:
        return Reply(why_none="the run has too few tokens left", requests=0)
    told = next(each.instructions for each in messages[::-1] if isinstance(each, ModelRequest))
    request = ModelRequest.user_text_prompt(
        _prompt(messages, begun.ask), instructions="\n\n".join(filter(None, (told, _HOW_TO_ANSWER)))
    )
    try:
        async with (
            asyncio.timeout(begun.seconds),
            open_model(config.agent, profile.provider, profile.model) as model,
        ):
            response = await model_request(model, [request], model_settings=NO_SDK_RETRIES)
    except TimeoutError:
        return Reply(why_none=f"the model took longer than {format_duration(begun.seconds)}")
    except AgentRunError as error:
        return Reply(why_none=cause_of(error))
    except SaysoError as error:
        return Reply(why_none=str(error), requests=0)
    used, failure = response.usage, failure_in(response)
    answer = Reply(why_none=failure.reason) if failure else Reply(response.text or "")
    return replace(answer, input_tokens=used.input_tokens, output_tokens=used.output_tokens)


def _asker(begun: Round) -> tuple[Profile, list[ModelMessage]]:
    """The job's own agent, unless the ask comes from within one of its `delegate` calls."""
    assert begun.plan.agent
    messages = ConversationTypeAdapter.validate_json(begun.histories[""]).messages
    name = begun.place.partition("/")[0]
    if not name or name not in begun.histories:
        return begun.plan.agent, messages
    call = responses_in(messages)[-1].tool_calls[int(name.rpartition(".")[2]) - 1]
    profile = begun.plan.delegates[call.args_as_dict()["type"].strip().lower()]
    return profile, ConversationTypeAdapter.validate_json(begun.histories[name]).messages


def _prompt(messages: list[ModelMessage], ask: Ask) -> str:
    shown = [ask.title, clip(ask.body, _LONGEST_BODY), *(f"Option: {each}" for each in ask.options)]
    blocks = (
        "## The record of your work",
        *(f"{label}:\n{quoted(text)}" for label, text in _record(messages)),
        "## The ask, which is still open",
        quoted("\n".join(filter(None, shown))),
        ask.edited_by and f"{ask.edited_by} has edited your call, and this is how it now reads.",
        "## The comments",
        thread(ask),
    )
    return "\n\n".join(filter(None, blocks))


def _record(messages: list[ModelMessage]) -> Iterator[tuple[str, str]]:
    for part in (part for message in messages for part in message.parts):
        match part:
            case UserPromptPart():
                yield "You were told", str(part.content)
            case TextPart():
                yield "You wrote", part.content
            case ToolCallPart():
                yield f"You called {part.tool_name}", part.args_as_json_str()
            case ToolReturnPart():
                yield f"The result of {part.tool_name}", part.model_response_str()
            case RetryPromptPart():
                yield "You were corrected", part.model_response()
