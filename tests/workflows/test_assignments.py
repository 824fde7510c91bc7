"""Agents at work on a real stack. The model server's own count says what was paid for."""

import shutil
import threading
from collections import Counter

import pytest

from domain.core.spending import Usage
from tests.lab import eventually
from tests.servers.casts import research
from tests.servers.models import answer, call, fail, hang_up, raw_call, say
from tests.studio import Studio


def wanted(studio):
    return Counter(request.wants for request in studio.models.requests)


def running_workflows(studio, id):
    query = f"ScholarProject = '{id}' AND ExecutionStatus = 'Running'"
    return studio.temporal("workflow", "list", "--query", query)


@pytest.mark.parametrize(("model", "protocol"), [("default", "openai"), ("claude", "anthropic")])
def test_a_name_becomes_an_approved_idea(studio, model, protocol):
    def read_then_answer(request):
        if request.turn == 0:
            return call("passage_lookup", query="shifted copies")
        assert "error[" not in request.results[0]
        return research.survey(request)

    studio.play(Survey=read_then_answer)
    id = studio.scoped(models=dict.fromkeys(("scholar", "curator", "panel"), model))

    assert studio.settled(id)["next_action"]["code"] == "decide_idea"
    survey = studio.get(f"projects/{id}/survey")
    ideas = studio.get(f"projects/{id}/ideas")["ideas"]
    assert {source["status"] for source in survey["sources"]} == {"ok"}
    assert set(survey["survey"]["themes"][0]["works"]) <= {work["key"] for work in survey["works"]}
    assert [idea["audit"]["verdict"] for idea in ideas] == ["no match found"] * 3
    assert wanted(studio) == {"Queries": 1, "Survey": 2, "Ideas": 1, "Overlaps": 3, "Ranking": 1}
    assert {request.protocol for request in studio.models.requests} == {protocol}

    assert ideas[1]["card"]["hypothesis"] in studio.scholar("ideas", id).stdout.replace("\n", " ")
    studio.scholar("gate", "approve", id, "--idea", "2")
    assert studio.settled(id)["next_action"]["code"] == "write_experiment"
    assert studio.get(f"projects/{id}/ideas")["chosen"] == 2
    assert not studio.models.refused


def test_the_reason_for_a_revision_goes_back_to_the_agents(studio):
    id = studio.scoped()
    studio.settled(id)
    first = studio.get(f"projects/{id}/ideas")["ideas"][0]["card"]["hypothesis"]

    studio.play()
    studio.decide(id, "revise", reason="Try rotations instead.")
    assert studio.settled(id)["gates"] == [{"id": f"{id}-idea-2", "kind": "idea"}]
    [again] = studio.asked("Ideas")
    assert "Try rotations instead." in again.prompt and first in again.prompt
    assert not studio.asked("Queries")

    studio.play()
    studio.decide(id, "reject", reason="This is the wrong literature.")
    assert studio.settled(id)["gates"] == [{"id": f"{id}-idea-3", "kind": "idea"}]
    assert "This is the wrong literature." in studio.asked("Queries")[0].prompt


def test_a_kill_in_mid_panel_repeats_no_finished_request(studio):
    """Two members answer, then the worker dies. Two more answer, then Temporal's store is lost."""
    lock, answered, room, over = threading.Lock(), [], [2], threading.Event()

    def in_turn(request):
        with lock:
            if may_answer := len(answered) < room[0]:
                answered.append(request.prompt)
        return research.ideas(request) if may_answer else over.wait() and hang_up()

    def is_at(finished, sent):
        agents = studio.get(f"projects/{id}")["agents"]
        return (agents["succeeded"], len(studio.asked("Ideas"))) == (finished, sent)

    studio.play(Ideas=in_turn)
    before = studio.models.billed
    id = studio.scoped(panels=True)
    eventually(lambda: is_at(finished=2, sent=6))
    room[0] = 4
    studio.kill("worker")
    eventually(lambda: is_at(finished=4, sent=10))
    studio.kill()
    shutil.rmtree(studio.home.temporal)
    room[0] = 6
    status = studio.settled(id)
    over.set()

    assert status["next_action"]["code"] == "decide_idea"
    assert len(set(answered)) == 6
    # Only the requests in flight were sent again: four at the first kill, and two at the second.
    once = {"Queries": 1, "Survey": 7, "Overlaps": 6, "Ranking": 1}
    assert wanted(studio) == once | {"Ideas": 6 + 4 + 2}
    # Nobody knows what those cost, so they stay charged at their worst.
    assert status["spend"]["tokens"] > studio.models.billed - before + 6 * 4000


