"""The engineer on a real stack: real checks, real pilots, and a model that follows a script."""

import json
import shutil
import subprocess
import zipfile
from collections import Counter

from tests.activities.files.credentials import keys
from tests.activities.manuscript.papers import squeezed, text_of
from tests.lab import eventually
from tests.repositories import FILES, FIRST_PATCH, MEND, contents, repository
from tests.servers.casts.engineering import PROTOCOL, SIZING, edit, engineer, hand_in, stop
from tests.servers.models import answer, call

PILOT_SEEDS = (1_000_001, 1_000_002)


def shown(studio, id):
    return {d["label"]: "\n".join(d["lines"]) for d in studio.get(f"gates/{id}")["details"]}


def outcomes(studio, id):
    return [tried["outcome"] for tried in studio.get(f"projects/{id}/attempts")]


def test_a_brief_and_a_repository_reach_the_release_gate(studio, tmp_path):
    studio.play(
        Change=engineer(
            call("shell", command="python train.py --seed 7; echo x >> check.py")
            + edit("check.py", "0.8", "9")
            + call("file_write", path="../outside.py", content="")
            + FIRST_PATCH,
            hand_in(),
            MEND + call("test_run"),
            hand_in(),
            edit("model.py", "gauss(0.1,", "gauss(0.01,"),
            hand_in(),
            call("file_read", path="model.py") + edit("model.py", "gauss(0.1,", "gauss(0.08,"),
            answer(summary="It leaked a little.", protocol=PROTOCOL, corrects_kept=True),
        )
    )
    study = repository(studio, idea=None)
    before, id = contents(study), studio.submit(study)
    studio.decide(id)
    assert studio.settled(id)["next_action"]["code"] == "decide_contract"

    last = studio.asked("Change")[-1]
    codes = [result.partition(":")[0] for result in last.results[:3]]
    assert codes == ["error[PATH_PROTECTED]", "error[PATH_PROTECTED]", "error[PATH_ESCAPES]"]
    assert "make:test" in last.prompts[1] and "missing 1 required" in last.prompts[1]
    assert "gauss(0.1," in last.results[-2], "the change that did not help was taken back"
    assert outcomes(studio, id) == ["checks failed", "kept", "reverted", "kept"]
    gate = shown(studio, id)
    assert "+def accuracy(seed, shift=False):" in gate["Diff"] and "gauss(0.08," in gate["Diff"]
    assert gate["Checks"] == "passed (make:test passed)" and "80% power" in gate["Detectable"]
    assert len(gate["Pilots"].splitlines()) == 4 and "the same accuracy" in gate["Baseline"]
    assert studio.settled(studio.submit(study))["gates"][0]["id"] == f"{id}-contract-1"

    approved = tmp_path / "approved"
    shutil.copytree(study.folder, approved)
    patch = studio.scholar("patch", id, text=False).stdout
    subprocess.run(["git", "apply"], input=patch, cwd=approved, check=True)
    studio.decide(id)
    assert studio.settled(id)["state"] == "RELEASE_READY"

    jobs = studio.get(f"projects/{id}/jobs")
    assert len(jobs) == 10 and not {job["seed"] for job in jobs} & {7, *PILOT_SEEDS}
    seeds = Counter(int(start.split()[1]) for start in study.starts)
    assert [seeds[seed] for seed in PILOT_SEEDS] == [7, 7]
    assert [claim["verdict"] for claim in studio.get(f"projects/{id}/claims")] == ["supported"]
    status = studio.json("status", id)
    with zipfile.ZipFile(status["bundle"]) as bundle:
        ran = {n.rpartition("/")[2]: bundle.read(n) for n in bundle.namelist() if "code/1/" in n}
        assert str(study.folder).encode() not in b"".join(map(bundle.read, bundle.namelist()))
    assert ran == {name: (approved / name).read_bytes() for name in FILES}
    paper = squeezed(text_of(studio.request("GET", f"projects/{id}/pdf").content))
    assert squeezed("built the experiment, changing 2 files") in paper
    assert contents(study) == before
    body = {"folder": str(study.folder), "search_path": studio.path}
    assert studio.post("studies", **body)["notes"] == []


