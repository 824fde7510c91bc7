"""Why a request failed, in our own words: a provider's may quote the key or the prompt."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import TypeAdapter
from pydantic_ai import exceptions as x

from activities.models.routing import Model
from activities.models.transport import HttpExchange
from domain.core.amounts import duration
from domain.core.durations import Seconds
from domain.core.errors import Code
from domain.core.values import Problem

_SECONDS: TypeAdapter[float] = TypeAdapter(Seconds)
# A gateway that gave up waiting says nothing of what the model behind it went on to do.
_GATEWAY_TIMEOUTS = (408, 502, 504, 524)
_NO_TOOLS = "it objects to the tools. Check that the model and its server support tool calls."
_STATUSES = {
    x.ModelAuthenticationError: 401,
    x.ModelRequestRejectedError: 400,
    x.ModelRateLimitError: 429,
    x.ModelQuotaExceededError: 402,
    x.ModelServerError: 500,
    x.ModelUnavailableError: 503,
}
# Beside those that pydantic-ai knows: llama.cpp's, and OpenAI's 429 for a request that alone passes
# the limit for a minute, which no wait can help.
_TOO_LONG = "exceed_context_size|request too large"
_TRANSIENT = (Code.MODEL_RATE_LIMITED, Code.MODEL_UNAVAILABLE)


class RequestFailure(Exception):
    def __init__(
        self, code: Code, message: str, *, may_be_billed: bool, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.problem = Problem(code=code, message=message)
        self.is_transient = code in _TRANSIENT
        self.may_be_billed = may_be_billed
        self.retry_after = retry_after
        """The seconds for which the provider asked to be left alone."""


def failure_of(
    error: Exception, exchange: HttpExchange, model: Model, limit: float
) -> RequestFailure:
    """Classifies a request's error and words it. `limit` is the seconds that it had."""
    status = exchange.status
    is_turned_down = status is not None and status >= 300 and status not in _GATEWAY_TIMEOUTS
    if not exchange.is_sent:
        code, cause = _unsent(error)
    elif status is not None and (meant := status if status >= 300 else _status_within(error)):
        code, advice = _refusal(error, meant, model)
        cause = f"answered HTTP {status}{' with an error' * (status < 300)}: {advice}"
    else:
        code, cause = _unanswered(error, exchange, model, limit)
    wait = getattr(error, "retry_after", None)
    if code is Code.MODEL_RATE_LIMITED and not wait:
        wait = max(_resets(getattr(error, "headers", None) or {}), default=None)
    return RequestFailure(
        code,
        f"{model.name} ({model.table}) {cause}",
        may_be_billed=exchange.is_sent and not is_turned_down,
        retry_after=wait,
    )


def _unsent(error: Exception) -> tuple[Code, str]:
    if isinstance(error, x.ModelConnectionError | TimeoutError):
        return Code.MODEL_UNAVAILABLE, (
            "cannot be reached. Check its `base_url`, its server, and the network with its proxy "
            "and certificates."
        )
    if isinstance(error, x.ModelRequestRejectedError | x.UserError):
        return Code.MODEL_REFUSED, "cannot take a request with tools. Choose another model."
    return Code.MODEL_REFUSED, (
        f"could not be sent a request ({type(error).__name__}). Check the variables for proxies "
        "and certificates, such as HTTPS_PROXY and SSL_CERT_FILE."
    )


def _unanswered(
    error: Exception, exchange: HttpExchange, model: Model, limit: float
) -> tuple[Code, str]:
    if exchange.is_too_large:
        return Code.REPLY_INVALID, "sent a reply that is larger than its `max_reply_size`."
    if isinstance(error, TimeoutError):
        setting = " (its `timeout`)" * (limit == model.timeout)
        return Code.MODEL_UNAVAILABLE, f"did not answer within {duration(limit)}{setting}."
    if isinstance(error, x.ModelConnectionError):
        return Code.MODEL_UNAVAILABLE, "cut the connection before its reply was whole."
    return Code.MODEL_UNAVAILABLE, (
        f"sent something that is not a reply in the protocol of `{model.provider}`. Check its "
        "`base_url` and `provider`."
    )


def _status_within(error: Exception) -> int | None:
    """The status of an error inside an HTTP 200, as gateways and OpenAI's Responses send."""
    match getattr(error, "body", None):
        case {"error": {"code": int(status)}} if 400 <= status < 600:
            return status
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)


def _refusal(error: Exception, status: int, model: Model) -> tuple[Code, str]:
    body = str(getattr(error, "body", "")).lower()
    if 300 <= status < 400:
        return Code.MODEL_REFUSED, "a redirect, which the key does not follow. Check `base_url`."
    if status == 402 or isinstance(error, x.ModelQuotaExceededError):
        return Code.MODEL_BALANCE, "the account's balance or quota is used up. Top it up."
    if status in (401, 403):
        return Code.MODEL_CREDENTIALS, _about_the_key(model)
    is_long = isinstance(error, x.ModelContextWindowExceededError) or re.search(_TOO_LONG, body)
    if is_long or status == 413:
        return Code.CONTEXT_OVERFLOW, (
            f"the request is too long for it. Set `context` to less than {model.context:,}, and "
            "prompts are clipped to fit."
        )
    if status == 429:
        return Code.MODEL_RATE_LIMITED, "its rate limit is reached."
    if re.search(r"--jinja|--enable-auto-tool-choice|not support tools", body):
        return Code.MODEL_REFUSED, _NO_TOOLS  # llama.cpp sends this one as a 500.
    if status >= 500 or status in (408, 409):
        return Code.MODEL_UNAVAILABLE, "its server is overloaded or at fault."
    return Code.MODEL_REFUSED, _advice(status, body, model)


def _about_the_key(model: Model) -> str:
    if model.key_source is None:
        return "it wants a key. Name the variable that holds one with `api_key_env`."
    return f"the key in {model.key_source} is wrong, or may not use this model."


def _advice(status: int, body: str, model: Model) -> str:
    if status in (404, 405) or re.search(r"model.{0,80}not.(exist|found)|invalid model", body):
        return "it has no such model or address. Check `name` and `base_url` (most end in /v1)."
    if re.search(r"max_tokens.{0,80}max_completion_tokens", body):
        return 'it does not take `max_tokens`. For a model of OpenAI\'s, set `provider = "openai"`.'
    if re.search(r"max_(completion_|output_)?tokens", body):
        return f"it objects to `max_tokens`, which is {model.max_tokens:,}. Set a lower one."
    if "tool" in body:
        return _NO_TOOLS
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
