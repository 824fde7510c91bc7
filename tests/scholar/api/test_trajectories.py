"""Both trajectories and the tree of agents, as people read them from a real stack."""

import json
import subprocess
import threading
from contextlib import contextmanager

import httpx
import pytest

from domain.core.spending import Usage
from tests.lab import eventually
from tests.servers.casts import research
from tests.servers.models import answer, call, fail
from tests.studio import KEY
from workers.stack.client import running_stack

PLANTED = ("marmalade-prompt", "marmalade-argument", "marmalade-tool", "marmalade-thought")
USAGE = Usage(input=1000, cache_read=200, output=4)


@pytest.fixture(scope="module")
def ideated(shared_studio):
    """A project at its idea gate. Its curator used tools, and had an answer sent back."""

    def curator(request):
        if request.turn == 0:
            calls = call("passage_lookup", query=PLANTED[1]) + call(PLANTED[2])
            return calls.but(text=f"\x1b[2J{PLANTED[3]}", usage=USAGE)
        reply = answer(themes=[], gaps=[]) if request.turn == 1 else research.survey(request)
        return reply.but(usage=USAGE)

    shared_studio.play(Survey=curator)
    problem = f"Do shifted copies help, {PLANTED[0]}?"
    id = shared_studio.scoped(problem)
    assert shared_studio.settled(id)["next_action"]["code"] == "decide_idea"
    return id


def paged(studio, path, limit, **query):
    items, page = [], {"cursor": 0, "more": True}
    while page["more"]:
        page = studio.get(f"trajectories/{path}", after=page["cursor"], limit=limit, **query)
        assert len(page["items"]) == limit or not page["more"]
        items += page["items"]
    return items


@contextmanager
def stream(studio, path, token=None, **headers):
    """Yields the events, each as a dict of its fields."""

    def events(lines):
        event = {}
        for line in lines:
            if line and not line.startswith(":"):
                event.update([line.split(": ", 1)])
            elif event:
                yield event | {"data": json.loads(event["data"])}
                event = {}

    headers["Authorization"] = f"Bearer {token or studio.home.owner_token.read_text()}"
    url = f"{running_stack(studio.home)}/v2/trajectories/{path}"
    with httpx.stream("GET", url, headers=headers, trust_env=False, timeout=120) as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        yield events(response.iter_lines())


def test_the_tree_is_listed_a_level_at_a_time_and_adds_up_to_the_spend(studio, ideated):
    survey, ideas = paged(studio, f"{ideated}/topology", 1)
    agents = [
        n for a in (survey, ideas) for n in paged(studio, f"{ideated}/topology", 2, parent=a["id"])
    ]
    curator = studio.get(f"trajectories/{ideated}/nodes/curator")

    assert [(a["label"], a["children"], a["requests"]) for a in (survey, ideas)] == [
        ("Survey", 2, 0),
        ("Ideas", 5, 0),
    ]
    assert {node["status"] for node in (survey, ideas, *agents)} == {"succeeded"}
    assert [crumb["label"] for crumb in curator["breadcrumbs"]] == ["Survey", "Write the survey"]
    assert (curator["role"], curator["requests"], curator["refusals"]) == ("curator", 3, 1)
    assert curator["usage"] == (USAGE + USAGE + USAGE).model_dump()
    assert [(use["tool"], use["outcome"]) for use in curator["tools"]] == [
        ("passage_lookup", "ok"),
        ("unknown", "FORBIDDEN"),
    ]
    assert curator["references"] == [f"gate:{ideated}-scope-1"]
    audit = agents[3]["references"]
    assert [reference.partition(":")[0] for reference in audit] == ["gate", "corpus", "idea"]
    spend = studio.get(f"projects/{ideated}")["spend"]
    assert sum(sum(node["usage"].values()) for node in agents) == spend["tokens"]
    assert studio.get(f"trajectories/{ideated}/spend")["cost"] == pytest.approx(spend["usd"])

    assert studio.post("rebuild")["nodes"] >= 9
    assert studio.get(f"trajectories/{ideated}/nodes/{curator['id']}") == curator
    for words, status in (("none", 404), ("audit-", 422), ("cur", 200), ("ideate", 200)):
        assert studio.request("GET", f"trajectories/{ideated}/nodes/{words}").status_code == status


def test_only_the_detail_says_what_was_said_and_only_to_some_roles(studio, ideated):
    token, base = studio.post("tokens", person="vic")["token"], f"trajectories/{ideated}"
    survey = studio.get(f"{base}/topology")["items"][0]["id"]
    usual = [
        "research",
        "session",
        "spend",
        "topology",
        f"topology?parent={survey}",
        "nodes/curator",
    ]
    for tail in (*usual, "nodes/curator/detail", "session/stream"):
        assert studio.request("GET", f"{base}/{tail}", token).status_code == 404

    allowed = []
    for role in ("researcher", "auditor", "operator", "viewer"):
        studio.order(ideated, "AssignMember", person="vic", role=role)
        allowed.append(studio.request("GET", f"{base}/nodes/curator/detail", token).status_code)
    assert allowed == [200, 200, 403, 403]

    shown = "".join(
        studio.request("GET", f"{base}/{tail}", token).raise_for_status().text for tail in usual
    )
    for secret in ("marmalade", KEY, str(studio.root), studio.models.url, "sha256"):
        assert secret not in shown
    detail = paged(studio, f"{ideated}/nodes/curator/detail", 2)
    assert all(phrase in str(detail) for phrase in PLANTED) and KEY not in str(detail)
    assert [part["type"] for exchange in detail for part in exchange["parts"]] == [
        *("instructions", "prompt", "text", "call", "call", "result", "result"),
        *("call", "refusal", "call", "answer"),
    ]