def test_twenty_agents_never_pass_a_small_budget_and_go_on_when_it_is_raised(tmp_path):
    limit, lock, in_flight, most = 100_000, threading.Lock(), [0], [0]
    company = threading.Event()

    def costly(request):
        with lock:
            in_flight[0] += 1
            most[0] = max(most[0], in_flight[0])
            if in_flight[0] == 3:
                company.set()
        company.wait(60)
        with lock:
            in_flight[0] -= 1
        # The most that a tokenizer could make of it, and the longest reply.
        usage = Usage(input=len(request.text.encode()), output=request.max_tokens)
        return research.ideas(request).but(usage=usage)

    with Studio(tmp_path, panels={"members": 20, "concurrency": 20}) as studio:
        studio.play(Ideas=costly)
        id = studio.scoped(panels=True, sources=[], tokens=limit)
        held = studio.settled(id)

        assert (held["state"], held["gates"][0]["kind"]) == ("BLOCKED_GATE", "budget")
        assert limit / 2 < studio.models.billed == held["spend"]["tokens"] <= limit
        assert most[0] >= 3 and len(studio.asked("Ideas")) < 20

        studio.scholar("gate", "approve", id, "--tokens", "1000000")
        status = studio.settled(id)

    assert status["next_action"]["code"] == "decide_idea"
    assert sorted(Counter(request.prompt for request in studio.asked("Ideas")).values()) == [1] * 20
    assert status["spend"]["tokens"] == studio.models.billed


def test_a_dollar_limit_holds_too(studio):
    studio.play(Ideas=lambda r: research.ideas(r).but(usage=Usage(input=5000, output=4000)))
    id = studio.scoped(sources=[], usd=0.035)
    held = studio.settled(id)

    assert held["gates"][0]["kind"] == "budget" and not studio.asked("Ranking")
    assert held["spend"]["usd"] == pytest.approx(0.005 + 4 * 0.004)
    studio.decide(id)
    assert studio.settled(id)["next_action"]["code"] == "decide_idea"


@pytest.mark.parametrize(
    ("reply", "code", "cause", "requests"),
    [
        (say("Here are my thoughts."), "REPLY_INVALID", "prose", 4),
        (say(""), "REPLY_INVALID", "empty", 4),
        (raw_call("submit_answer", '{"ideas": [', cut_off=True), "REPLY_INVALID", "cut off", 4),
        (call("passage_lookup", query="again"), "STEP_LIMIT", "agents.max_steps", 8),
        (fail(401), "MODEL_CREDENTIALS", "STUDIO_KEY", 1),
        (fail(503), "MODEL_UNAVAILABLE", "tried 3 times", 3),
    ],
    ids=["prose", "empty", "cut-off", "loop", "key", "outage"],
)
def test_a_failure_parks_with_its_cause_and_a_retry_goes_on(studio, reply, code, cause, requests):
    studio.play(Ideas=lambda _: reply)
    id = studio.scoped(sources=[])
    status = studio.settled(id)

    assert status["error"]["code"] == code and cause in status["error"]["message"]
    assert status["next_action"]["command"] == f"scholar retry {id}"
    assert wanted(studio) == {"Ideas": requests}

    studio.play()
    studio.order(id, "Retry")
    assert studio.settled(id)["next_action"]["code"] == "decide_idea"
    assert not studio.models.refused


def test_a_retry_pays_for_nothing_that_was_finished(studio):
    studio.play(Ranking=lambda _: answer(places=[]))
    id = studio.scoped()
    assert studio.settled(id)["error"]["code"] == "REPLY_INVALID"

    studio.play()
    studio.order(id, "Retry")
    assert studio.settled(id)["next_action"]["code"] == "decide_idea"
    assert wanted(studio) == {"Ranking": 1}


def test_a_panel_keeps_every_success_and_records_every_failure(studio):
    refusals = iter([fail(400)])
    studio.play(Ideas=lambda request: next(refusals, None) or research.ideas(request))
    id = studio.scoped(panels=True, sources=[])

    assert studio.settled(id)["next_action"]["code"] == "decide_idea"
    [proposed] = studio.events(id, "IdeasProposed")
    [absent] = proposed["payload"]["proposal"]["absent"]
    assert absent.startswith("Idea panel") and "MODEL_REFUSED" in absent
    assert studio.asked("Ranking")[0].prompt.count('<data of="idea ') == 5


def test_a_rate_limit_is_waited_out_and_shown(studio):
    refusals = iter([fail(429, {"Retry-After": "1"})])
    studio.play(
        Ideas=lambda request: next(refusals, None) or research.ideas(request),
        Ranking=lambda _: fail(429, {"Retry-After": "10800"}),
    )
    id = studio.scoped(sources=[])

    def waiting():
        status = studio.get(f"projects/{id}")
        return studio.asked("Ranking") and status["agents"]["waiting_until"] and status

    action = eventually(waiting)["next_action"]
    assert action["state"] == "running" and "rate limit" in action["reason"]
    assert wanted(studio) == {"Ideas": 2, "Ranking": 1}

    studio.order(id, "StopProject")
    eventually(lambda: "agent/" not in running_workflows(studio, id))


def test_stop_ends_a_request_in_flight(studio):
    over = threading.Event()
    studio.play(Ideas=lambda request: over.wait() and research.ideas(request))
    id = studio.scoped(sources=[])
    eventually(lambda: studio.asked("Ideas"))

    studio.order(id, "StopProject")
    # Its worst case is charged once the request has been given up.
    eventually(lambda: studio.get(f"projects/{id}")["spend"]["tokens"])
    over.set()
    eventually(lambda: "ideation/" not in running_workflows(studio, id))
    assert wanted(studio) == {"Ideas": 1} and not studio.events(id, "IdeasProposed")
