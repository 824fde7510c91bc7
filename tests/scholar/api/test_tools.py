"""A host's agent at work through the tools' routes, on a real stack."""

import jsonschema
import pytest

from activities.toolsets import TOOLSETS
from tests.lab import eventually
from tests.servers.casts import research
from tests.servers.models import fail


class Agent:
    def __init__(self, lab, project, role, person="owner"):
        self.lab = lab
        binding = {"project": project, "role": role}
        self.token = lab.post("tokens", person=person, binding=binding)["token"]
        self.shapes = {tool["name"]: tool["output_schema"] for tool in lab.get("tools", role=role)}

    def post(self, tool, headers=None, /, **arguments):
        return self.lab.request("POST", f"tools/{tool}", self.token, headers, json=arguments)

    def __call__(self, tool, /, **arguments):
        response = self.post(tool, **arguments)
        assert response.is_success, response.text
        jsonschema.Draft202012Validator(self.shapes[tool]).validate(response.json())
        return response.json()

    def refusal(self, tool, /, **arguments):
        error = self.post(tool, **arguments).json()["error"]
        return f"{error['code']}: {error['message']}"


@pytest.fixture
def named(studio):
    return studio.post("projects", name="Tiny digits", sources=[])["id"]


def test_a_bound_token_has_its_roles_tools_in_its_project_and_nothing_else(studio, named):
    other = studio.post("projects", name="Another")["id"]
    token = studio.scholar("token", "create", "--role", "writer", "--project", named).stdout.strip()
    listed = studio.request("GET", "tools", token).json()

    assert listed == studio.get("tools", role="writer")
    assert [tool["name"] for tool in listed] == [
        "dsh_scholar",
        *(t.name for t in TOOLSETS["writer"]),
    ]
    assert "retry" in listed[1]["input_schema"]["properties"]
    assert studio.get("tools", role="pi") == []
    assert (
        studio.request("POST", "tools/manuscript_build", token).json()["work"]["state"] == "not due"
    )

    paths = studio.request("GET", "openapi.json", token="").json()["paths"]
    for_agents = ("/v2/hello", "/v2/tools", "/v2/chat", "/v2/host/")
    for path in (
        path for path in paths if path.startswith("/v2/") and not path.startswith(for_agents)
    ):
        for method in paths[path]:
            route = path.removeprefix("/v2/").replace("{project}", named)
            assert studio.request(method, route, token, json={}).status_code == 403, path
    for method, route, holder, body in (
        ("GET", "tools?role=director", token, None),
        ("POST", "tools/research_status", token, {}),
        ("POST", "tools/manuscript_build", token, {"project_id": other}),
        ("POST", "tools/manuscript_build", None, {}),
    ):
        assert studio.request(method, route, holder, json=body).status_code == 403, route


def test_a_token_is_bound_only_to_a_real_role_and_a_project_of_its_holder(studio, named):
    def refusal(person="owner", **binding):
        body = {"person": person, "binding": {"project": named, "role": "writer", **binding}}
        return studio.request("POST", "tokens", json=body).json()["error"]["message"]

    assert "The nearest is `director`" in refusal(role="Directer")
    assert "a member of no project" in refusal(project="none") + refusal(person="eve")


def test_an_agent_can_do_no_more_than_its_person_now_can(studio, named):
    studio.order(named, "AssignMember", person="vera", role="viewer")
    director = Agent(studio, named, "director", person="vera")
    answers = [{"topic": "problem", "answer": "Mine."}]

    assert director("research_project")["members"]["vera"] == "viewer"
    assert director.refusal("research_intake_answers", answers=answers).startswith("FORBIDDEN")
    assert director.refusal("research_intake_scan").startswith("FORBIDDEN")
    studio.order(named, "RemoveMember", person="vera")
    assert director.refusal("research_project").startswith("NOT_FOUND")


