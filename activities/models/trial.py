"""One tiny request that shows whether a model can do an agent's work."""

import warnings
from dataclasses import dataclass, replace

from pydantic_ai.exceptions import DeprecatedModelWarning
from pydantic_ai.messages import ModelRequest, ThinkingPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from activities.models.clients import client_of
from activities.models.requests import RequestFailure, request
from activities.models.routing import Model
from activities.settings.providers import HOSTED

TOOL = ToolDefinition(
    name="report",
    description="Reports a status.",
    parameters_json_schema={"type": "object", "properties": {"status": {"type": "string"}}},
)
_PROMPT = "This is a test of the connection. Call `report` with the status `ready`."
_MAX_TOKENS = 256

warnings.simplefilter("ignore", DeprecatedModelWarning)  # It is among the doubts.


@dataclass(frozen=True)
class ModelTrial:
    seconds: float
    doubts: tuple[str, ...]


async def try_model(model: Model, timeout: float) -> ModelTrial:
    brief = replace(model, max_tokens=min(model.max_tokens, _MAX_TOKENS))
    try:
        reply = await request(brief, [ModelRequest([UserPromptPart(_PROMPT)])], [TOOL], timeout)
    except RequestFailure as failure:
        raise failure.problem.error() from None
    response, doubts = reply.response, []
    thinks = any(isinstance(part, ThinkingPart) for part in response.parts) or not response.text
    if not response.tool_calls and not (thinks and response.finish_reason == "length"):
        doubts.append("It did not call the tool that it was asked to, and agents work by tools.")
    if reply.usage is None:
        doubts.append("It reports no usage, so each request is charged at its worst case.")
    if model.provider in HOSTED and (notice := client_of(model).profile.get("deprecation")):
        advice = f", and recommends {notice.replacement}" if notice.replacement else ""
        doubts.append(f"Its provider is retiring it{advice}.")
    return ModelTrial(reply.seconds, tuple(doubts))
