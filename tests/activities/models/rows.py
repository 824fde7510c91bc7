"""Rows of a profile, and requests to them, without a stack."""

import pytest
from pydantic_ai.messages import ModelRequest, SystemPromptPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from activities.models.requests import RequestFailure, request
from activities.models.routing import model_of
from activities.settings.literature import LiteratureSettings
from activities.settings.models import ModelSettings
from activities.settings.services import ExternalServices

KEY = "sk-planted-77c1e0b9"
PHRASE = "the planted phrase"
PROVIDERS = {
    "deepseek": "deepseek-flash",
    "anthropic": "claude-sonnet-5-5",
    "openai": "gpt-6.1-sol",
    "openai-compatible": "my-own-model",
}
OPENING = ModelRequest([SystemPromptPart("Be brief."), UserPromptPart(f"Look up {PHRASE}, 你好.")])
TOOL = ToolDefinition(
    name="look_up",
    description="Looks a word up.",
    parameters_json_schema={
        "type": "object",
        "properties": {"word": {"type": "string", "maxLength": 40}},
        "required": ["word"],
    },
)


def services(rows, secrets=None, fault=None):
    models = {id: ModelSettings(**row) for id, row in rows.items()}
    return ExternalServices(models, LiteratureSettings(), (secrets or {"KEY": KEY}).get, fault)


def model(server, provider, **changes):
    row = {"provider": provider, "name": PROVIDERS[provider], "base_url": f"{server.url}/v1"}
    return model_of(services({"default": row | {"api_key_env": "KEY"} | changes}), "default")


async def ask(model, *later, timeout=60):
    return await request(model, [OPENING, *later], [TOOL], timeout)


async def failure(model, **options):
    with pytest.raises(RequestFailure) as caught:
        await ask(model, **options)
    assert caught.value.__context__ is None
    assert KEY not in str(caught.value)
    assert PHRASE not in str(caught.value)
    return caught.value