@pytest.mark.parametrize("lane", ["research", "session"])
def test_pages_and_broken_streams_give_each_item_once_and_wake_nobody(studio, ideated, lane):
    whole, streamed = paged(studio, f"{ideated}/{lane}", 1000), []
    assert [item["cursor"] for item in whole] == list(range(1, len(whole) + 1))
    assert paged(studio, f"{ideated}/{lane}", 7) == whole

    resume = {}
    while left := len(whole) - len(streamed):
        with stream(studio, f"{ideated}/{lane}/stream?after=0", **resume) as events:
            taken = [next(events) for _ in range(min(left, 11))]
        streamed += [event["data"] for event in taken]
        resume = {"Last-Event-ID": taken[-1]["id"]}
    assert streamed == whole

    for bad in (str(len(whole) + 1), "-1", "latest"):
        headers = {"Last-Event-ID": bad}
        refusal = studio.request("GET", f"trajectories/{ideated}/{lane}/stream", headers=headers)
        assert refusal.json()["error"]["code"] == "INVALID_REQUEST"
    assert not studio.models.requests
    assert not studio.get(f"trajectories/{ideated}/{lane}", after=len(whole))["items"]


@pytest.mark.parametrize("code", ["NOT_FOUND", "UNAUTHENTICATED"])
def test_a_stream_is_live_and_ends_when_its_reader_loses_access(studio, code):
    id, made = studio.post("projects", name="Live")["id"], studio.post("tokens", person="lou")
    revision = studio.order(id, "AssignMember", person="lou", role="viewer")["revision"]

    with stream(studio, f"{id}/research/stream?after={revision}", made["token"]) as events:
        studio.order(id, "AnswerQuestion", topic="scope", answer="")
        assert next(events)["data"]["text"] == "Skipped the question `scope`."
        if code == "NOT_FOUND":
            studio.order(id, "RemoveMember", person="lou")
        else:
            studio.request("DELETE", f"tokens/{made['id']}")
        assert [(last["event"], last["data"]["code"]) for last in events] == [("refused", code)]


def test_a_terminal_shows_the_tree_and_a_conversation_as_text(studio, ideated):
    tree = studio.scholar("trajectory", ideated).stdout.splitlines()
    [curator] = [line.split() for line in tree if "curator" in line]
    assert curator[:2] == ["└─", "curator"] and curator[-5:-1] == ["3", "3,000", "600", "12"]

    said = studio.scholar("trajectory", ideated, "--node", "curator", "--detail").stdout
    assert "── Sent back" in said and PLANTED[3] in said and "\x1b" not in said


def test_following_shows_work_as_it_happens_and_the_tree_says_why_it_stopped(studio):
    go = threading.Event()
    studio.play(Ideas=lambda _: go.wait() and fail(402))
    id = studio.scoped(sources=[])
    command = studio.command("trajectory", id, "--session", "--follow")

    with subprocess.Popen(command, env=studio.env, stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert any("Reserved" in line for line in follower.stdout)
        finally:
            go.set()
        assert "Failed. error[MODEL_BALANCE]" in follower.stdout.readlines()[-1]
    assert follower.returncode == 0
    assert studio.get(f"trajectories/{id}/nodes/proposer")["problem"]["code"] == "MODEL_BALANCE"


def test_agents_wait_at_a_budget_gate_and_are_cancelled_with_their_project(studio):
    id = studio.scoped(sources=[], tokens=10)
    studio.settled(id)
    node = studio.get(f"trajectories/{id}/nodes/proposer")
    assert (node["status"], node["problem"]["code"]) == ("waiting", "BUDGET_EXHAUSTED")

    studio.order(id, "StopProject")
    eventually(lambda: studio.get(f"trajectories/{id}/nodes/proposer")["status"] == "cancelled")


def test_an_errand_has_a_trajectory_for_whoever_gave_it(studio, tmp_path):
    (tmp_path / "paper.md").write_text("# Shifts\n\nShifted copies help everywhere.\n")
    id = studio.request("POST", "reviews", json={"path": str(tmp_path / "paper.md")}).json()["id"]
    eventually(lambda: studio.get(f"reviews/{id}")["status"] == "succeeded")

    tree = studio.json("trajectory", id[:-2])
    review, lead, *specialists = tree["nodes"]
    assert (review["id"], lead["parent"], lead["mode"]) == (id, id, "continuable")
    assert [node["parent"] for node in specialists] == [lead["id"]] * 2
    assert tree["total"]["requests"] == len(studio.models.requests) == lead["requests"] + 2
    lines = paged(studio, f"{id}/session", 1000)
    assert lines[-1]["text"] == "Succeeded." and str(tmp_path) not in str([tree, lines])
    assert paged(studio, f"{id}/research", 1000) == []

    stranger = studio.post("tokens", person="eve")["token"]
    assert studio.request("GET", "errands", stranger).json() == []
    assert studio.request("GET", f"trajectories/{id}/session", stranger).status_code == 404
