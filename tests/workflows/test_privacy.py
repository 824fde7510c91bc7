"""Temporal holds ids, names and states, and none of what people, jobs and models write."""

import json

from tests.histories import in_temporal
from tests.lab import eventually
from tests.servers.casts import research
from tests.servers.models import call, fail
from workers.stack.temporal import TemporalServer

KINDS = {"Project", "Experiment", "Job", "Survey", "Agent", "Checks"}
MARK = "quince"
"""Every private text below holds it, and no id or name does."""


def test_no_private_text_reaches_temporal_and_people_still_read_all_of_it(studio, tmp_path):
    def survey(request):
        if request.turn == 0:
            return call(f"{MARK}_tool", query=MARK)
        return research.survey(request, summary=f"A {MARK} theme.")

    # An interview, reasons at gates, and a model that first fails and then writes.
    studio.play(Survey=lambda _: fail(400, body={"error": {"message": f"No {MARK}."}}))
    studio.literature.add("Shifted copies for a small digit classifier", f"A {MARK} abstract.")
    named = studio.post("projects", name="From a name", domain=MARK)["id"]
    studio.order(named, "AnswerQuestion", topic="problem", answer=f"Do {MARK} digits shift?")
    studio.order(named, "ConfirmBrief")
    revised = studio.decide(named, "revise", reason=f"Too {MARK}.")
    assert f"Too {MARK}." in revised["next_action"]["reason"]
    studio.order(named, "Retry")
    signed = studio.post(f"gates/{named}-scope-2/signature", decision="approve", reason=MARK)
    signal = ("--name", "decide_gate", "--input", json.dumps(signed))
    studio.temporal("workflow", "signal", "-w", f"project/{named}", *signal)
    [approval] = eventually(lambda: studio.events(named, "GateApproved"))
    assert approval["payload"]["reason"] == MARK
    assert studio.settled(named)["error"]["message"].startswith("Write the survey: ")
    studio.play(Survey=survey, Ideas=lambda request: research.ideas(request, title=MARK))
    studio.order(named, "Retry")
    assert studio.settled(named)["gates"][0]["kind"] == "idea"
    studio.order(named, "StopProject", reason=f"Enough {MARK}.")
    studio.literature.reset()

    # A plan, a job that fails with a log, and a refusal that quotes its command.
    study = studio.study(
        f"sys.exit('{MARK} in the log')",
        {"seeds": 2, "command": ["python", "train.py", "{fruit}"], "matrix": {"fruit": [MARK]}},
        brief={"problem": f"Is {MARK} better?"},
        idea={"hypothesis": f"More {MARK} raises accuracy."},
    )
    study.edit({"env": {"DESK": str(study.desk), "FRUIT": MARK}})
    id = studio.submit(study)
    assert studio.settled(id)["error"]["code"] == "JOB_FAILED"
    drop = {"type": "DropJob", "job": MARK, "reason": MARK}
    assert MARK in studio.request("POST", f"projects/{id}/commands", json=drop).text

    (tmp_path / "Makefile").write_text(f"test:\n\techo {MARK}; exit 1\n")
    ran = studio.post("checks/run", folder=str(tmp_path), search_path=studio.path, wait=100)
    assert ran["status"] == "failed"

    types, held = in_temporal(studio)
    assert types >= KINDS and b"AnswerQuestion" in held and b"error[JOB_FAILED]" in held
    assert held.count(MARK.encode()) == 0
    assert b"Write the survey: " not in held, "an error's message is withheld, whatever it says"


def test_a_command_past_temporals_payload_limit_is_committed(studio):
    prompts = [f"{n:x<10000}" for n in range(10)]
    command = ["python", "train.py", "{first}", "{second}"]
    matrix = {"first": prompts, "second": prompts}

    id = studio.submit(studio.study(experiment={"command": command, "matrix": matrix}), False)

    assert max(len(json.dumps(event)) for event in studio.events(id)) > 2 * 2**20


def test_the_store_of_an_earlier_release_is_removed_with_the_briefs_that_it_holds(tmp_path):
    (tmp_path / "store.sqlite").write_text(MARK)
    (tmp_path / "set-up").touch()

    TemporalServer(tmp_path / "temporal", tmp_path, 1, 2, 3, "default", 1).prepare_store()

    assert list(tmp_path.iterdir()) == []