def test_full_auto_needs_a_fixture_and_stops_at_release(studio):
    studio.play(Change=engineer(FIRST_PATCH + MEND, hand_in()))
    study = repository(studio, {"rounds": 1}, idea=None, mode="full-auto")

    assert "FIXTURE_REQUIRED" in studio.refusal("run", study)
    studio.scholar("fixture", "register", study)
    id = studio.finish(study, approve=False)

    approvals = [event["payload"] for event in studio.events(id, "GateApproved")]
    assert [approval["basis"] for approval in approvals] == ["full-auto policy"] * 3
    assert studio.get(f"projects/{id}")["gates"][0]["kind"] == "release"
    study.toml["protected"] = []
    study.write()
    assert "FIXTURE_REQUIRED" in studio.refusal("run", study, "--amend")


def test_code_that_never_works_parks_with_its_attempts_and_the_pi_steers(studio):
    crash = hand_in(arms=[PROTOCOL["arms"][0], {"name": "shifted", "arguments": ["--typo"]}])
    studio.play(Change=engineer(FIRST_PATCH, hand_in(), MEND, crash, hand_in(), stop()))
    id = studio.submit(repository(studio, {"rounds": 2}))

    error = studio.settled(id)["error"]
    assert error["code"] == "ROUNDS_EXHAUSTED"
    assert "Round 1, checks failed: make:test. Round 2, pilot failed" in error["message"]
    attempts = studio.scholar("attempts", id).stdout
    assert "missing 1 required" in attempts and "unrecognized arguments: --typo" in attempts

    studio.order(id, "Retry")
    assert studio.settled(id)["next_action"]["code"] == "decide_contract"
    assert len(studio.asked("Change")) == 6 and "--typo" in studio.asked("Change")[4].prompts[-1]

    pilots = len(studio.events(id, "PilotRequested"))
    studio.play(
        Change=engineer(hand_in(), stop()), Sizing=lambda _: answer(**SIZING | {"seeds": 8})
    )
    studio.decide(id, "revise", reason="Take eight seeds.")
    assert studio.settled(id)["gates"][0]["id"] == f"{id}-contract-2"
    assert all("Take eight seeds." in request.prompt for request in studio.models.requests)
    assert shown(studio, id)["Seeds"].endswith("(8)") and "shift=False" in shown(studio, id)["Diff"]
    assert len(studio.events(id, "PilotRequested")) == pilots


def test_a_version_with_a_known_fault_is_not_proposed_when_its_correction_fails(studio):
    broken = PROTOCOL | {"command": ["python", "train.py", "--typo", "{seed}"]}
    correction = answer(summary="It leaks.", protocol=broken, corrects_kept=True)
    moves = (FIRST_PATCH + MEND, hand_in(), correction, stop(), hand_in(), stop())
    studio.play(Change=engineer(*moves))
    id = studio.submit(repository(studio))

    assert studio.settled(id)["next_action"]["code"] == "decide_contract"
    assert outcomes(studio, id) == ["kept", "pilot failed", "kept"]
    assert "No sound version works yet" in studio.asked("Change")[4].text
    assert "There is nothing more to mend." in studio.asked("Sizing")[0].prompt


def test_a_repository_and_reported_numbers_become_a_verdict_and_a_bundle(studio):
    prose = "The mean was {{own/accuracy/mean}}, and the verdict is {{reproduction}}."
    names = ("abstract", "introduction", "related_work", "results", "discussion")
    draft = answer(sections=[{"name": name, "markdown": prose} for name in names], response="")
    only_arm = hand_in(arms=[{"name": "own", "arguments": []}])
    studio.play(Change=engineer(only_arm), Sections=lambda _: draft)
    reported = {"paper": "Table 1", "reported": [{"value": 0.7031, "tolerance": 0.03}]}
    agents = {"review": False}
    id = studio.submit(repository(studio, idea=None, reproduction=reported, agents=agents))

    assert studio.settled(id)["next_action"]["code"] == "decide_contract"
    assert "accuracy of own: 0.7031 ± 0.03" in shown(studio, id)["Reported"]
    [request] = studio.models.requests
    assert "Table 1" in request.prompt and "7031" not in request.text
    studio.decide(id)
    assert studio.settled(id)["state"] == "RELEASE_READY"
    assert "Reproduction of Table 1: pass" in studio.scholar("claims", id).stdout
    assert (
        "1 claim computed" in studio.scholar("verify", studio.json("status", id)["bundle"]).stdout
    )


