"""Naming a model's tool calls, and saying how one has ended."""

from dataclasses import dataclass

from pydantic_ai import ModelMessage, ModelResponse, RunContext, ToolFailed

from scheduler.replay.calls import Ending
from scheduler.runners.agent.turn import Turn


@dataclass(frozen=True)
class Call:
    name: str
    """By its place in the history, since models reuse their own ids."""
    tool: str
    result_key: str
    """Of its result in the session. A retry can have another response at the same place in the history."""


@dataclass(frozen=True)
class Result:
    text: str
    ending: Ending | None = "done"
    """None if it is not known."""
    after_output: str | None = None
    """What it says beyond a command's output, which is in the log already."""
    exit_status: int | None = None


class NotRun(ToolFailed):
    """The call was refused, and so has done nothing."""


def result_of(error: ToolFailed) -> Result:
    return Result(error.message, "not_run" if isinstance(error, NotRun) else "failed")


def latest_calls(turn: Turn, messages: list[ModelMessage]) -> dict[str, Call]:
    """Those of the latest response, by the model's ids."""
    responses = responses_in(messages)
    return {
        part.tool_call_id: Call(
            name_at(turn, len(responses), index), part.tool_name, request_key(turn, messages, index)
        )
        for index, part in enumerate(responses[-1].tool_calls if responses else ())
    }


def current_call(run: RunContext[Turn]) -> Call:
    return latest_calls(run.deps, run.messages)[run.tool_call_id or ""]


def call_name(run: RunContext[Turn]) -> str:
    return current_call(run).name


def name_at(turn: Turn, responses: int, index: int) -> str:
    return f"{turn.name}/call-{responses}.{index + 1}".lstrip("/")


def request_key(turn: Turn, earlier: list[ModelMessage], index: int) -> str:
    """Names a part of a request after the response that it answers."""
    answered = "".join(each.timestamp.isoformat() for each in responses_in(earlier)[-1:])
    return f"{turn.name}:request:{answered}:{index}"


def responses_in(messages: list[ModelMessage]) -> list[ModelResponse]:
    return [message for message in messages if isinstance(message, ModelResponse)]