def test_the_director_prepares_a_brief_and_the_pi_alone_moves_it_on(studio, named):
    director = Agent(studio, named, "director")
    assert director("research_intake_begin")["next"] == "problem"
    assert "brief" not in director("research_intake_propose")

    said = {"scope": "", "questions": "- 平移有用吗?\r\n- By how much?", "problem": ""}
    answers = [{"topic": topic, "answer": answer} for topic, answer in said.items()]
    assert "cannot be skipped" in director.refusal("research_intake_answers", answers=answers)
    assert not studio.events(named, "QuestionAnswered")
    answers[2]["answer"] = "Do shifts help?"
    for _ in range(2):
        again = director.post("research_intake_answers", {"Idempotency-Key": "k"}, answers=answers)
        assert again.json()["next"] == "metrics"

    staged = director(
        "research_intake_stage", name="旧 runs.csv", content="\ufeffarm,acc\r\na,0.99"
    )
    for name in ("../notes.md", "paper.pdf", ".env", "run.sh", "notes.md\n"):
        refusal = director.refusal("research_intake_stage", name=name, content="x")
        assert refusal.startswith("INVALID_REQUEST"), name
    broken = director.refusal(
        "research_intake_stage", name="refs.bib", content="@article{a, title="
    )
    assert broken.startswith("INVALID_BIBLIOGRAPHY")
    proposal = director("research_intake_propose")
    assert proposal["brief"]["questions"] == ["平移有用吗?", "By how much?"]
    assert proposal["commands"] == [staged["command"], f"scholar interview {named}"]
    assert director("research_gate_request", kind="scope")["state"] == "not due"
    assert "unknown key `confirm`" in director.refusal("research_intake_propose", confirm=True)
    assert not studio.get(f"projects/{named}")["gates"]

    studio.scholar(*staged["command"].split()[1:])
    studio.order(named, "ConfirmBrief")
    [material] = director("research_intake_scan")["materials"]
    assert (material["files"], material["adopted_by"]) == ({"results": 1}, "owner")
    assert director("research_intake_propose")["commands"] == []
    asked = director("research_gate_request")
    assert asked["state"] == "open" and "Do shifts help?" in str(asked["details"])
    assert asked["next_action"]["command"] == f"scholar gate approve {named}-scope-1"
    assert director("research_phase", retry=True)["state"] == "DRAFT"
    studio.decide(named, "revise", reason="Narrow it.")
    assert director("research_phase", retry=True)["next_action"]["code"] == "revise_scope"
    assert director("research_gate_request", kind="scope")["gate"]["reason"] == "Narrow it."


def test_a_panels_agent_notes_and_audits_an_idea_and_the_gate_stays_as_it_was(studio):
    studio.play(Ranking=lambda _: fail(402))
    id = studio.scoped(tokens=900_000)
    studio.settled(id)
    panel, director, scholar = (Agent(studio, id, r) for r in ("panel", "director", "scholar"))

    assert director("research_status")["parked"]["code"] == "MODEL_BALANCE"
    readers = panel("research_panel", panel="literature", retry=True)
    assert readers["work"]["state"] == "done" and readers["survey"]["themes"]
    assert f"scholar panels allow {id}" in readers["why_no_panel"]
    parked = panel("research_panel", panel="ideas")
    assert (parked["work"]["state"], parked["agents"][-1]["status"]) == ("parked", "failed")
    assert not studio.events(id, "RetryRequested")
    studio.play()
    assert panel("research_panel", panel="ideas", retry=True)["work"]["state"] != "parked"
    status = studio.settled(id)
    assert director("research_budget")["tokens"] == {
        "spent": status["spend"]["tokens"],
        "limit": 900_000,
    }

    key = scholar("corpus_snapshot")["works"][0]["key"]
    card = research.card(studio.models.requests[0], nearest_work=[key])
    for change in ({"nearest_work": ["smith2099"]}, {"nearest_work": []}, {"gap": "It gains 37%."}):
        assert panel.refusal("idea_create", card=card | change).startswith("INVALID_REQUEST")
    idea = panel("idea_create", card=card)["id"]

    def audit(*overlaps, idea=idea):
        reading = panel("novelty_audit", idea=idea)["reading"]
        judgement = {"reading": reading, "overlaps": overlaps, "reason": "I read them."}
        return panel("novelty_audit", idea=idea, judgement=judgement)["audit"]["verdict"]

    try:
        stale = {
            "reading": panel("novelty_audit", idea=idea)["reading"],
            "overlaps": [],
            "reason": ".",
        }
        studio.literature.add(card["title"], card["hypothesis"])
        assert panel.refusal("novelty_audit", idea=idea, judgement=stale).startswith("CONFLICT")
        found = panel("novelty_audit", idea=idea)["works"][0]
        assert found["title"] == card["title"] and audit() == "no match found"
        studio.literature.fail("crossref", 403)
        assert (audit(), audit(found["key"])) == ("inconclusive", "overlap found")
        assert audit(key, idea=panel("idea_compare")["ideas"][0]["id"]) == "overlap found"
    finally:
        studio.literature.reset()

    compared = [(i.get("number"), i["audit"]["verdict"]) for i in panel("idea_compare")["ideas"]]
    assert compared == [*((n, "no match found") for n in (1, 2, 3)), (None, "overlap found")]
    assert studio.get(f"projects/{id}")["gates"] == status["gates"]
    assert director("research_project", notes=2)["notes"][0]["note"]["card"] == card


