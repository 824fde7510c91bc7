from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture(scope="module")
def project(lab):
    return lab.submit(lab.study(), approve=False)


def code(response):
    return response.status_code, response.json()["error"]["code"]


def test_a_token_is_stored_hashed_and_can_be_revoked(lab):
    made = lab.json("token", "create", "grace", "--label", "laptop")
    assert lab.request("GET", "projects", made["token"]).status_code == 200
    stored = b"".join(path.read_bytes() for path in lab.home.root.glob("record.sqlite*"))
    assert made["id"].encode() in stored and made["token"].encode() not in stored

    lab.scholar("token", "revoke", made["id"])

    assert code(lab.request("GET", "projects", made["token"])) == (401, "UNAUTHENTICATED")


def test_revoking_the_command_lines_token_replaces_it(lab):
    lab.get("projects")
    old = lab.home.owner_token.read_text()
    [own] = [token for token in lab.get("tokens") if token["label"] == "command line"]
    lab.request("DELETE", f"tokens/{own['id']}")

    assert lab.request("GET", "projects", old).status_code == 401
    assert lab.request("GET", "projects").status_code == 200


def test_to_a_stranger_a_project_does_not_exist(lab, project):
    token = lab.post("tokens", person="eve")["token"]

    assert lab.request("GET", "projects", token).json() == []
    assert lab.request("GET", "gates", token).json() == []
    for path in (f"projects/{project}", f"gates/{project}-scope-1", f"lookup?project={project}"):
        assert code(lab.request("GET", path, token)) == (404, "NOT_FOUND")


def test_an_agent_reads_but_decides_nothing_and_names_no_folder(lab, project):
    token = lab.post("tokens", agent=True)["token"]
    assert lab.request("GET", f"projects/{project}", token).status_code == 200

    for path, body in {
        f"gates/{project}-scope-1/decision": {"decision": "approve"},
        f"gates/{project}-scope-1/signature": {"decision": "approve"},
        f"projects/{project}/commands": {"type": "AssignMember", "person": "x", "role": "pi"},
        "tokens": {},
        "studies": {"folder": str(lab.root), "search_path": ""},
        "fixtures": {"folder": str(lab.root), "search_path": ""},
        "gc": {"project": project},
    }.items():
        assert code(lab.request("POST", path, token, json=body)) == (403, "FORBIDDEN"), path


def test_a_forged_host_an_oversized_body_and_a_workers_command_are_refused(lab, project):
    commands = f"projects/{project}/commands"

    assert lab.request("GET", "projects", headers={"Host": "elsewhere.test"}).status_code == 400
    assert lab.request("POST", commands, json={"reason": "x" * 2**21}).status_code == 413
    for type in ("EndJob", "SubmitStudy", "DecideGate"):
        assert code(lab.request("POST", commands, json={"type": type})) == (422, "INVALID_REQUEST")


def test_text_that_cannot_be_stored_is_refused_with_a_code(lab, project):
    body = rb'{"type": "StopProject", "reason": "half a pair \ud83d"}'
    headers = {"Content-Type": "application/json"}
    response = lab.request("POST", f"projects/{project}/commands", content=body, headers=headers)

    assert code(response) == (422, "INVALID_REQUEST")
    folder = {"folder": "/no\0where", "search_path": ""}
    assert code(lab.request("POST", "studies", json=folder)) == (422, "INVALID_REQUEST")


def test_a_flood_is_refused_and_costs_other_callers_nothing(own_lab):
    own_lab.configure(api={"requests_per_minute": 5})
    statuses = [own_lab.request("GET", "projects", "made-up").status_code for _ in range(12)]

    assert set(statuses) == {401, 429}
    assert own_lab.request("GET", "projects").status_code == 200


def test_a_repeated_key_returns_the_first_result_and_a_stale_revision_conflicts(lab):
    id = lab.submit(lab.study(), approve=False)
    route, once = f"gates/{id}-scope-1/decision", {"Idempotency-Key": "once"}
    stale = f"projects/{id}/commands?expected_revision={lab.get(f'projects/{id}')['revision']}"

    for _ in range(2):
        assert lab.request("POST", route, headers=once, json={"decision": "approve"}).is_success
    other = lab.request("POST", route, headers=once, json={"decision": "reject", "reason": "No."})

    assert code(other) == (409, "CONFLICT")
    assert code(lab.request("POST", stale, json={"type": "StopProject"})) == (409, "CONFLICT")
    assert len(lab.events(id, "GateApproved")) == 1


def test_racing_runs_make_one_project_and_of_racing_decisions_one_wins(lab):
    study = lab.study()
    with ThreadPoolExecutor(4) as pool:
        [id] = set(pool.map(lambda _: lab.submit(study, approve=False), range(4)))
        route, body = f"gates/{id}-scope-1/decision", {"decision": "revise", "reason": "Mine."}
        answers = pool.map(lambda _: lab.request("POST", route, json=body).status_code, range(4))

        assert sorted(answers) == [200, 409, 409, 409]
    assert len(lab.events(id, "StudySubmitted")) == 1
