"""Why a request failed, in our own words: a provider's may quote the key or the prompt."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import TypeAdapter
from pydantic_ai import exceptions as x

from activities.models.clients import ReplyTooLarge
from activities.models.routing import Model
from domain.amounts import duration
from domain.errors import Code
from domain.units import Seconds
from domain.values import Problem

_SECONDS: TypeAdapter[float] = TypeAdapter(Seconds)
# A gateway that gave up waiting says nothing of what the model behind it went on to do.
_GATEWAY_TIMEOUTS = (408, 502, 504, 524)


class RequestFailure(Exception):
    def __init__(
        self,
        code: Code,
        message: str,
        *,
        is_transient: bool = False,
        may_be_billed: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.problem = Problem(code=code, message=message)
        self.is_transient = is_transient
        self.may_be_billed = may_be_billed
        self.retry_after = retry_after
        """The seconds for which the provider asked to be left alone."""


def failure_of(error: Exception, model: Model, timeout: float) -> RequestFailure:
    who = f"{model.name} ({model.table})"
    if any(isinstance(cause, ReplyTooLarge) for cause in _causes(error)):
        message = f"the reply of {who} is larger than its `max_reply_size`."
        return RequestFailure(Code.REPLY_INVALID, message, may_be_billed=True)
    if isinstance(error, x.ModelHTTPError):
        return _refusal(error, model, who)
    if isinstance(error, x.ModelConnectionError) and error.phase in ("pool", "connect"):
        message = f"{who} cannot be reached. Check its `base_url`, its server and the network."
        return RequestFailure(Code.MODEL_UNAVAILABLE, message, is_transient=True)
    if isinstance(error, x.ModelRequestRejectedError):  # By pydantic-ai, before it was sent.
        message = f"{who} cannot take a request with tools. Choose another model."
        return RequestFailure(Code.MODEL_REFUSED, message)
    if isinstance(error, TimeoutError):
        message = f"{who} did not answer within {duration(timeout)} (its `timeout`)."
    elif isinstance(error, x.ModelConnectionError):
        message = f"the connection to {who} was cut before the reply was whole."
    else:
        message = (
            f"what came back from {who} is not a reply in the protocol of `{model.provider}`. "
            "Check its `base_url` and `provider`."
        )
    return RequestFailure(Code.MODEL_UNAVAILABLE, message, is_transient=True, may_be_billed=True)


def _refusal(error: x.ModelHTTPError, model: Model, who: str) -> RequestFailure:
    status = error.status_code
    said = f"{who} answered HTTP {status}:"
    if isinstance(error, x.ModelQuotaExceededError):
        message = f"{said} the account's balance or quota is used up. Top it up."
        return RequestFailure(Code.MODEL_BALANCE, message)
    if status in (401, 403):
        advice = "it wants a key. Name the variable that holds one with `api_key_env`."
        if model.key_source:
            advice = f"the key in {model.key_source} is wrong, or may not use this model."
        return RequestFailure(Code.MODEL_CREDENTIALS, f"{said} {advice}")
    if isinstance(error, x.ModelContextWindowExceededError) or status == 413:
        message = (
            f"{said} the request is too long for it. Set `context` to less than "
            f"{model.context:,}, and prompts are clipped to fit."
        )
        return RequestFailure(Code.CONTEXT_OVERFLOW, message)
    if status == 429:
        return RequestFailure(
            Code.MODEL_RATE_LIMITED,
            f"{said} its rate limit is reached.",
            is_transient=True,
            retry_after=error.retry_after or max(_resets(error.headers or {}), default=None),
        )
    if status >= 500 or status in (408, 409):
        return RequestFailure(
            Code.MODEL_UNAVAILABLE,
            f"{said} its server is overloaded or at fault.",
            is_transient=True,
            may_be_billed=status in _GATEWAY_TIMEOUTS,
            retry_after=error.retry_after,
        )
    return RequestFailure(Code.MODEL_REFUSED, f"{said} {_advice(error, model)}")


def _advice(error: x.ModelHTTPError, model: Model) -> str:
    body = str(error.body).lower()
    if error.status_code == 404 or re.search(r"model.{0,80}not.(exist|found)|invalid model", body):
        return "it has no such model or address. Check `name` and `base_url` (most end in /v1)."
    if re.search(r"max_(completion_|output_)?tokens", body):
        return f"it objects to `max_tokens`, which is {model.max_tokens:,}. Set a lower one."
    if "tool" in body:
        return "it objects to the tools. Check that the model and its server support tool calls."
    return "it refused the request. Check `name`, `provider` and `base_url`."


def _resets(headers: Mapping[str, str]) -> Iterator[float]:
    """The seconds until each limit that is used up starts afresh."""
    now = datetime.now(UTC)
    for name, value in headers.items():
        if "ratelimit" not in name or "reset" not in name:
            continue
        if headers.get(name.replace("reset", "remaining"), "0") != "0":
            continue
        seconds = 0.0
        with suppress(ValueError, TypeError):
            if re.fullmatch(r"\d{10}(\d{3})?", value):  # Seconds or milliseconds since 1970.
                seconds = int(value[:10]) - now.timestamp()
            elif "T" in value:
                seconds = (datetime.fromisoformat(value) - now).total_seconds()
            else:
                seconds = _SECONDS.validate_python(value)
        if seconds > 0:
            yield seconds


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
