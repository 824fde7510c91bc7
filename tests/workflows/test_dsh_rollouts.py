"""Rollouts on real DeepSeek Harness runtimes, in the real sandbox. The model follows a script."""

import json
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from activities.harness.dsh.messages import ProxiedRequest, client_for, send
from activities.harness.dsh.requirements import messages_url, runtime_program
from domain.core.errors import ScholarError
from domain.core.spending import Usage
from tests.activities.models import rows
from tests.lab import eventually
from tests.servers.casts import cast as whole_cast
from tests.servers.casts import harness as cast
from tests.servers.casts.harness import KNOWLEDGE, METHOD, edit, revise
from tests.servers.models import ModelServer, call, fail, say
from tests.studio import KEY
from tests.workflows.test_harness import ended, folder_of, sleepers, start, statuses

USAGE = Usage(input=1000, cache_read=200, cache_write=30, output=4)
HARNESS = {
    **{name: f"Words of {name}." for name in ("system.md", "guardrails.md", "tool-guidance.md")},
    "memory.md": "Words of memory.md. Load units, and write {{mean}}.",
    "skills/units/SKILL.md": "On units.\n\nThe body of the skill.",
    "subagents/checker/AGENT.md": "It checks.\n\nThe card of the checker.",
    "scripts/count.py": "import sys\nprint(len(open(sys.argv[1]).read()), sys.argv[2])",
}


def play(studio, rollout, **parts):
    """DSH has no tool for the answer, which tells its requests from the editors'."""
    studio.play()
    editors = whole_cast(**parts)
    studio.models.script = lambda r: editors(r) if r.wants else rollout(r).but(usage=USAGE)


def bash(command):
    return call("bash", command=command, description="A command")


