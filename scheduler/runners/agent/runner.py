"""One stretch of an agent's turn. Starting, resuming and recovering are all the same call."""

from pydantic_ai import Agent, DeferredToolRequests, UsageLimits
from pydantic_ai.exceptions import (
    AgentRunError,
    ModelQuotaExceededError,
    ModelRequestRejectedError,
    UsageLimitExceeded,
)
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from gateway.config import AgentSettings
from gateway.text import one_line
from scheduler.runners.agent.journal import Journal
from scheduler.runners.agent.tools import tools_for
from scheduler.runners.context import Context
from scheduler.stretch import Failed, Finished, Outcome, Parked

_MAX_REQUESTS = 50
_CORRECTIONS = 3
"""How often the model may get a tool's name or arguments wrong."""
_WOULD_FAIL_AGAIN = (ModelRequestRejectedError, ModelQuotaExceededError, UsageLimitExceeded)


async def run_agent(context: Context) -> Outcome:
    plan = context.stretch.plan
    if context.config.agent is None or plan.model is None:
        return Failed("the config has no [agent] table any more; put it back")
    journal = Journal(context)
    saved = await journal.load()
    if journal.final_answer is not None:
        return Finished(journal.final_answer)
    agent = Agent[Context, str | DeferredToolRequests](
        _model(plan.model, context.config.agent),
        instructions=plan.instructions,
        deps_type=Context,
        output_type=[str, DeferredToolRequests],
        tools=tools_for(plan),
        capabilities=[journal],
        retries=_CORRECTIONS,
        model_settings={"max_retries": 0},  # Retries are ours: stored, and counted.
    )
    try:
        async with agent:
            result = await agent.run(
                None if saved else plan.prompt,
                conversation=saved,
                deps=context,
                usage_limits=UsageLimits(request_limit=_MAX_REQUESTS),
            )
    except AgentRunError as error:
        reason = one_line(context.config.secrets.redact(f"the model failed: {error}"), 1000)
        return Failed(reason, retryable=not isinstance(error, _WOULD_FAIL_AGAIN))
    if isinstance(result.output, DeferredToolRequests):
        return Parked()
    await journal.save(result.conversation)
    return Finished(result.output)


def _model(name: str, settings: AgentSettings) -> Model:
    # Both are always given, or the SDK would send a key from the environment to whichever server this is.
    provider = OpenAIProvider(
        base_url=settings.base_url or "https://api.openai.com/v1",
        api_key=settings.api_key.get_secret_value() if settings.api_key else "none",
    )
    return OpenAIChatModel(name, provider=provider)
