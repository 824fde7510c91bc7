import socket
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from domain.core.errors import Code
from tests.activities.models.rows import KEY, PHRASE, failure, model
from tests.servers import model_protocols as wire
from tests.servers.models import fail, hang_up, say

HOURS = 3 * 3600


def error(message="No.", type="invalid_request_error", code=None):
    """Providers quote what they were sent."""
    return {"error": {"type": type, "code": code, "message": f"{message} {KEY} {PHRASE}"}}


def verdict(failed):
    return failed.problem.code, failed.is_transient, failed.may_be_billed


@pytest.mark.parametrize(
    ("status", "code", "is_transient", "may_be_billed"),
    [
        (307, Code.MODEL_REFUSED, False, False),
        (400, Code.MODEL_REFUSED, False, False),
        (401, Code.MODEL_CREDENTIALS, False, False),
        (402, Code.MODEL_BALANCE, False, False),
        (403, Code.MODEL_CREDENTIALS, False, False),
        (404, Code.MODEL_REFUSED, False, False),
        (408, Code.MODEL_UNAVAILABLE, True, True),
        (413, Code.CONTEXT_OVERFLOW, False, False),
        (429, Code.MODEL_RATE_LIMITED, True, False),
        (500, Code.MODEL_UNAVAILABLE, True, False),
        (502, Code.MODEL_UNAVAILABLE, True, True),
        (504, Code.MODEL_UNAVAILABLE, True, True),
        (529, Code.MODEL_UNAVAILABLE, True, False),
    ],
)
async def test_each_status_has_its_class_and_is_sent_once(
    server, provider, status, code, is_transient, may_be_billed
):
    chosen = model(server, provider)
    headers = {"x-should-retry": "true", "location": f"{server.url}/v1/chat/completions"}
    for count, body in enumerate([error(type="error"), f"<html>{KEY}</html>"], 1):
        server.script = lambda _, body=body: fail(status, headers, body)
        failed = await failure(chosen)
        assert verdict(failed) == (code, is_transient, may_be_billed)
        assert f"(`[models.default]`) answered HTTP {status}" in failed.problem.message
        assert len(server.requests) == count


LONG, REFUSED, BALANCE = Code.CONTEXT_OVERFLOW, Code.MODEL_REFUSED, Code.MODEL_BALANCE
OTHER = "openai-compatible"


@pytest.mark.parametrize(
    ("provider", "status", "body", "code", "advice"),
    [
        ("deepseek", 400, error("This model's maximum context length is 8 tokens."), LONG, "clip"),
        ("deepseek", 400, error("Model Not Exist"), REFUSED, "no such model"),
        ("anthropic", 400, error("prompt is too long: 9 tokens > 8 maximum"), LONG, "`context`"),
        ("anthropic", 400, error("Your credit balance is too low"), BALANCE, "Top it up"),
        ("anthropic", 400, error("max_tokens: 64001 > 64000"), REFUSED, "Set a lower one"),
        ("openai", 400, error(code="context_length_exceeded"), LONG, "`context`"),
        ("openai", 429, error(code="insufficient_quota"), BALANCE, "Top it up"),
        ("openai", 429, error("Request too large for gpt on tokens per min"), LONG, "`context`"),
        (OTHER, 400, error(type="exceed_context_size_error"), LONG, "`context`"),
        (OTHER, 500, error("tools param requires --jinja flag"), REFUSED, "tool calls"),
        (OTHER, 400, error("No 'max_tokens'. Use 'max_completion_tokens'."), REFUSED, '"openai"'),
    ],
)
async def test_a_providers_own_words_lead_to_advice(server, provider, status, body, code, advice):
    server.script = lambda _: fail(status, body=body)
    failed = await failure(model(server, provider))
    assert verdict(failed) == (code, False, False)
    assert advice in failed.problem.message


def later(seconds=HOURS):
    return datetime.now(UTC) + timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("provider", "headers"),
    [
        ("deepseek", lambda: {"retry-after": str(HOURS)}),
        ("deepseek", lambda: {"retry-after": f"{later():%a, %d %b %Y %H:%M:%S} GMT"}),
        ("openai", lambda: {"retry-after-ms": f"{HOURS}000"}),
        (
            "openai",
            lambda: {
                "x-ratelimit-remaining-tokens": "0",
                "x-ratelimit-reset-tokens": "2h59m59.5s",
                "x-ratelimit-remaining-requests": "70",
                "x-ratelimit-reset-requests": "23h",
            },
        ),
        (
            "anthropic",
            lambda: {
                "anthropic-ratelimit-input-tokens-remaining": "0",
                "anthropic-ratelimit-input-tokens-reset": f"{later():%Y-%m-%dT%H:%M:%SZ}",
                "anthropic-ratelimit-requests-remaining": "0",
                "anthropic-ratelimit-requests-reset": f"{later(5):%Y-%m-%dT%H:%M:%SZ}",
            },
        ),
        ("openai-compatible", lambda: {"x-ratelimit-reset": f"{time.time() + HOURS:.0f}000"}),
    ],
)
async def test_a_rate_limit_says_when_it_ends(server, provider, headers):
    server.script = lambda _: fail(429, headers())
    assert (await failure(model(server, provider))).retry_after == pytest.approx(HOURS, abs=120)


