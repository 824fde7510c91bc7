"""From a name to a bundle, as a person and as a script would go."""

import os
import pty
import subprocess
import tomllib
import zipfile

import tomli_w

from tests.scholar.api.test_guards import code
from tests.studio import PROBLEM


def converse(lab, arguments, exchanges):
    """Runs a command on a terminal, and types each reply once its prompt is on the screen."""
    ours, theirs = pty.openpty()
    env = lab.env | {"TERM": "xterm", "COLUMNS": "160"}
    command = subprocess.Popen(
        lab.command(*arguments), env=env, cwd=lab.root, stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    screen, seen = b"", 0
    for prompt, keys in exchanges:
        while (found := screen.find(prompt.encode(), seen)) < 0:
            screen += os.read(ours, 4096)
        seen = found + len(prompt.encode())
        os.write(ours, keys.encode())
    assert command.wait() == 0
    os.close(ours)
    return screen.decode(errors="replace")


def test_on_a_terminal_the_interview_skips_resumes_edits_and_leads_to_the_gates(lab):
    pasted = "\x1b[200~Small digits.\rNo GPUs.\x1b[201~\n"
    typed = ["\n", "Do shifts help?\n", pasted, "1. 有用吗？\n", "- By how much?\n", "\n", "\x04"]
    exchanges = [*(("> ", keys) for keys in typed), ("answers are kept. `", "")]
    screen = converse(lab, ["new", "Typed by hand", "--no-search"], exchanges)
    assert "the problem cannot be skipped" in screen

    exchanges = [("4 of 7", ""), *[("> ", "\n")] * 4, ("[l]ater", "1\n"), ("> ", "Do κ shifts?\n")]
    exchanges += [("[l]ater", "c\n"), ("Scope, version 1", ""), ("[l]ater", "a\n")]
    screen = converse(lab, ["interview", "typed-by"], [*exchanges, ("Temporal", "")])

    assert "Add `[idea]`" in screen and "models.default" in screen
    id = lab.get("lookup", project="typed-by")["project"]
    brief = lab.get(f"projects/{id}/interview")["brief"]
    assert (brief["problem"], brief["scope"]) == ("Do κ shifts?", "Small digits.\nNo GPUs.")
    assert brief["questions"] == ["有用吗？", "By how much?"]


def test_a_script_takes_a_name_to_a_bundle_and_only_adopted_text_reaches_a_model(studio, tmp_path):
    (tmp_path / "runs.csv").write_text("arm,accuracy\nadopted-arm,0.4321\n")
    (tmp_path / "diary.md").write_text("inert-thoughts")
    (tmp_path / "mine.bib").write_text("@misc{mine, title = {Shifted copies of my own digits}}")
    status = studio.json("new", "Scripted digits", "--source", "arxiv", "--tokens", "900000")
    id = status["id"]
    assert (status["state"], status["gates"]) == ("DRAFT", [])
    assert studio.json("interview", id, "--answer", PROBLEM)["next"] == "scope"
    studio.order(id, "AnswerQuestion", topic="metrics", answer="accuracy\ntime")
    imported = studio.json(
        "import", "runs.csv", "diary.md", "mine.bib", "--project", id, cwd=tmp_path
    )
    assert [material["kind"] for material in imported] == ["results", "notes", "bibliography"]
    studio.scholar("adopt", "runs.csv", "mine-", "--project", id)
    studio.scholar("interview", id, "--confirm")
    assert not studio.models.requests
    studio.decide(id)
    studio.decide(id, idea=2)

    [frozen] = studio.events(id, "CorpusFrozen")
    snapshot = frozen["payload"]["corpus"]["search"]["snapshot"]["sha256"]
    readable = (studio.home.blobs / snapshot[:2] / snapshot).read_text()
    assert "adopted-arm" in readable and "inert-thoughts" not in readable
    assert "Shifted copies of my own digits" in studio.asked("Survey")[0].prompt
    for wants in ("Survey", "Ideas"):
        prompt = studio.asked(wants)[0].prompt
        assert "runs.csv (results)" in prompt and "diary.md" not in prompt

    study, asked = studio.study(), len(studio.models.requests)
    (study.folder / "study.toml").unlink()
    studio.scholar("init", study, "--project", "Scripted digits")
    study.toml |= tomllib.loads((study.folder / "study.toml").read_text()) | {
        "experiment": study.toml["experiment"]
    }
    study.edit({"seeds": [1, 2]}, agents={"write": False, "review": False})
    assert [gate["id"] for gate in studio.json("run", study)["gates"]] == [f"{id}-contract-1"]
    studio.decide(id)
    assert studio.settled(id)["state"] == "RELEASE_READY"

    assert (len(studio.events(id, "GateOpened")), len(studio.models.requests)) == (4, asked)
    (tmp_path / "out.zip").write_bytes(studio.request("GET", f"projects/{id}/bundle").content)
    with zipfile.ZipFile(tmp_path / "out.zip") as bundle:
        everything = b"".join(map(bundle.read, bundle.namelist()))
    assert b"adopted-arm" not in everything and b"inert-thoughts" not in everything


def test_a_brief_alone_gets_ideas_and_the_chosen_one_serves_a_later_experiment(studio):
    study = studio.study(idea=None, brief={"problem": PROBLEM}, literature={"sources": ["arxiv"]})
    body = {"folder": str(study.folder), "search_path": studio.path}
    assert code(studio.request("POST", "studies", json=body))[1] == "INVALID_STUDY"
    whole = (path := study.folder / "study.toml").read_text()
    path.write_text(
        tomli_w.dumps({key: study.toml[key] for key in ("name", "brief", "literature")})
        + "[agents]\nengineer = false\n"
    )
    id = studio.submit(study)
    assert studio.decide(id)["next_action"]["code"] == "write_experiment"

    path.write_text(whole)
    studio.submit(study, approve=False)

    assert [gate["id"] for gate in studio.settled(id)["gates"]] == [f"{id}-contract-1"]


def test_an_agent_answers_but_confirms_imports_adopts_and_allows_nothing(lab, tmp_path):
    (notes := tmp_path / "notes.md").write_text("Mine.")
    id = lab.post("projects", name="Prepared", sources=[])["id"]
    material = lab.json("import", notes, "--project", id)[0]["id"]
    token, commands = lab.post("tokens", agent=True)["token"], f"projects/{id}/commands"
    answer = {"type": "AnswerQuestion", "topic": "problem", "answer": PROBLEM}
    assert lab.request("POST", commands, token, json=answer).is_success

    for path, body in [
        (commands, {"type": "ConfirmBrief"}),
        (commands, {"type": "AdoptMaterial", "material": material}),
        (commands, {"type": "AllowPanels"}),
        (f"projects/{id}/materials", {"path": str(notes)}),
    ]:
        assert code(lab.request("POST", path, token, json=body)) == (403, "FORBIDDEN"), body
    assert lab.json("panels", "allow", id) == {"allowed": True, "enabled": False}


def test_a_joined_folder_may_move_but_its_copy_and_a_strangers_project_are_refused(lab):
    def refusal(study):
        body = {"folder": str(study.folder), "search_path": lab.path}
        return code(lab.request("POST", "studies", json=body))[1]

    id = lab.post("projects", name="Joined", sources=[])["id"]
    first, copy = lab.study(project=id), lab.study(project=id)
    assert lab.submit(first, approve=False) == id
    assert refusal(copy) == "CONFLICT"
    (first.folder / "study.toml").unlink()
    assert lab.submit(copy, approve=False) == id

    assert refusal(lab.study(project=lab.submit(lab.study(), approve=False))) == "INVALID_STUDY"
    assert refusal(lab.study(project=id[:-1])) == "NOT_FOUND"
