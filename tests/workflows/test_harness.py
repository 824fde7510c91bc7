"""Harness² on a real stack and sandbox. The model follows a script, so no quality is measured."""

import asyncio
import itertools
import json
import re
import shutil
import threading
from collections import Counter

import psutil
import pytest
from temporalio.client import Client

from domain.core.spending import Usage
from scholar.cli.harness_eval import PACKAGED
from scholar.tasksets.analysis.grade import solution
from tests.lab import eventually
from tests.repositories import FIRST_PATCH, MEND, repository
from tests.servers.casts import engineering
from tests.servers.casts import harness as cast
from tests.servers.casts.harness import KNOWLEDGE, METHOD, edit, revise
from tests.servers.models import answer, call, fail, say
from tests.studio import Studio
from workers.stack.state import read_state

_seeds = itertools.count(1)
LESSON = {
    "cue": "logger data",
    "lesson": "Look for sentinels.",
    "evidence": "It did.",
    "confidence": "low",
}


def start(studio, **order):
    return studio.post(
        "harness/runs", **{"task": "Average the readings.", "seed": next(_seeds)} | order
    )


def ended(studio, run):
    def look():
        found = studio.get(f"harness/runs/{run['id']}", wait=5)
        return found["status"] != "running" and found

    return eventually(look)


def run(studio, **order):
    return ended(studio, start(studio, **order))


def statuses(found):
    return {node["name"]: node["status"] for node in found["nodes"]}


