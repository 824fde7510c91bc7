"""One request to a model, sent once. Importing this loads pydantic-ai, which takes seconds."""

import asyncio
import logging
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache

from pydantic_ai import models
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from activities.models.clients import client_of
from activities.models.failures import RequestFailure, failure_of
from activities.models.routing import Model
from activities.models.transport import EXCHANGE, HttpExchange
from domain.core.spending import Price, Usage

__all__ = ["ModelReply", "RequestFailure", "request"]

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # `doctor` keeps no log, and says it in its own way.

# A reply of the wrong shape sets these off, and they quote it.
warnings.filterwarnings("ignore", "Pydantic serializer warnings|Failed to extract usage")


@dataclass(frozen=True)
class ModelReply:
    response: ModelResponse
    usage: Usage | None
    """None if the provider reported none."""
    price: Price | None
    """The rates for a request of this size at this hour, never above `Model.price`."""
    seconds: float


async def request(
    model: Model, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], timeout: float
) -> ModelReply:
    """Sends one request to a model, with no retry. Raises `RequestFailure`."""
    # Strict mode is not offered everywhere, and drops constraints that the model should read.
    parameters = models.ModelRequestParameters(
        function_tools=[replace(tool, strict=False) for tool in tools], allow_text_output=True
    )
    EXCHANGE.set(exchange := HttpExchange())
    try:
        client = await asyncio.shield(_client(model, asyncio.get_running_loop()))
        began, start = datetime.now(UTC), time.monotonic()
        async with asyncio.timeout(timeout):
            response = await model_request(
                client, messages, model_request_parameters=parameters, instrument=False
            )
    except Exception as error:  # The SDKs do not validate a reply, so a wrong one fails anyhow.
        failure, cause = failure_of(error, exchange, model, timeout), type(error).__name__
    else:
        usage = _usage(response.usage)
        paid = model.listing.paid(usage, began) if usage and model.listing else None
        return ModelReply(response, usage, paid or model.price, time.monotonic() - start)
    log.warning("a request failed with %s: %s", cause, failure)
    raise failure  # Outside the handler, so that no traceback shows the provider's words.


@lru_cache(maxsize=32)
def _client(model: Model, loop: asyncio.AbstractEventLoop) -> asyncio.Future[models.Model]:
    """The model's client for one event loop, built once however many requests wait for it."""
    return loop.run_in_executor(None, client_of, model)


def _usage(reported: RequestUsage) -> Usage | None:
    """The reported usage, or None for zeros. pydantic-ai counts cached tokens as input too."""
    read = reported.cache_read_tokens or reported.details.get("prompt_cache_hit_tokens", 0)
    usage = Usage(
        input=reported.input_tokens - read - reported.cache_write_tokens,
        cache_read=read,
        cache_write=reported.cache_write_tokens,
        output=reported.output_tokens,
    )
    is_sound = reported.input_tokens > 0 and all(0 <= count < 2**32 for _, count in usage)
    return usage if is_sound else None
