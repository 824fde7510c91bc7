"""A study folder, a home and real environments, for the tests of capture and runners."""

import asyncio
import json
import os
import sys
import time
import venv
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

from activities.execution.attempts import Attempt
from activities.execution.folders import AttemptState
from activities.execution.runner import Runner
from activities.portable.home import Home
from activities.settings.jobs import JobSettings
from activities.settings.programs import ProgramSettings
from activities.settings.snapshots import SnapshotSettings
from activities.study.plans import capture_plan
from domain.core.errors import ScholarError
from domain.core.values import Tree
from domain.study.study_file import Study
from outbox.blobs import Blobs

RUNNERS = pytest.mark.parametrize("runner", ["sandbox", "process"])
SITE_PACKAGES = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
# A venv's Python may come from conda. The packages that came with it are then pinned and counted.
_FROM_CONDA = len(list(Path(sys.base_prefix).glob("conda-meta/*.json")))
ONE_INSTALLED = f"(venv), {_FROM_CONDA + 1} packages" if _FROM_CONDA else "(venv), 1 package"


@contextmanager
def refused(code, *words):
    with pytest.raises(ScholarError) as caught:
        yield
    assert caught.value.code == code, caught.value
    for word in words:
        assert word in caught.value.message


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def supervisor_in(folder):
    """Of the attempt in that folder: the one process that has its log open to append."""
    log = (str(folder / "log"), "a")
    for process in psutil.process_iter(["open_files"]):
        if log in {(file.path, file.mode) for file in process.info["open_files"] or ()}:
            return process
    raise AssertionError(f"nothing supervises {folder}")


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        if path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)


def make_venv(folder):
    venv.create(folder, symlinks=True)
    return folder


def install(environment, name, version, files=None):
    info = {f"{name}-{version}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n"}
    write(environment / SITE_PACKAGES, info | (files or {}))


class Bench:
    """A user whose home folder holds a virtual environment, a study and SCHOLAR_HOME."""

    def __init__(self, root):
        self.root = root
        self.user = root / "people" / "ada"
        self.folder = self.user / "my study 研究"
        self.home = Home(self.user / ".scholar")
        self.blobs = Blobs(self.home.blobs)
        self.venv = make_venv(self.user / "env")
        self.search_path = f"{self.venv}/bin:{os.defpath}"
        self.settings = JobSettings(at_once=2, grace=0.3)
        self.programs = ProgramSettings()
        self.runners = {}
        self.attempts = []
        self.write({"train.py": "print('score: 0.5')"})

    @property
    def runner(self):
        return Runner(self.home, self.blobs, self.settings, self.programs, self.runners)

    def write(self, files):
        write(self.folder, files)

    def study(self, exclude=(), experiments=None, **experiment):
        usual = {
            "command": ["python", "train.py"],
            "seeds": [7, 8],
            "arms": {"baseline": [], "other": ["--other"]},
            "metrics": [{"name": "score", "better": "higher", "pattern": r"score: (\S+)"}],
        }
        tables = experiments or {"main": experiment}
        return Study.model_validate(
            {
                "name": "A study",
                "exclude": exclude,
                "brief": {"problem": "Does it help?"},
                "idea": {"hypothesis": "It helps."},
                "experiments": {name: usual | table for name, table in tables.items()},
            }
        )

    def capture(self, apart=(), limits=None, **study):
        return capture_plan(
            self.folder,
            self.study(**study),
            search_path=self.search_path,
            pinned_apart=apart,
            home=self.home,
            blobs=self.blobs,
            settings=SnapshotSettings(**limits or {}),
            jobs=self.settings,
            runners=self.runners,
        )

    def frozen(self, **study):
        plan, _ = self.capture(**study)
        return {file.path: file for file in self.blobs.read_value(plan.code, Tree).files}

    def attempt(self, script=None, captured=None, values=None, **study):
        if script is not None:
            self.write({"train.py": script})
        plan, site = captured or self.capture(**study)
        design = plan.experiments[0]
        folder = self.home.jobs / f"attempt-{len(self.attempts)}"
        job = (design.conditions[0].label, "baseline", 7, values or {})
        self.attempts.append(
            Attempt(folder, self.home.jobs / "kept", design, plan.code, site, *job)
        )
        return self.attempts[-1]

    def start(self, attempt):
        self.runner.start(attempt, self.runner.reserve(attempt.design))
        return attempt

    def wait(self, attempt):
        return asyncio.run(self.runner.wait(attempt.folder, 60))

    def finish(self, attempt):
        assert self.wait(attempt) is AttemptState.ENDED
        return self.runner.collect(attempt)

    def run(self, script=None, **study):
        return self.finish(self.start(self.attempt(script, **study)))

    def score(self, script=None, **study):
        run = self.run(script, **study)
        assert run.outcome == "succeeded", (run.problem, self.log(run))
        return run.values["score"]

    def log(self, run):
        return self.blobs.read(run.log).decode(errors="replace")

    def preflight(self, values=None, **study):
        plan, site = self.capture(**study)
        return self.runner.preflight(plan.experiments[0], plan.code, site, values or {})

    def report(self, script, **study):
        """Runs a script that leaves what it found in `found`, and returns that."""
        ending = (
            "\nimport json, os\njson.dump(found, open(os.environ['SCHOLAR_OUTPUT'] + '/f', 'w'))"
        )
        self.score(dedent(script) + ending + "\nprint('score: 1')", **study)
        return json.loads(Path(self.attempts[-1].folder, "output/f").read_text())
