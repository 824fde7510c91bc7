"""A model of the profile as a pydantic-ai model. Building the first takes a second."""

import logging
import threading

import httpx2
from pydantic_ai import models
from pydantic_ai.settings import ModelSettings

from activities.models.routing import Model
from activities.models.transport import http_client

_NO_KEY = "unused"
_IMPORTING = threading.Lock()
"""Guards the SDKs' imports: two threads in one import cycle can get half a module."""

# At the level `debug` these write out prompts, and whatever headers a provider sends.
for _name in ("anthropic", "openai", "httpx2", "httpcore2"):
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(logging.NullHandler())


def client_of(model: Model) -> models.Model:
    http = http_client(model)
    settings = ModelSettings(max_tokens=model.max_tokens)
    with _IMPORTING:
        return (_anthropic if model.provider == "anthropic" else _openai)(model, http, settings)


def _anthropic(model: Model, http: httpx2.AsyncClient, settings: ModelSettings) -> models.Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(
        api_key=_NO_KEY,
        base_url=model.base_url.removesuffix("/v1"),
        max_retries=0,
        http_client=http,
        open_telemetry=False,  # Its spans quote errors, and a variable can add the prompts.
    )
    _ = sdk.beta.messages  # Imported on first use, which must not be on the event loop.
    # An agent sends its whole conversation again at each step. The others cache it unasked.
    caching = AnthropicModelSettings(anthropic_cache_messages=True)
    provider = AnthropicProvider(anthropic_client=sdk)
    return AnthropicModel(model.name, provider=provider, settings=settings | caching)


def _openai(model: Model, http: httpx2.AsyncClient, settings: ModelSettings) -> models.Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models import openai
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    sdk = AsyncOpenAI(api_key=_NO_KEY, base_url=model.base_url, max_retries=0, http_client=http)
    if model.provider == "openai":
        # From GPT-5.6 on, chat completions refuse tools while the model reasons.
        _ = sdk.responses
        unstored = openai.OpenAIResponsesModelSettings(openai_store=False)
        return openai.OpenAIResponsesModel(
            model.name, provider=OpenAIProvider(openai_client=sdk), settings=settings | unstored
        )
    _ = sdk.chat.completions
    if model.provider == "deepseek":
        deepseek = DeepSeekProvider(openai_client=sdk)
        return openai.OpenAIChatModel(model.name, provider=deepseek, settings=settings)
    # Several servers ignore `max_completion_tokens`, and a reply with no limit breaks the budget.
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=False,
        openai_chat_function_tools_require_reasoning_off=False,
    )
    return openai.OpenAIChatModel(
        model.name, provider=OpenAIProvider(openai_client=sdk), profile=profile, settings=settings
    )