@pytest.mark.parametrize("value", ["soon", "-5", "0", "1e999", "2020-01-01T00:00:00Z", "9999T"])
async def test_a_reset_that_makes_no_sense_is_passed_over(server, value):
    server.script = lambda _: fail(429, {"retry-after": value, "x-ratelimit-reset": value})
    assert (await failure(model(server, "deepseek"))).retry_after is None


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (hang_up(), "cut the connection"),
        (say("Hi.", headers={"content-length": "9999", "connection": "close"}), "cut the conn"),
        (fail(200, {"content-type": "text/html"}, f"<html>{PHRASE}</html>"), "not a reply"),
        (fail(200, body=""), "not a reply"),
        (fail(200, body=b'{"id": "\xff'), "not a reply"),
        (fail(200, body={}), "not a reply"),
        (fail(200, body=[PHRASE]), "not a reply"),
        (fail(200, body={"choices": [], "output": PHRASE, "content": PHRASE}), "not a reply"),
    ],
)
async def test_an_unknown_outcome_may_have_been_billed(server, provider, reply, cause):
    server.script = lambda _: reply
    failed = await failure(model(server, provider))
    assert verdict(failed) == (Code.MODEL_UNAVAILABLE, True, True)
    assert cause in failed.problem.message
    assert len(server.requests) == 1


async def test_an_error_inside_a_200_has_its_class(server):
    body = wire.write_responses(wire.Said("", "", (), False, None), "gpt-5")
    body |= {"status": "failed"} | error(code="context_length_exceeded")
    server.script = lambda _: fail(200, body=body)
    assert verdict(await failure(model(server, "openai"))) == (Code.CONTEXT_OVERFLOW, False, True)

    server.script = lambda _: fail(200, body=error(type=None, code=402))  # As OpenRouter does.
    failed = await failure(model(server, "openai-compatible"))
    assert verdict(failed) == (Code.MODEL_BALANCE, False, True)


async def test_a_model_that_stays_silent_is_given_up_on(server, provider):
    release = threading.Event()
    server.script = lambda _: release.wait(60) and hang_up()
    chosen, timeout = model(server, provider), 0.1
    failed = await failure(chosen, timeout=timeout)
    while not failed.may_be_billed:  # On a busy machine the time can be up before it is sent.
        failed = await failure(chosen, timeout=(timeout := timeout * 2))
        assert timeout < 30
    release.set()
    assert verdict(failed) == (Code.MODEL_UNAVAILABLE, True, True)
    assert "did not answer within" in failed.problem.message


async def test_a_server_that_is_not_there_costs_nothing(server, provider):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        failed = await failure(model(server, provider, base_url=url))
    assert verdict(failed) == (Code.MODEL_UNAVAILABLE, True, False)
    assert "cannot be reached" in failed.problem.message


async def test_a_reply_past_the_limit_is_not_read(server, provider):
    server.script = lambda _: say("x" * 5000)
    failed = await failure(model(server, provider, max_reply_size=4000))
    assert verdict(failed) == (Code.REPLY_INVALID, False, True)


AT_DEBUG = """
import asyncio, contextlib
from opentelemetry import trace
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from tests.activities.models.rows import *
from tests.servers.models import ModelServer, fail, say
from workers.settings import Settings
from workers.telemetry import configure

configure(Settings(logging={"level": "debug"}), "test")
trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
quote = f"{KEY} {PHRASE}"
usage = {"input_tokens": quote, "total_tokens": quote}
replies = [
    say(quote, headers={"x-echo": quote}),
    fail(401, body={"error": {"message": quote}}),
    fail(200, body={"choices": quote, "content": [], "output": [], "usage": usage}),
]
async def main(server):
    for provider in PROVIDERS:
        for reply in replies:
            server.script = lambda _: reply
            with contextlib.suppress(RequestFailure):
                await ask(model(server, provider))
with ModelServer(None) as server:
    asyncio.run(main(server))
"""


def test_no_log_or_span_holds_a_key_a_prompt_or_a_reply(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE", "content")
    monkeypatch.setenv("ANTHROPIC_LOG", "debug")
    monkeypatch.setenv("OPENAI_LOG", "debug")
    root = Path(__file__).parents[3]
    ran = subprocess.run([sys.executable, "-c", AT_DEBUG], cwd=root, capture_output=True, text=True)
    said = ran.stdout + ran.stderr
    assert ran.returncode == 0, said
    assert said.count("answered HTTP 401") == 4
    assert "planted" not in said