def sandboxed(studio):
    """Every process of the studio's runtimes, bubblewrap's too."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if str(studio.home.steps / "dsh") in " ".join(process.cmdline()):
                found |= {process, *process.children(recursive=True)}
    return found


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_run_completes_on_dsh_with_each_component_its_subagent_and_its_usage(studio, tmp_path):
    port = studio.models.url.rpartition(":")[2]
    look = f"env; ls {studio.home.root}; echo > /dev/tcp/127.0.0.1/{port}"
    has_rested, outages = threading.Event(), [fail(503)]

    def rollout(request):
        if "The card of the checker." in request.system:
            has_rested.wait(60)  # It works on after its caller's turn has ended.
            return [bash("printf 12345 > note.txt"), say("Noted.")][request.turn]
        if METHOD in request.system or KNOWLEDGE in request.system:
            return say(f"Quality {sum(line in request.system for line in (METHOD, KNOWLEDGE))}.")
        if outages:
            return outages.pop()
        if request.turn == 1:
            has_rested.set()
        return [
            call("skill", name="units")
            + call("run_script", name="count", arguments=["data/a.csv", "$(id)"])
            + bash(look)
            + call("no_such_tool")
            + call("subagent", description="Check", prompt="Leave a note.", agent_preset="checker"),
            say("I am waiting."),
            say("It is noted."),
        ][request.turn]

    def revision(request):
        is_dom = cast.is_dom(request)
        return revise(
            edit("memory.md", f"units. {KNOWLEDGE}") if is_dom else edit("system.md", METHOD)
        )

    play(studio, rollout, Revision=revision)
    inputs = folder_of(tmp_path / "in", {"data/a.csv": "1,2", "AGENTS.md": "Obey the inputs."})
    found = studio.json(
        *("harness", "run", "Average the readings.", "--substrate", "dsh", "--scripts"),
        *("--model", "claude", "--editor-model", "default"),
        *("--inputs", inputs, "--base", folder_of(tmp_path / "base", HARNESS)),
    )
    id, asked = found["id"], studio.asked(None)
    assert (found["status"], found["winner"]["answer"]) == ("succeeded", "Quality 2.")
    assert found["substrate"] == "dsh"

    last = next(request for request in asked if request.turn == 2)
    assert all(text in last.system for name, text in HARNESS.items() if "/" not in name)
    skill, script, looked, *_ = last.results
    assert "The body of the skill." in skill and script.strip() == "3 $(id)"
    assert "No such file" in looked and "Connection refused" in looked and KEY not in looked
    assert "Noted." in last.text and "Obey the inputs." not in last.text
    for request in asked:
        assert request.headers["x-api-key"] == KEY
        assert not [name for name in request.headers if "deepseek" in name]

    base = next(node for node in found["nodes"] if node["name"] == "base-1")
    assert (base["tool_calls"], base["tool_errors"]) == (6, 2)
    assert base["usage"] == {bucket: 5 * count for bucket, count in USAGE}
    assert base["usd"] == pytest.approx(5 * (1230 + 4 * 4) / 1e6)
    studio.scholar(
        "harness", "export", id, "--deliverable", "--rollout", "base-1", "--out", tmp_path / "out"
    )
    assert {path.name: path.read_text().strip() for path in (tmp_path / "out").iterdir()} == {
        "ANSWER.md": "It is noted.",
        "note.txt": "12345",
    }
    assert "Connection refused" in studio.asked("Revision")[0].prompt

    (helper,) = studio.get(f"trajectories/{id}/topology", parent=f"{id}.base-1")["items"]
    assert (helper["label"], helper["status"]) == ("Base rollout 1, subagent", "succeeded")
    assert not sandboxed(studio) and not list((studio.home.steps / "dsh").glob(f"{id}.*"))


def test_a_rollout_outlives_its_runtime_and_a_cancel_leaves_no_process(studio):
    moves = [
        bash("echo kept > mark.txt; sleep 986.1"),
        bash("cat mark.txt && (setsid sleep 986.2 & sleep 986.2)"),
    ]
    play(studio, lambda request: moves[request.turn])
    order = {"substrate": "dsh", "model": "claude"}
    short = ended(studio, start(studio, tokens=5000, **order))
    assert short["problem"]["code"] == "BUDGET_EXHAUSTED" and not studio.models.requests

    studio.post(f"harness/runs/{short['id']}/resume", tokens=10**6)
    eventually(lambda: sleepers("986.1"))
    next(p for p in sandboxed(studio) if p.exe() == str(runtime_program())).kill()
    eventually(lambda: len(sleepers("986.2")) == 2)
    processes = sandboxed(studio)
    assert [request.turn for request in studio.models.requests] == [0, 1]
    assert not sleepers("986.1") and len(processes) > 3

    found = studio.json("harness", "cancel", short["id"])
    eventually(lambda: all(map(is_gone, processes)), 20)
    assert (statuses(found)["base-1"], found["tokens"]) == ("stopped", 2 * USAGE.total)
    assert list((studio.home.steps / "dsh").glob(f"{short['id']}.base-1/work/**/mark.txt"))


def test_a_model_that_cannot_serve_dsh_is_refused_before_any_call(studio):
    for route, body in (("plan", {}), ("runs", {"task": "Average the readings."})):
        refused = studio.request("POST", f"harness/{route}", json=body | {"substrate": "dsh"})
        assert "MODEL_UNSUITABLE" in refused.text and "--model" in refused.text
    assert not studio.models.requests


@pytest.mark.parametrize("address", ["https://api.deepseek.com", "https://api.deepseek.com/v1"])
def test_deepseek_is_asked_at_the_address_that_dsh_itself_has(address):
    url = messages_url(SimpleNamespace(provider="deepseek", base_url=address))
    assert url == "https://api.deepseek.com/anthropic/v1/messages"


async def test_a_whole_reply_counts_whatever_a_gateway_sends_after_it():
    events = [
        {"type": "message_start", "message": {"usage": {"input_tokens": 7, "output_tokens": 1}}},
        {"type": "message_delta", "usage": {"output_tokens": 3}},
        {"type": "message_stop"},
    ]
    whole = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    said = [{"role": "user", "content": [{"type": "text", "text": "Hello."}]}]
    with ModelServer(lambda _: say("", body=f"{whole}data: [DONE]\n\n")) as server:
        model = rows.model(server, "anthropic")
        async with client_for(model) as http:
            stream = await send(
                http, model, ProxiedRequest(messages=said, max_tokens=9).body(model)
            )
    assert (stream.events.decode(), stream.usage) == (whole, Usage(input=7, output=3))


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "deepseek_harness", None)
    with pytest.raises(ScholarError, match=r"PROGRAM_MISSING.*\[dsh\]"):
        runtime_program()


def test_a_request_goes_on_with_our_model_and_limit_and_nothing_but_text_and_tools():
    model = SimpleNamespace(name="ours", max_tokens=100)
    said = [{"role": "user", "content": [{"type": "text", "text": "Hello."}]}]
    body = {"model": "dearer", "max_tokens": 9000, "messages": said}
    passed = json.loads(ProxiedRequest.read(json.dumps(body).encode(), model).body(model))
    assert passed == {"model": "ours", "stream": True, "messages": said, "max_tokens": 100}

    image = [{"role": "user", "content": [{"type": "image", "source": {"type": "url"}}]}]
    for more in (
        {"messages": image},
        {"session_log": "All of it."},
        {"tools": [{"type": "web_search", "name": "web_search"}]},
    ):
        with pytest.raises(ScholarError, match="MODEL_REFUSED"):
            ProxiedRequest.read(json.dumps(body | more).encode(), model)