def test_a_kill_in_mid_loop_loses_no_edit_and_repeats_no_command_or_pilot(studio):
    waits = 'echo shell >> $DESK/starts; echo "# Once." >> model.py; '
    waits += "while test -e $DESK/shell; do sleep 0.05; done"
    studio.play(Change=engineer(FIRST_PATCH + MEND, call("shell", command=waits), hand_in()))
    study = repository(studio, {"rounds": 1})
    for held in ("shell", "shifted-1000002"):
        (study.desk / held).touch()
    id = studio.submit(study)

    eventually(lambda: study.starts == ["shell"])
    studio.kill("worker")
    (study.desk / "shell").unlink()
    eventually(lambda: len(studio.events(id, "JobEnded")) == 3)
    studio.kill()
    shutil.rmtree(studio.home.temporal)
    (study.desk / "shifted-1000002").unlink()

    assert studio.settled(id)["next_action"]["code"] == "decide_contract"
    diff = shown(studio, id)["Diff"]
    assert diff.count("+# Once.") == 1 and "shift=False" in diff
    # The baseline ran on the engineer's code, and on the PI's.
    runs = [f"{arm} {seed}" for arm in ("baseline", "shifted", "baseline") for seed in PILOT_SEEDS]
    assert sorted(study.starts) == sorted(["shell", *runs])
    assert len(studio.asked("Change")) == 3


def test_an_agent_in_a_host_takes_the_same_way_to_the_gate(studio):
    id = studio.submit(repository(studio, agents={"engineer": False}))
    assert "experiment_register" in studio.settled(id)["next_action"]["reason"]
    tokens = {
        role: studio.json("token", "create", "--role", role, "--project", id)["token"]
        for role in ("engineer", "architect")
    }

    def use(name, role="engineer", headers=None, **arguments):
        return studio.request("POST", f"tools/{name}", tokens[role], headers, json=arguments).json()

    def register():
        proposal = {"protocol": PROTOCOL, "summary": "It shifts.", "sizing": SIZING}
        return use("experiment_register", "architect", **proposal)

    def pilot():
        use("baseline_prepare", protocol=PROTOCOL)
        return eventually(lambda: use("baseline_verify", protocol=PROTOCOL).get("baseline"))

    [(_, patch)] = FIRST_PATCH.calls
    once = [use("patch_apply", headers={"Idempotency-Key": "k"}, **json.loads(patch)) for _ in "12"]
    assert once[0] == once[1] and len(once[0]["changed"]) == 2
    use("file_write", path="hub.py", content=f"\nlogin('{keys.HUB}')\n")
    assert "hub.py, line 2" in str(register()) and keys.HUB not in str(register())
    use("shell", command="rm hub.py")
    assert "no pilot" in str(register())
    assert "the same accuracy" in pilot() and "it breaks make:test" in str(register())
    use("file_edit", **json.loads(MEND.calls[0][1]))
    assert use("test_run")["checks"]["verdict"] == "passed"
    pilot()
    register()

    assert studio.settled(id)["next_action"]["code"] == "decide_contract"
    assert shown(studio, id)["Built by"] == "An agent in a host" and not studio.models.requests

    for role, sees_code in (("auditor", True), ("viewer", False)):
        studio.order(id, "AssignMember", person="vera", role=role)
        binding = {"project": id, "role": "director"}
        tokens["director"] = studio.post("tokens", person="vera", binding=binding)["token"]
        details = use("research_gate_request", "director")["details"]
        assert ("Diff" in [detail["label"] for detail in details]) == sees_code
