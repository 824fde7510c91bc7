"""Checks of a folder, on a real stack with the real make, just, npm and sandbox."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from activities.settings.programs import ProgramSettings
from tests.lab import eventually
from tests.programs import failure_of, require
from tests.repositories import contents

HERE = Path(__file__).parents[3]
TEST = """\
import os, sys, lib
os.makedirs(".pytest_cache", exist_ok=True)
open(".pytest_cache/v", "w").close()
open("report.xml", "w").close()
print("all passed")
sys.exit(lib.VALUE - 1)
"""
NODE_TEST = "console.log('all passed'); process.exit(require('../core/dist/lib.js').VALUE - 1)"
PYTHON = {"lib.py": "VALUE = 1\n", "run_tests.py": TEST}


def package(name, scripts, **fields):
    return json.dumps({"name": name, "version": "1.0.0", "scripts": scripts, **fields})


REPOSITORIES = {
    "make": PYTHON | {"Makefile": "test:\n\tpython run_tests.py\n\nfix:\n\trm lib.py\n"},
    "just": PYTHON | {"justfile": "test:\n    python run_tests.py\n\nserve:\n    sleep 999\n"},
    "npm": {
        "package.json": package("root", {"dev": "sleep 999"}, workspaces=["packages/*"]),
        "packages/core/package.json": package("core", {"build": "mkdir dist && cp lib.js dist"}),
        "packages/core/lib.js": "exports.VALUE = 1\n",
        "packages/app/package.json": package(
            "app", {"test": "node test.js"}, dependencies={"core": "*"}
        ),
        "packages/app/test.js": NODE_TEST,
    },
}
PLANS = {
    "make": ["make:test"],
    "just": ["just:test"],
    "npm": ["npm:build@packages/core", "npm:test@packages/app"],
}


class Folder:
    def __init__(self, lab, path, files=(), programs=()):
        self.lab, self.path = lab, path
        self.search_path = os.pathsep.join([*map(str, programs), lab.path])
        self.write(dict(files))

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def ask(self, route, **fields):
        body = {"folder": str(self.path), "search_path": self.search_path, **fields}
        return self.lab.request("POST", f"checks/{route}", json=body).json()

    def verdict(self, **fields):
        return self.ask("gate", **fields)["verdict"]


@pytest.fixture(scope="module")
def just(tmp_path_factory):
    """Its folder. Debian 12 has no package of it, so it may have to come from conda-forge."""
    if (found := shutil.which("just")) and not failure_of(found, "--version"):
        return Path(found).parent
    prefix, fetch = tmp_path_factory.mktemp("just"), "activities.core.programs.fetch"
    command = [sys.executable, "-m", fetch, ProgramSettings().channel, "just", prefix]
    subprocess.run(command, check=True)
    return prefix / "bin"


@pytest.mark.parametrize("kind", REPOSITORIES)
def test_the_verdict_follows_the_source_and_the_exit_status(lab, tmp_path, just, kind):
    if kind == "npm":
        require("npm", "npm", "--version")
    folder = Folder(lab, tmp_path, REPOSITORIES[kind], [just])
    [source] = tmp_path.rglob("lib.*")
    good, before = source.read_text(), contents(tmp_path)

    assert len(folder.ask("list")["tasks"]) == len(PLANS[kind]) + 1
    plan = folder.ask("plan")
    assert [task["id"] for task in plan["tasks"]] == PLANS[kind]
    assert folder.verdict() == "pending"
    assert (ran := folder.ask("run", wait=100))["status"] == "passed", ran
    assert folder.verdict(plan=plan["digest"]) == "passed" and contents(tmp_path) == before

    folder.write({"__pycache__/lib.pyc": "", ".pytest_cache/v": "", "node_modules/.cache/a": ""})
    assert folder.verdict() == "passed"
    source.write_text(good.replace("1", "2"))
    stale = folder.ask("gate")
    assert stale["verdict"] == "stale" and source.name in stale["reasons"][0]

    last = folder.ask("run", wait=100)["tasks"][-1]
    assert (last["status"], "all passed" in last["log_tail"]) == ("failed", True)
    assert folder.verdict() == "failed"
    source.write_text(good)
    assert folder.verdict() == "stale", "only a task's latest attempt counts"


def test_this_repository_has_its_checks_found(lab):
    plan = Folder(lab, HERE).ask("plan")

    assert [task["id"] for task in plan["tasks"]] == ["make:lint", "make:test-rules"]
    assert plan["digest"] and not plan["problems"]


def test_a_run_and_its_verdict_outlive_the_stack_and_temporals_store(own_lab, tmp_path):
    makefile = "lint:\n\ttrue\n\ntest:\n\t@echo begun $$$$ `date +%N`; sleep 4\n"
    folder = Folder(own_lab, tmp_path / "repository", {"Makefile": makefile})
    folder.ask("run")
    begun = eventually(lambda: folder.ask("collect")["tasks"][-1]["log_tail"])
    assert folder.verdict() == "pending"

    own_lab.kill()
    shutil.rmtree(own_lab.home.temporal)
    ended = folder.ask("collect", wait=100)

    assert ended["status"] == "passed" and ended["tasks"][-1]["log_tail"] == begun
    assert [task["attempt"] for task in ended["tasks"]] == [1, 1]
    receipt = Path(own_lab.home.blobs)
    [blob] = receipt.rglob(f"*{ended['tasks'][0]['receipt']['sha256'][8:]}")
    assert own_lab.json("check", "gate", folder.path)["verdict"] == "passed"
    blob.chmod(0o600)
    blob.write_bytes(blob.read_bytes().replace(b'"run":1', b'"run":2'))
    assert "RECEIPT_INVALID" in own_lab.scholar("check", "gate", folder.path, status=1).stdout


def test_a_task_is_cancelled_and_one_that_rewrites_the_source_proves_nothing(lab, tmp_path):
    makefile = "lint:\n\techo more >> a.txt\n\ntest:\n\techo begun; sleep 999\n"
    folder = Folder(lab, tmp_path, {"Makefile": makefile, "a.txt": ""})
    folder.ask("run", tasks=["make:test"])
    eventually(lambda: "begun" in folder.ask("collect")["tasks"][0]["log_tail"])

    assert folder.ask("cancel", wait=100)["status"] == "cancelled"
    assert folder.verdict() == "pending"
    assert folder.ask("run", tasks=["make:lint"], wait=100)["status"] == "failed"
    assert folder.ask("gate")["reasons"][0].startswith("SOURCE_REWRITTEN: make:lint")
    assert (tmp_path / "a.txt").read_text() == ""
    assert folder.ask("run", tasks=["make:test; id"])["error"]["code"] == "NOT_FOUND"


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("INVALID_MANIFEST", lambda path: (path / "package.json").write_text("{")),
        ("TASK_CYCLE", lambda path: (path / "justfile").write_text("a: b\n  x\nb: a\n  x\n")),
        ("LINK_ESCAPES", lambda path: (path / "up").symlink_to(path.parent)),
        ("LIMIT_EXCEEDED", lambda path: os.truncate(path / "lib.py", 3 * 2**30)),
    ],
)
def test_a_broken_repository_has_a_named_reason_and_does_not_pass(lab, tmp_path, code, spoil):
    folder = Folder(lab, tmp_path, REPOSITORIES["make"])
    spoil(tmp_path)

    gate = folder.ask("gate")
    assert gate["verdict"] in ("failed", "stale") and gate["reasons"][0].startswith(code)
    assert folder.ask("run")["error"]["code"] == code


def test_the_commands_and_the_tools_give_the_same_verdict(lab, tmp_path):
    folder = Folder(lab, tmp_path, REPOSITORIES["make"])
    id = lab.post("projects", name="Checked")["id"]
    bound = ("token", "create", "--role", "director", "--project", id)
    token = lab.json(*bound, "--root", tmp_path)["token"]

    def use(name, token=token, **arguments):
        return lab.request("POST", f"tools/{name}", token, json=arguments).json()

    assert "unknown" in lab.scholar("check", "doctor", cwd=tmp_path).stdout
    assert "Run 1: passed." in lab.scholar("check", "run", cwd=tmp_path).stdout
    assert "all passed" in lab.scholar("check", "logs", "make:test", cwd=tmp_path).stdout
    assert use("check_gate")["verdict"] == "passed"
    assert use("capability_search", query="run the tests")["found"][0]["name"] == "make:test"
    folder.write({"lib.py": "VALUE = 2\n"})
    assert use("check_run")["status"] == "failed"
    assert "Verdict: failed" in lab.scholar("check", "gate", tmp_path, status=1).stdout
    assert use("check_list", lab.json(*bound)["token"])["error"]["code"] == "FORBIDDEN"
