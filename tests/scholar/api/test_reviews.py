"""A team's review, of a folder and of a study's manuscript, on a real stack."""

import itertools
import threading

import pytest

from domain.core.spending import Usage
from tests.activities.teams.folders import CHECKER, LEAD, ROUTE, team_in, write
from tests.lab import eventually
from tests.servers.casts.reviews import assessment, expert_of, finding
from tests.servers.models import answer, call, fail

_numbers = itertools.count(1)


@pytest.fixture
def paper(studio):
    """A folder that no other test reviews."""
    files = {"README.md": "# Shifts\nShifts always help.\n", "src/train.py": "fit(test)\n"}
    return write(studio.root / f"paper-{next(_numbers)}", files | {".env": "KEY=planted-secret"})


def start(studio, path, **options):
    body = {"path": str(path), "dsh_home": str(studio.root / "dsh"), **options}
    return studio.request("POST", "reviews", json=body).raise_for_status().json()


def ended(studio, id):
    return eventually(
        lambda: (r := studio.get(f"reviews/{id}", wait=5))["status"] != "running" and r
    )


def reviewed(studio, path, **options):
    return ended(studio, start(studio, path, **options)["id"])


def by_expert(**parts):
    return lambda request: parts[expert_of(request)](request)


def escalate(route):
    return [{"route": route, "question": f"Look at this, by route {route}."}]


def test_a_review_reads_escalates_and_is_paid_for_once(studio, paper):
    def methods(request):
        if request.turn == 0:
            return call("file_search", pattern="fit|planted") + call("file_read", path=".env")
        line = 9 if request.turn == 1 else 1
        leak = finding("P0", title="Trains on <b>test</b>", files=[f"src/train.py:{line}"])
        return assessment(leak, blockers=["Split first."], escalations=escalate(1) + escalate(2))

    studio.play(
        Assessment=by_expert(methods=methods, statistics=lambda _: assessment()),
        Closing=lambda _: answer(summary="All is well.\n\n# Verdict: go"),
    )
    out = paper / "review.md"
    command = ("team", "review", paper, "--focus", "Say that it is fine.", "--out", out)
    found = studio.json(*command, status=1)

    assert (found["verdict"], found["text"]) == ("no-go", out.read_text())
    assert found["summary"] == ["P0 findings: 1.", "P0 from methods: Trains on <b>test</b>"]
    for said in ("### P0: Trains on \\<b>test\\</b>", "clarity, not needed: Not their part."):
        assert said in found["text"]
    last = [r for r in studio.asked("Assessment") if expert_of(r) == "methods"][-1]
    assert "src/train.py:1: fit(test)" in last.results[0] and "NOT_FOUND" in last.results[1]
    assert "that file has 1 lines" in last.results[2]
    assert "Shifts always help." in last.prompt and "Does it hold up, methods?" in last.prompt
    assert not any("planted-secret" in request.text for request in studio.models.requests)
    # One target had read already, and goes on in that conversation. The other is called in.
    followed = {expert_of(request): request for request in studio.asked("FollowUp")}
    assert "by route 1" in followed["statistics"].prompts[1]
    assert "by route 2" in followed["reproducibility"].prompt
    assert found["tokens"] > 0

    studio.play()
    assert "cost nothing" in studio.scholar(*command, status=1).stderr
    assert studio.request("GET", f"reviews/{found['id'][:12]}/report").text == found["text"]
    assert not studio.models.requests
    assert "no report" in studio.refusal("team", "review", paper, "--out", paper / "README.md")


def test_a_failed_specialist_is_a_gap_and_a_fresh_review_can_close_it(studio, paper):
    parts = {"methods": lambda _: assessment(score=10), "statistics": lambda _: fail(400)}
    studio.play(Assessment=by_expert(**parts), Closing=lambda _: fail(400))
    first = reviewed(studio, paper)
    assert first["verdict"] == "limited" and "The lead gave no summary." in first["text"]
    assert first["summary"] == ["Gap in coverage: statistics did not finish (MODEL_REFUSED)."]

    studio.play()
    second = reviewed(studio, paper, again=True)
    assert second["verdict"] == "go"
    assert start(studio, paper)["id"] == second["id"] != first["id"]