def folder_of(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return str(path)


def finals(part):
    """Rollouts of a composed harness do this, and the others what they usually do."""
    return lambda r: (part if METHOD in r.system and KNOWLEDGE in r.system else cast.rollout)(r)


async def children_of(studio, id):
    client = await Client.connect(read_state(studio.home).temporal)
    history = await client.get_workflow_handle(f"harness/{id}").fetch_history()
    started = (
        e
        for e in history.events
        if e.HasField("start_child_workflow_execution_initiated_event_attributes")
    )
    return [json.loads(event.user_metadata.summary.data).replace("\\", "") for event in started]


@pytest.mark.parametrize("mode", ["parallel", "sequential"])
@pytest.mark.parametrize("k", [1, 2, 3])
def test_a_run_is_4k_rollouts_and_3k_edits_as_named_child_workflows(studio, mode, k):
    found = run(studio, k=k, mode=mode)
    id, planned = found["id"], studio.post("harness/plan", k=k, mode=mode)
    agents = studio.get(f"trajectories/{id}/topology", parent=id)["items"]

    roles = Counter(agent["role"] for agent in agents)
    assert roles == Counter(rollout=4 * k, editor=3 * k, selector=int(k > 1))
    assert (planned["rollouts"], planned["edit_stages"]) == (4 * k, 3 * k)
    assert sorted(asyncio.run(children_of(studio, id))) == sorted(a["label"] for a in agents)
    assert (found["status"], found["winner"]["answer"]) == ("succeeded", "Quality 2.")
    assert len({request.text for request in studio.models.requests}) == len(agents)
    assert found["tokens"] <= planned["max_tokens"] and found["usd"] <= planned["max_usd"]
    for request in studio.asked("Pick"):
        assert sorted(cast.entries(request).values()) == ["Quality 0.", *["Quality 2."] * k]
        assert not re.search(rf"(?i)harness|composer|\bbase|rollout|{METHOD}", request.text)


def test_each_component_takes_effect_and_the_winner_exports_and_runs_again(studio, tmp_path):
    files = {
        **{
            name: f"Words of {name}." for name in ("system.md", "guardrails.md", "tool-guidance.md")
        },
        "memory.md": "Words of memory.md. Load units first.",
        "skills/units/SKILL.md": "On units.\n\nThe body of the skill.",
        "subagents/checker/AGENT.md": "It checks.\n\nThe card of the checker.",
        "scripts/count.py": "import sys\nprint(len(open(sys.argv[1]).read()), sys.argv[2])",
    }
    look = f"cat {PACKAGED}/grade.py; python3 -c 'import scholar.tasksets.analysis.grade'"
    moves = [
        call("load_skill", name="units")
        + call("delegate", name="checker", task="Leave a note.")
        + call("run_script", name="count", arguments=["note.txt", "$(id)"])
        + call("shell", command=f"ls -A; {look}"),
        answer(answer="Done."),
    ]
    helper = [call("file_write", path="note.txt", content="12345"), answer(report="Noted.")]
    studio.play(
        Deliverable=lambda r: (
            cast.rollout(r) if METHOD in r.system or KNOWLEDGE in r.system else moves[r.turn]
        ),
        Report=lambda r: helper[r.turn],
        Revision=lambda r: revise(
            edit("guardrails.md", METHOD)
            if not cast.is_dom(r)
            else edit("memory.md", f"units. {KNOWLEDGE}")
        ),
    )
    inputs = folder_of(tmp_path / "in", {"data/a.csv": "1", ".gitignore": "data", ".env": "KEY=1"})
    options = ("--inputs", inputs, "--base", folder_of(tmp_path / "base", files), "--scripts")
    found = studio.json("harness", "run", "Average the readings.", *options)

    first, last = studio.asked("Deliverable")[:2]
    assert all(f"Words of {name}" in first.system for name in files if "/" not in name)
    assert "units: On units." in first.system and "The body" not in first.text
    skill, report, script, shell = last.results
    assert "The body of the skill." in skill and "Noted." in report and "5 $(id)" in script
    assert json.loads(shell)["output"].startswith("data\nnote.txt\ncat: ") and "No module" in shell
    subagent = studio.asked("Report")[0]
    assert "The card of the checker." in subagent.system and "delegate" not in subagent.tools
    assert "Leave a note." in studio.asked("Revision")[0].prompt
    [base] = [node for node in found["nodes"] if node["name"] == "base-1"]
    assert (base["changed"], base["tool_calls"], base["tool_errors"]) == (["note.txt"], 5, 1)
    session = studio.get(f"trajectories/{found['id']}/session", limit=1000)
    assert not re.search("checker|Noted|Words of|readings", json.dumps(session))

    studio.scholar("harness", "export", found["id"], "--out", tmp_path / "won")
    assert (tmp_path / "won/guardrails.md").read_text() == f"{METHOD}\n"
    studio.play(Revision=lambda _: revise())
    again = run(studio, base=str(tmp_path / "won"), scripts=True)
    assert again["winner"]["harness"] == found["winner"]["harness"]


def test_an_invalid_edit_is_tried_once_more_and_then_changes_nothing(studio):
    studio.play(Revision=lambda r: revise(edit("system.md", METHOD)))
    found = run(studio)

    [_, retry] = [request for request in studio.asked("Revision") if cast.is_dom(request)]
    assert "system.md: you may change only memory.md and skills." in retry.results[0]
    assert [statuses(found)[name] for name in ("inv-1", "dom-1")] == ["changed", "fell back"]
    assert (
        studio.get(f"harness/runs/{found['id']}/nodes/dom-1-rollout")["result"]["answer"]
        == "Quality 0."
    )
    assert found["status"] == "succeeded"


def test_a_rollout_that_fails_is_evidence_and_the_run_goes_on(studio):
    moves = [call("file_write", path="half.txt", content="Half done."), fail(400)]
    studio.play(Deliverable=lambda r: cast.rollout(r) if "#" in r.system else moves[r.turn])
    found = run(studio)

    assert statuses(found)["base-1"] == "failed" and found["winner"]["answer"] == "Quality 2."
    assert all(x in studio.asked("Revision")[0].prompt for x in ("(failed: ", "Half done."))


@pytest.mark.parametrize(
    "parts",
    [
        {"Pick": lambda _: say("I like them all.")},
        {"Pick": lambda request: cast.pick(request, min)},
        {"Deliverable": finals(lambda _: answer(answer=" "))},
    ],
    ids=["the selector fails", "a regression loses", "no final delivers"],
)
def test_a_base_rollout_is_returned_when(studio, parts):
    studio.play(**parts)
    found = run(studio, k=2)

    assert (found["status"], found["winner"]["rollout"]) == ("succeeded", "base-1")
    assert bool(studio.asked("Pick")) == ("Pick" in parts)


@pytest.mark.parametrize("limit", ["tokens", "usd"])
def test_at_a_limit_the_latest_final_is_returned_and_a_higher_one_goes_on(studio, limit):
    dear = Usage(input=1_000_000)
    studio.play(Deliverable=finals(lambda r: cast.rollout(r).but(usage=dear)))
    found = run(studio, k=2, mode="sequential", **{limit: {"tokens": 1_000_000, "usd": 1}[limit]})

    assert (found["status"], found["problem"]["code"]) == ("partial", "BUDGET_EXHAUSTED")
    assert found["winner"]["rollout"] == "composer-1-rollout" and len(studio.models.requests) == 8
    whole = ended(studio, studio.post(f"harness/runs/{found['id']}/resume", tokens=10**8, usd=99))
    assert whole["status"] == "succeeded" and len(studio.models.requests) == 15


def test_when_time_is_up_nothing_new_starts(studio):
    def slowly(request):
        threading.Event().wait(3)
        return cast.rollout(request)

    run(studio)  # A worker's first request loads its libraries, which takes a while.
    studio.play(Deliverable=slowly)
    found = run(studio, seconds=2.5)

    assert (found["status"], found["problem"]["code"]) == ("partial", "TIME_EXHAUSTED")
    assert found["winner"]["rollout"] == "base-1" and len(studio.models.requests) == 1


def test_an_outage_from_the_start_uses_up_no_rollout(studio):
    studio.play(Deliverable=lambda _: fail(503))
    found = run(studio)
    assert (found["status"], found["problem"]["code"]) == ("failed", "MODEL_UNAVAILABLE")

    studio.play()
    whole = ended(studio, studio.post(f"harness/runs/{found['id']}/resume"))
    assert statuses(whole)["base-1"] == "delivered"


def sleepers(seconds):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]


