"""A model of the profile as a pydantic-ai model. Building the first takes a second."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

import httpx2
from pydantic_ai import models
from pydantic_ai.settings import ModelSettings

from activities.models.providers import is_local
from activities.models.routing import Model

# The SDKs add credentials and headers that they find in the environment. Those are meant for their
# makers' hosts, so only these are let through.
_PASSED_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent"}
_PASSED_HEADERS |= {"anthropic-version", "anthropic-beta"}
_NO_KEY = "unused"
_CONNECT_SECONDS = 20


class ReplyTooLarge(Exception):
    pass


@dataclass
class _Capped(httpx2.AsyncByteStream):
    stream: httpx2.AsyncByteStream
    room: int

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self.stream:
            self.room -= len(chunk)
            if self.room < 0:
                raise ReplyTooLarge
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()


def client_of(model: Model) -> models.Model:
    http = _http(model)
    settings = ModelSettings(max_tokens=model.max_tokens, timeout=http.timeout)
    if model.provider == "anthropic":
        return _anthropic(model, http, settings)
    return _openai(model, http, settings)


def _http(model: Model) -> httpx2.AsyncClient:
    async def sign(request: httpx2.Request) -> None:
        for name in set(request.headers) - _PASSED_HEADERS:
            del request.headers[name]
        request.headers["accept-encoding"] = "identity"  # So that the cap is on what is parsed.
        if model.key and model.provider == "anthropic":
            request.headers["x-api-key"] = model.key
        elif model.key:
            request.headers["authorization"] = f"Bearer {model.key}"

    async def cap(response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Capped(response.stream, model.max_reply_size)

    return httpx2.AsyncClient(
        event_hooks={"request": [sign], "response": [cap]},
        follow_redirects=False,  # The key would follow too.
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # The caller limits the whole.
        # Many servers close an idle connection after 5 s, and one lost in use counts as billed.
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=4),
        trust_env=not is_local(model.base_url),
    )


def _anthropic(model: Model, http: httpx2.AsyncClient, settings: ModelSettings) -> models.Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(
        api_key=_NO_KEY,
        base_url=model.base_url.removesuffix("/v1"),
        max_retries=0,
        http_client=http,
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
