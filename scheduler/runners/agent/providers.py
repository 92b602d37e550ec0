"""The model behind a profile. Each provider's library is slow to import, so only the one in use is."""

import asyncio

from pydantic_ai.models import Model

from gateway.config import AgentSettings
from gateway.errors import Invalid
from scheduler.runners.agent.turn import Turn

_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "ollama": "http://localhost:11434/v1",
}


async def model_for(turn: Turn) -> Model:
    return await asyncio.to_thread(build_model, turn.settings, turn.profile.provider, turn.profile.model)


def build_model(settings: AgentSettings, name: str, model: str) -> Model:
    if (provider := settings.provider_named(name)) is None:
        raise Invalid(f"the config has no [agent.providers.{name}] table any more; put it back")
    # Both are always given, or the SDK would send a key from the environment to whichever server this is.
    url = provider.base_url or _URLS[provider.provider]
    key = provider.api_key.get_secret_value() if provider.api_key else "none"
    if provider.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(model, provider=AnthropicProvider(base_url=url, api_key=key))

    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    connect = OllamaProvider if provider.provider == "ollama" else OpenAIProvider
    # A stream that just stops has failed; by default it would count as a finished answer.
    strict = {"openai_chat_streaming_requires_finish_reason": True}
    return OpenAIChatModel(model, provider=connect(base_url=url, api_key=key), profile=strict)  # type: ignore[arg-type]