def test_agents_see_a_study_through_and_leave_its_verdict_and_its_release_alone(studio):
    study = studio.study('print("at work", flush=True); hold("held")', {"parallel": 1})
    (study.desk / "held").touch()
    id = studio.submit(study, approve=False)
    operator, statistician, writer = (
        Agent(studio, id, role) for role in ("operator", "statistician", "writer")
    )
    early = operator("experiment_submit")
    assert early["work"]["state"] == "not due" and not any(early["counts"].values())
    wish = {"text": "Shifts hurt: accuracy falls by 0.42.", "asserts": "contradicted"}
    assert statistician.refusal("claim_create", comparisons=["x"], **wish).startswith("WRONG_STATE")

    studio.submit(study)
    job = eventually(lambda: operator("experiment_status", status="running")["jobs"])[0]["id"]
    eventually(lambda: operator("experiment_status", job=job)["jobs"][0]["log_tail"] == "at work")
    assert operator("experiment_status", offset=1, limit=2)["left_out"] == 3
    comparison = statistician("analysis_request")["comparisons"][0]["id"]
    wrong = statistician("claim_create", comparisons=[comparison], **wish)["id"]
    assert statistician("claim_verify_request", claim=wrong)["outcome"] == "not analysed"
    statistician("evidence_note_create", text="It scored 0.123456.", jobs=[job])
    assert statistician.refusal("evidence_note_create", text=".", jobs=["x"]).startswith(
        "NOT_FOUND"
    )

    operator("experiment_cancel", job=job)
    assert studio.settled(id)["error"]["code"] == "JOB_CANCELLED"
    assert writer("manuscript_build", retry=True)["work"]["state"] == "not due"
    assert operator("experiment_status")["work"]["state"] == "parked"
    (study.desk / "held").unlink()
    assert operator("experiment_submit")["work"]["state"] == "running"
    status = studio.settled(id)
    [retried] = studio.events(id, "RetryRequested")
    assert retried["actor"] == {"kind": "agent", "name": "owner"}

    [result] = statistician("analysis_request")["results"]
    text = f"Shifts raise accuracy by {result['effect']:.3f}."
    right = statistician("claim_create", comparisons=[comparison], text=text, asserts="supported")
    assert statistician("claim_verify_request", claim=right["id"])["outcome"] == "consistent"
    verdict, number = statistician("claim_verify_request", claim=wrong)["discrepancies"]
    assert "is supported" in verdict and "0.42" in number
    assert [claim["verdict"] for claim in studio.get(f"projects/{id}/claims")] == ["supported"]

    manifest = studio.events(id, "JobEnded")[-1]["payload"]["result"]["manifest"]["sha256"]
    stored = studio.home.blobs / manifest[:2] / manifest
    stored.write_bytes((signed := stored.read_bytes()) + b" ")
    assert statistician("claim_verify_request", claim=right["id"])["outcome"] == "consistent"
    assert stored.read_bytes() == signed, "it was mended from the bundle"

    paper, review = writer("manuscript_build"), writer("manuscript_review")
    assert paper["pdf"] == status["artifacts"]["pdf"] and "{{" in paper["sections"]["results"]
    assert {check["passed"] for check in review["checks"]} == {True}
    assert review["critique"]["report"] == studio.get(f"projects/{id}/critique")["text"]
    sealed = writer("release_bundle_request", retry=True)
    assert (sealed["bundle"], sealed["released"]) == (status["artifacts"]["bundle"], False)
    studio.decide(id)
    assert writer("release_bundle_request")["released"]