def test_a_node_waits_for_its_own_inputs_alone_and_cancel_leaves_no_process(studio):
    stay = call("shell", command="setsid sleep 987.1 & sleep 987.1")
    free = threading.Event()
    studio.play(
        Deliverable=lambda r: stay if METHOD in r.system else cast.rollout(r),
        Revision=lambda r: (cast.is_dom(r) and free.wait(100), cast.revision(r))[1],
    )
    going = start(studio)
    eventually(lambda: len(sleepers("987.1")) == 2)

    found = studio.json("harness", "cancel", going["id"])
    free.set()
    eventually(lambda: not sleepers("987.1"), 20)
    assert (found["status"], found["winner"]["rollout"]) == ("partial", "base-1")
    assert [statuses(found)[n] for n in ("dom-1", "composer-1")] == ["stopped", "pending"]


def test_a_lesson_stays_in_its_project_and_domain_and_a_copied_answer_leaves_none(studio):
    def has_lesson(**order):
        studio.play()
        run(studio, **{"library": "read-only", "project": "lab", "domain": "weather"} | order)
        assert not studio.asked("Takeaway")
        return LESSON["lesson"] in studio.asked("Revision")[0].prompt

    parts = {"Takeaway": lambda _: answer(entry=LESSON)}
    copying = {
        "Deliverable": lambda _: answer(answer="The mean is 17.2531."),
        "Revision": lambda _: revise(edit("memory.md", "Answer 17.2531.")),
    }
    studio.play(**parts, **copying)
    found = run(studio, library="read-write", project="lab", domain="weather")
    assert found["winner"]["copied"] == ["17.2531"] and not studio.asked("Takeaway")

    studio.play(**parts)
    assert run(studio, library="read-write", project="lab", domain="Weather")["lesson"] == LESSON
    assert has_lesson(task="Summarise another logger.")
    assert not any(
        [has_lesson(project="other"), has_lesson(domain="law"), has_lesson(library="off")]
    )


