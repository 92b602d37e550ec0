"""Putting a turn's messages into the session, and counting what they cost."""

from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.exceptions import UsageLimitExceeded

from gateway.store import Tx
from scheduler.replay import usage
from scheduler.runners.agent.calls import Call, Result, latest_calls, name_at, request_key
from scheduler.runners.agent.turn import Turn


def record_response(tx: Tx, turn: Turn, response: ModelResponse, number: int) -> None:
    """`number` counts the responses in the history, this one included."""
    append, when = turn.context.recorder.append, response.timestamp.isoformat()
    names = (name_at(turn, number, index) for index in range(len(response.tool_calls)))
    new = []
    for position, part in enumerate(response.parts):
        place = {"agent": turn.name, "key": f"{turn.name}:{when}:{position}"}
        match part:
            case TextPart():
                new.append(append(tx, "text", part.content, **place))
            case ThinkingPart():
                new.append(append(tx, "thinking", part.content, **place))
            case ToolCallPart():
                place |= {"tool": part.tool_name, "call": next(names)}
                new.append(append(tx, "tool_call", part.args_as_json_str(), **place))
    if all(new):
        count(tx, turn, response)


def record_result(tx: Tx, turn: Turn, call: Call, result: Result) -> None:
    """Only the first time counts, as a resumed run comes past its finished calls again."""
    context = turn.context
    earlier = context.ledger.taken_over(tx, context.lease, call.name)
    known = {
        "ending": result.ending,
        "after_output": result.after_output,
        "exit_status": result.exit_status,
        "ran_in": earlier and earlier.ran_in,
    }
    detail: dict[str, object] = {"tool": call.tool, "call": call.name}
    detail |= {name: each for name, each in known.items() if each is not None}
    context.recorder.append(tx, "tool_result", result.text, agent=turn.name, key=call.result_key, **detail)


def record_request(tx: Tx, turn: Turn, request: ModelRequest, earlier: list[ModelMessage]) -> None:
    append, calls = turn.context.recorder.append, latest_calls(turn, earlier)
    append(tx, "system", turn.instructions, agent=turn.name, key=f"{turn.name}:system")
    for position, part in enumerate(request.parts):
        key = request_key(turn, earlier, position)
        match part:
            case UserPromptPart():
                append(tx, "user", str(part.content), agent=turn.name, key=f"{key}:{part.content!r:.40}")
            # A call that reached its tool has its result on record. The library has turned the others away.
            case ToolReturnPart() if call := calls.get(part.tool_call_id):
                record_result(tx, turn, call, Result(part.model_response_str(), "not_run"))
            case RetryPromptPart() if call := calls.get(part.tool_call_id):
                record_result(tx, turn, call, Result(part.model_response(), "not_run"))
            case RetryPromptPart():
                append(
                    tx, "tool_result", part.model_response(), agent=turn.name, key=key, tool=part.tool_name
                )


def count(tx: Tx, turn: Turn, response: ModelResponse) -> None:
    usage.add(tx, turn.context.lease, response.usage.input_tokens, response.usage.output_tokens)


def check_limits(tx: Tx, turn: Turn) -> None:
    """They span the whole run: its waits, its retries and its sub-agents."""
    job, used = turn.context.lease.plan.definition, usage.of(tx, turn.context.lease)
    if used.requests >= (most := job.max_requests or turn.settings.max_requests):
        raise UsageLimitExceeded(f"the run has used its {most} requests; raise --max-requests")
    limit = job.max_tokens or turn.settings.max_tokens
    if limit and used.input_tokens + used.output_tokens >= limit:
        raise UsageLimitExceeded(f"the run has used its {limit} tokens; raise --max-tokens")