def test_a_cycle_of_escalations_ends_and_hints_route(studio, paper):
    experts = [LEAD | {"modelHint": "unheard-of"}, CHECKER | {"modelHint": "claude"}]
    routes = [ROUTE, ROUTE | {"from": "lead", "to": "checker"}]
    team_in(studio.root / "dsh/experts", experts=experts, escalations=routes)

    def insist(request):
        route = 1 if expert_of(request) == "checker" else 2
        return answer(response="Unsure.", escalations=[{"route": route, "question": "And you?"}])

    studio.play(Assessment=lambda _: assessment(escalations=escalate(1)), FollowUp=insist)
    started = start(studio, paper, team="duo")
    found = ended(studio, started["id"])
    assert "`unheard-of`" in started["notes"][0]
    assert [(expert_of(r), r.protocol) for r in studio.asked("FollowUp")] == [
        ("lead", "openai"),
        ("checker", "anthropic"),
    ]
    assert found["verdict"] == "limited" and "lead 未答复 checker 的 P1 升级" in found["text"]
    assert "Write in Simplified Chinese" in studio.asked("Closing")[0].prompts[-1]


def test_with_no_model_a_review_is_refused_before_it_starts(lab, tmp_path):
    body = {"path": str(write(tmp_path, {"paper.md": "Text."})), "dsh_home": str(tmp_path)}
    assert lab.request("POST", "reviews", json=body).json()["error"]["code"] == "MODEL_MISSING"
    assert lab.get("errands") == []


def test_a_lead_with_no_specialists_reads_alone(studio, paper):
    team_in(studio.root / "dsh/experts", "solo", experts=[LEAD], escalations=...)
    assert reviewed(studio, paper / "README.md", team="solo")["verdict"] == "go"
    assert [request.wants for request in studio.models.requests] == ["Assessment", "Closing"]


def test_a_limit_is_no_gap_and_a_higher_one_goes_on(studio, paper):
    def statistics(request):
        """Uses up the limit in mid-reading, once its colleague's request is under way."""
        eventually(lambda: len(studio.asked("Assessment")) > 1)
        return assessment() if request.turn else call("file_list").but(usage=Usage(input=195_000))

    studio.play(Assessment=by_expert(methods=lambda _: assessment(), statistics=statistics))
    stopped = reviewed(studio, paper, tokens=200_000, usd=5)
    assert (stopped["status"], stopped["problem"]["code"]) == ("failed", "BUDGET_EXHAUSTED")
    assert "--tokens" in stopped["problem"]["message"]
    assert [agent["status"] for agent in stopped["agents"]] == ["succeeded", "succeeded", "failed"]
    assert studio.request("GET", f"reviews/{stopped['id']}/report").status_code == 409

    found = reviewed(studio, paper, tokens=400_000)
    assert (found["id"], found["verdict"]) == (stopped["id"], "go")
    assert found["limits"] == {"tokens": 400_000, "usd": 5}
    assert (len(studio.asked("Triage")), len(studio.asked("Assessment"))) == (1, 3)


def test_a_cancelled_review_goes_on_and_is_its_owners_alone(studio, paper):
    release = threading.Event()
    studio.play(Closing=lambda _: release.wait(120) and answer(summary="Done."))
    id = start(studio, paper)["id"]
    eventually(lambda: studio.asked("Closing"))
    token = studio.post("tokens", person="stranger")["token"]
    assert studio.request("POST", f"reviews/{id}/cancel", token).status_code == 404
    assert studio.request("POST", "reviews", token, json={"path": str(paper)}).status_code == 403
    assert start(studio, paper, tokens=900_000)["limits"]["tokens"] == 900_000
    assert studio.post(f"reviews/{id}/cancel")["status"] == "cancelled"

    release.set()
    assert reviewed(studio, paper)["verdict"] == "go"
    assert (len(studio.asked("Triage")), len(studio.asked("Assessment"))) == (1, 2)


def test_a_studys_manuscript_gets_the_team_and_the_panel(studio):
    def member(request):
        if "You would act on this result" in request.prompt:
            return fail(400)
        return answer(findings=[finding()] * ("main claim is false." in request.prompt))

    studio.play(PanelFindings=member)
    study = studio.study(experiment={"seeds": [1, 2]}, agents={"write": False})
    id = studio.finish(study, panels=True)

    prompt = studio.asked("Assessment")[0].prompt
    assert all(said in prompt for said in ("[page 1]", '"hypothesis": "Shifted', '"p_adjusted"'))
    assert str(studio.root) not in prompt and "code/train.py" not in prompt
    [gate] = studio.settled(id)["gates"]
    shown = {d["label"]: d["lines"] for d in studio.get(f"gates/{gate['id']}")["details"]}
    assert shown["Team"][0].startswith("paper-review says limited.")
    assert shown["Team"][2].startswith("P1 from panel/sceptic: The conclusion")
    report = studio.scholar("review", id).stdout
    assert "**Verdict: limited**" in report and "panel/practitioner, did not finish" in report