def test_bad_input_is_refused_before_any_model_call(studio, tmp_path):
    def refusal(**order):
        body = {"task": "Average the readings."} | order
        return studio.request("POST", "harness/runs", json=body).json()["error"]["code"]

    assert refusal(base=folder_of(tmp_path, {"scripts/a.py": "1"})) == "INVALID_HARNESS"
    assert {refusal(k=0), refusal(k=9), refusal(task=" ")} == {"INVALID_REQUEST"}
    assert refusal(inputs=str(tmp_path / "none")) == "FILE_MISSING"
    assert refusal(task="x" * 70_000) == "LIMIT_EXCEEDED"
    assert refusal(model="gone") == "MODEL_MISSING"
    assert refusal(model="unpriced", usd=5) == "PRICE_UNKNOWN"
    assert not studio.models.requests


def test_an_agents_run_waits_for_a_persons_consent(studio):
    def director():
        binding = {"project": studio.post("projects", name="Hosted")["id"], "role": "director"}
        token = studio.post("tokens", binding=binding)["token"]
        return lambda name, **given: studio.request(
            "POST", f"tools/{name}", token, json=given
        ).json()

    use, other = director(), director()
    asked = [use("harness2_run", task="Average the readings.") for _ in range(2)][-1]
    assert asked["status"] == "waiting" and not studio.models.requests
    assert other("harness2_status", run=asked["id"])["error"]["code"] == "NOT_FOUND"

    assert "WINNER" in studio.scholar("harness", "resume", asked["id"]).stdout
    assert use("harness2_status", run=asked["id"])["winner"]["answer"] == "Quality 2."


def test_eval_grades_after_selection_and_gives_resampling_as_much_to_spend(studio, tmp_path):
    right = json.dumps(solution(PACKAGED / "meter"))
    studio.play(Deliverable=finals(cast.write_then_answer("answer.json", right)))
    command = ("harness", "eval", "--task", "meter", "--out", tmp_path / "seen.jsonl")
    verdict = studio.json(*command, status=1)

    base, control, ours = verdict["methods"]
    assert (base["score"], control["score"], ours["score"]) == (0, 0, 1)
    assert control["tokens"] >= ours["tokens"] > base["tokens"] and not verdict["warnings"]
    assert "It takes 10" in verdict["reasons"][0]
    assert not any(re.search(r"grade\.py|is_right", r.text) for r in studio.models.requests)
    paid = len(studio.models.requests)
    assert studio.json(*command, status=1) == verdict and len(studio.models.requests) == paid
    assert studio.json("harness", "eval", "--observations", command[-1], status=1) == verdict


def test_a_kill_in_mid_tree_repeats_no_finished_request_and_a_role_can_have_a_harness(tmp_path):
    free, held = threading.Event(), []

    def rollout(request):
        if KNOWLEDGE in request.system and not free.is_set():
            held.append(request.text)
            free.wait(100)
        return cast.rollout(request)

    roles = {"engineer": folder_of(tmp_path / "exported", {"system.md": METHOD})}
    with Studio(tmp_path, harness={"roles": roles}) as studio:
        # Its telemetry goes to a server that refuses all of it.
        studio.configure(telemetry={"endpoint": studio.models.url})
        studio.play(Deliverable=rollout)
        going = start(studio, k=2)
        done = {"inv-1-rollout": "delivered", "inv-2-rollout": "delivered"}.items()
        eventually(
            lambda: (
                done <= statuses(studio.get(f"harness/runs/{going['id']}")).items()
                and len(held) == 2
            )
        )
        studio.kill()
        shutil.rmtree(studio.home.temporal)
        free.set()

        assert ended(studio, going)["winner"]["answer"] == "Quality 2."
        sent = Counter(request.text for request in studio.models.requests)
        assert len(sent) == 15 and {text for text in sent if sent[text] > 1} == set(held)

        studio.play(Change=engineering.engineer(FIRST_PATCH + MEND, engineering.hand_in()))
        studio.settled(studio.submit(repository(studio, {"rounds": 1})))
        assert METHOD in studio.asked("Change")[0].system
        assert METHOD not in studio.asked("Sizing")[0].system
