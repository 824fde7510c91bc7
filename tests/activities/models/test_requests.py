import asyncio
import itertools
import socket
import threading

import psutil
import pytest
from anthropic.types.beta import BetaMessage
from openai.types.chat import ChatCompletion
from openai.types.responses import Response
from pydantic_ai.messages import ModelRequest, ToolReturnPart

from activities.agents.conversation import RESPONSE
from domain.core.spending import Price, Usage, charge_for, worst_case
from tests.activities.models.rows import KEY, OPENING, PROVIDERS, ask, model
from tests.servers import model_protocols as wire
from tests.servers.models import call, say

PATHS = {"anthropic": "/v1/messages", "openai": "/v1/responses"}


def answered(reply):
    """The reply as it comes back from the record, and its tool's result."""
    response = RESPONSE.validate_json(RESPONSE.dump_json(reply.response))
    results = [ToolReturnPart(c.tool_name, "A pet.", c.tool_call_id) for c in response.tool_calls]
    return response, ModelRequest(results)


@pytest.mark.parametrize(
    ("write", "declared"),
    [
        (wire.write_chat, ChatCompletion),
        (wire.write_responses, Response),
        (wire.write_messages, BetaMessage),
    ],
)
@pytest.mark.parametrize("cut_off", [False, True])
def test_the_loopback_servers_replies_are_what_the_sdks_declare(write, declared, cut_off):
    said = wire.Said("Text.", "Hm.", (("look_up", '{"word": "cat"}'),), cut_off, (1, 2, 3, 4))
    assert declared.model_validate(write(said, "any")).model == "any"


async def test_a_request_carries_its_prompt_tools_limit_and_key(server, provider):
    server.script = lambda _: say("Let me see.") + call("look_up", word="猫")
    reply = await ask(model(server, provider, max_tokens=32_000, context=100_000))

    [sent] = server.requests
    assert (sent.path, sent.model) == (
        PATHS.get(provider, "/v1/chat/completions"),
        PROVIDERS[provider],
    )
    assert (sent.system, sent.prompt) == tuple(part.content for part in OPENING.parts)
    assert (sent.tools, sent.max_tokens) == (("look_up",), 32_000)
    assert "maxLength" in str(sent.body["tools"])
    assert not sent.body.get("stream")
    assert not sent.body.get("store")
    assert "max_completion_tokens" not in sent.body
    key = {"x-api-key": KEY} if provider == "anthropic" else {"authorization": f"Bearer {KEY}"}
    assert {k: v for k, v in sent.headers.items() if k in ("x-api-key", "authorization")} == key
    assert reply.response.text == "Let me see."
    assert [c.args_as_dict() for c in reply.response.tool_calls] == [{"word": "猫"}]


async def test_what_the_sdks_find_in_the_environment_is_not_used(server, provider, monkeypatch):
    for maker in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{maker}_{name}", "ambient")
        monkeypatch.setenv(f"{maker}_CUSTOM_HEADERS", "x-other: ambient")
        monkeypatch.setenv(f"{maker}_BASE_URL", f"{server.url}/ambient")
    monkeypatch.setenv("http_proxy", server.url)
    await ask(model(server, provider))
    assert "ambient" not in str(server.requests[0].headers)


async def test_a_server_with_no_key_is_sent_none(server):
    await ask(model(server, "openai-compatible", api_key_env=None))
    assert "authorization" not in server.requests[0].headers


async def test_usage_comes_in_four_buckets_that_do_not_overlap(server, provider):
    written = 0 if provider == "deepseek" else 300  # It has no such figure.
    usage = Usage(input=1, cache_read=20, cache_write=written, output=4000)
    server.script = lambda _: say("Hello.", usage=usage)
    assert (await ask(model(server, provider))).usage == usage


async def test_deepseeks_cache_hits_are_counted_once_when_given_both_ways(server):
    body = wire.write_chat(wire.Said("Hello.", "", (), False, (5, 60, 0, 7)), "deepseek-flash")
    body["usage"]["prompt_tokens_details"] = {"cached_tokens": 60}
    server.script = lambda _: say("", body=body)
    reply = await ask(model(server, "deepseek"))
    assert reply.usage == Usage(input=5, cache_read=60, output=7)


@pytest.mark.parametrize("usage", [None, Usage(), Usage(input=9, output=-5), Usage(input=10**15)])
@pytest.mark.filterwarnings("ignore:Failed to extract usage")
async def test_usage_that_is_missing_or_absurd_is_unknown(server, provider, usage):
    if provider == "anthropic":  # Without the field, it would be no reply in that protocol.
        usage = usage or Usage(output=5)
    server.script = lambda _: say("Hello.", usage=usage)
    reply = await ask(model(server, provider))
    assert (reply.response.text, reply.usage) == ("Hello.", None)


@pytest.mark.parametrize("provider", ["deepseek", "anthropic", "openai"])
async def test_a_published_price_is_paid_and_never_passes_the_reservation(server, provider):
    usage = Usage(input=1000, cache_read=500, output=200)
    server.script = lambda _: say("Hello.", usage=usage)
    listed = model(server, provider)
    paid = (await ask(listed)).price
    assert 0 < paid.cache_read < paid.input < paid.output
    assert charge_for(usage, paid).usd < worst_case(1500, 200, listed.price).usd


async def test_an_unknown_name_works_at_the_profiles_price_or_an_unknown_one(server, provider):
    reply = await ask(model(server, provider, name="nova-9"))
    assert (reply.response.text, reply.price) == ("Hello.", None)
    own = {"input": 3, "output": 7}
    assert (await ask(model(server, provider, price=own))).price == Price(**own)


async def test_thinking_goes_back_with_the_call_that_followed_it(server, provider):
    server.script = lambda _: call("look_up", word="cat").but(thinking="A cat, then.")
    chosen = model(server, provider)
    await ask(chosen, *answered(await ask(chosen)))

    second = server.requests[1]
    assert (second.turn, second.results) == (1, ("A pet.",))
    if provider == "anthropic":
        assert second.body["messages"][1]["content"][0]["thinking"] == "A cat, then."
    elif provider == "openai":
        assert any(item.get("encrypted_content") for item in second.body["input"])
    else:
        assert second.body["messages"][2]["reasoning_content"] == "A cat, then."


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(PROVIDERS, 2)))
async def test_a_conversation_goes_on_after_its_model_is_changed(server, first, second):
    server.script = lambda _: call("look_up", word="cat").but(thinking="A cat, then.")
    await ask(model(server, second), *answered(await ask(model(server, first))))
    assert server.requests[1].results == ("A pet.",)
    if second == "deepseek":  # It refuses a call that comes without the field.
        assert "reasoning_content" in server.requests[1].body["messages"][2]


async def test_a_reply_that_was_cut_off_says_so(server, provider):
    server.script = lambda _: say("It was a dark and", cut_off=True)
    assert (await ask(model(server, provider))).response.finish_reason == "length"


async def test_requests_run_side_by_side_on_connections_that_are_kept_alive(server):
    together = threading.Barrier(20, timeout=60)
    server.script = lambda _: say(str(together.wait()))
    chosen = model(server, "deepseek")
    replies = await asyncio.gather(*(ask(chosen) for _ in range(20)))
    assert {reply.response.text for reply in replies} == {str(n) for n in range(20)}

    end = server.connections[0].getpeername()
    [ours] = [c for c in psutil.Process().net_connections() if c.laddr == end]
    with socket.fromfd(ours.fd, ours.family, ours.type) as connection:
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
