"""Only people whom the owner allows may spend, and the owner sees all that is spent."""

import threading

from tests.lab import eventually
from tests.servers.casts import research
from tests.studio import PROBLEM


def caller(studio, person, **token):
    secret = studio.post("tokens", person=person, **token)["token"]

    def call(path, /, **body):
        method, headers = "POST" if body else "GET", {"Scholar-Conversation": person}
        return studio.request(method, path, secret, headers, json=body or None).json()

    return call


def is_refused(answer, person):
    error = answer["error"]
    return error["code"] == "FORBIDDEN" and f"scholar spend allow {person}" in error["message"]


def test_nobody_but_the_owner_begins_anything_that_spends(studio, tmp_path):
    (tmp_path / "paper.md").write_text("# A paper\n\nWords.\n")
    root = {"folder": str(tmp_path), "search_path": ""}
    person = caller(studio, "val")
    agent = caller(studio, "val", binding={"role": "assistant", "root": root})

    answers = [
        person("projects", name="Mine"),
        person("chat", text="/new Mine"),
        agent("tools/dsh_scholar", text="/new Mine"),
        agent("tools/team_review", path="paper.md"),
        agent("tools/harness2_run", task="A task."),
    ]

    assert [is_refused(answer, "val") for answer in answers] == [True] * 5
    assert person("spenders", person="val")["error"]["code"] == "FORBIDDEN"
    assert "val" not in {one["person"] for one in studio.get("spend")["expenses"]}
    assert "may always spend" in studio.refusal("spend", "deny", "owner")

    # A review that was asked for while she might is not hers to start once she may not.
    studio.post("spenders", person="val")
    review = agent("tools/team_review", path="paper.md")["id"]
    studio.request("DELETE", "spenders/val")
    assert is_refused(person(f"reviews/{review}/resume", tokens=100_000), "val")
    assert studio.models.requests == []


def test_a_project_spends_only_while_its_creator_may_and_the_owner_sees_how_much(studio):
    ann, release = caller(studio, "ann"), threading.Event()
    studio.play(Survey=lambda request: release.wait(120) and research.survey(request))
    studio.scholar("spend", "allow", "ann")
    id = ann("projects", name="Not the owner's")["id"]
    commands = f"projects/{id}/commands"
    searcher = caller(studio, "ann", binding={"role": "scholar", "project": id})

    def waiting():
        status = ann(f"projects/{id}")
        return status["next_action"]["required_by"] == "human" and status

    ann(commands, type="AnswerQuestion", topic="problem", answer=PROBLEM)
    ann(commands, type="ConfirmBrief")
    ann(f"gates/{id}-scope-1/decision", decision="approve")
    eventually(lambda: studio.asked("Survey"))
    studio.scholar("spend", "deny", "ann")
    asked = len(studio.models.requests)
    release.set()

    assert is_refused(eventually(waiting), "ann")
    assert is_refused(searcher("tools/literature_search", query="shifted digits"), "ann")
    ann(commands, type="Retry")
    parked = eventually(waiting)
    assert is_refused(parked, "ann") and len(studio.models.requests) == asked

    assert studio.request("GET", f"projects/{id}").status_code == 404
    everything = studio.json("spend")
    [hers] = [one for one in everything["expenses"] if one["id"] == id]
    assert (hers["person"], hers["name"]) == ("ann", "Not the owner's")
    assert (hers["tokens"], hers["usd"]) == (parked["spend"]["tokens"], parked["spend"]["usd"])
    assert everything["tokens"] >= hers["tokens"] > 0 and "ann" not in everything["spenders"]

    studio.post("spenders", person="ann")
    ann(commands, type="Retry")
    assert eventually(waiting)["gates"][0]["kind"] == "idea"
