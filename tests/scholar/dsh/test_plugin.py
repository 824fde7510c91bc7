"""The plugin from our built wheel, in real DSH, driven through its SDK."""

import importlib.util
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest
from deepseek_harness import DeepSeekHarness

from activities.core.languages import Translator
from domain.chat.slashes import SLASH_COMMANDS
from tests.lab import eventually
from tests.scholar.dsh.hosts import confine
from workers.stack.processes import running_roles

HERE = Path(__file__).parent
SKILLS = {"research-core", "domain-machine-learning", "domain-data-science", "venue-templates"}
SECRET = "owl-lantern-in-/home/ada/keys"


@pytest.fixture
def wheel(tmp_path):
    """A folder that holds the package `scholar` of a wheel: the command and the bundle.

    With the other packages there too, the command would replace the shared stack as outdated.
    """
    # An environment that uv made has no pip of its own.
    python = sys.executable if importlib.util.find_spec("pip") else sys._base_executable
    build = [python, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, HERE.parents[2]]
    subprocess.run(build, check=True, timeout=300)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as archive:
        names = [name for name in archive.namelist() if name.startswith("scholar/")]
        archive.extractall(tmp_path / "site", names)
    return tmp_path / "site"


def files_of(folder):
    """But for the file in which DSH notes what it last loaded."""
    paths = (path for path in folder.rglob("*") if path.name != "cordis.yml")
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_a_conversation_makes_one_project_and_leaves_nothing_behind(studio, wheel, model, tmp_path):
    dsh_home, port = tmp_path / "dsh", tmp_path / "port"
    own = {"PYTHONPATH": str(wheel), "DSH_HOME": str(dsh_home), "PYTHONDONTWRITEBYTECODE": ""}
    before = {
        kind: {x["id"] for x in studio.get(kind)} for kind in ("tokens", "projects", "errands")
    }
    stack = running_roles(studio.home)

    def new(kind):
        return [one for one in studio.get(kind) if one["id"] not in before[kind]]

    assert "king" in studio.refusal("dsh", "install", "--profile", "sdk", "--role", "king", env=own)
    untouched = files_of(dsh_home / "profiles")
    studio.scholar("dsh", "install", "--profile", "sdk", env=own)
    [token] = new("tokens")
    assert (token["holder"]["kind"], token["binding"]["role"]) == ("agent", "assistant")
    (dsh_home / "experts" / "broken").mkdir(parents=True)
    (tmp_path / "paper.md").write_text("# A paper on owls\n\nWords.\n")
    row = {"id": "probe", "name": str(HERE / "probe.js"), "config": {"portFile": str(port)}}
    env = studio.env | own | confine(dsh_home, model.url, {"insert": [row]})

    def probe(action, given=None, session="first"):
        url = f"http://127.0.0.1:{eventually(lambda: port.exists() and port.read_text())}"
        body = {"action": action, "session": session, "given": given}
        got = httpx.post(url, json=body, trust_env=False, timeout=120)
        assert got.is_success, got.text
        return got.json()

    def turn(*calls, session="first"):
        model.calls[:] = calls
        events = dsh.run(f"My password is {SECRET}.", session_id=session).events
        results = (e["data"]["message"] for e in events if e["type"] == "tool/result")
        return [result["content"][0]["text"] for result in results]

    options = {"cwd": str(tmp_path), "env": env, "initialize_timeout_seconds": 120}
    with DeepSeekHarness(dsh_home=str(dsh_home), model="scripted-claude", **options) as dsh:
        create = "dsh_scholar", {"text": "Create a project called Owls", "project_name": "Owls"}
        first, again, unknown, other, _ = turn(
            create,
            create,
            ("dsh_scholar", {"text": "Status?", "colour": SECRET}),
            ("dsh_scholar", {"text": "Status?", "project_id": "another"}),
            ("owl-lantern", {}),
        )
        [project] = new("projects")
        assert [json.loads(x)["project"]["id"] for x in (first, again)] == [project["id"]] * 2
        assert "error[INVALID_REQUEST]" in unknown and "error[FORBIDDEN]" in other
        assert "Owls" in probe("command", "/status")["text"]

        def trajectory():
            lines = studio.get(f"trajectories/{project['id']}/session")["items"]
            return lines if lines and "/status" in lines[-1]["text"] else None

        lines, reply = eventually(trajectory), "The host's model replied, using 123 tokens."
        calls = [*["dsh_scholar: ok"] * 2, *["dsh_scholar: failed"] * 2, "unknown: failed"]
        assert [line["text"] for line in lines] == [
            "The person wrote a message.",
            *(text for call in calls for text in (reply, f"Called {call}.")),
            reply,
            "The turn ended.",
            "Ran the command /status: ok.",
        ]
        assert all(re.search("[一-鿿]", Translator("zh").said(line["text"])) for line in lines)
        stored = b"".join(path.read_bytes() for path in studio.home.root.glob("record.sqlite*"))
        assert b"HostActed" in stored and b"owl-lantern" not in stored

        review = "team_review", {"path": "paper.md"}
        refused, plan = turn(review, ("harness2_plan", {}), session="second")
        assert "error[CONSENT_REQUIRED]" in refused and new("errands") == []
        assert set(json.loads(plan)["models"].values()) == {"scripted-claude"}
        assert probe("approvals", "allowed-once") == ["team_review"]
        assert json.loads(turn(review, session="second")[0])["status"] == "waiting"
        assert "Created Night larks" in probe("command", "/new Night larks", "second")["text"]
        assert {p["name"] for p in new("projects")} == {"Owls", "Night larks"}

        loaded = probe("registered")
        assert "`team_review`" in probe("skill", "experts-paper-review")
        broken = probe("skill", "experts-broken")
        assert "unavailable" in broken and str(dsh_home) not in broken
        probe("unload")
        left = probe("registered")
        ours = {kind: set(names) - set(left[kind]) for kind, names in loaded.items()}
        assistants = {tool["name"] for tool in studio.get("tools", role="assistant")}
        assert (ours["tools"], ours["commands"]) == (assistants, set(SLASH_COMMANDS))
        assert ours["skills"] >= SKILLS | {"experts-paper-review", "experts-broken"}
        assert not any(name.startswith("experts-") for name in left["skills"])
        assert not any("cordis" in name for name in loaded["tools"])

        assert "error[INVALID_SETTINGS]" in probe("load", {"colour": "red"})
        assert probe("load", {"unattended": True}) == "loaded"
        assert "(unattended)" in turn(review)[0] and probe("approvals") == ["team_review"]
        assert "Owls" in probe("command", "/status")["text"]

        studio.scholar("dsh", "uninstall", "--profile", "sdk", env=own)
        assert "scholar dsh install" in probe("command", "/status")["text"]
    assert files_of(dsh_home / "profiles") == untouched
    assert new("tokens") == [] and running_roles(studio.home) == stack
