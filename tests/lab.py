"""A home with a real stack, driven as a user drives it: by the command line and over HTTP."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
import threading
import time
import venv
import zlib
from pathlib import Path

import httpx
import psutil
import tomli_w

from activities.portable.home import Home
from tests import forks
from workers.stack.client import running_stack
from workers.stack.processes import running_roles

PROFILE = {
    "jobs": {"at_once": 4, "grace": "1s"},
    "workflows": {
        "heartbeat_timeout": "4s",
        "reconcile_every": "6s",
        "step_process_idle": "5m",
        "step_processes": 1,
        "drain_timeout": "0.5s",
    },
    "stack": {"max_restart_delay": "0.1s", "max_restarts": 100},
}

SCRIPT = """\
import json, os, random, sys, time
from pathlib import Path
seed, arm = int(os.environ["SCHOLAR_SEED"]), os.environ["SCHOLAR_ARM"]
output, checkpoint = Path(os.environ["SCHOLAR_OUTPUT"]), Path(os.environ["SCHOLAR_CHECKPOINT"])
desk = Path(os.environ["DESK"])
with open(desk / "starts", "a") as starts:
    starts.write(f"{arm} {seed}\\n")
def hold(name):
    while (desk / name).exists():
        time.sleep(0.05)
value = 0.7 + random.Random(f"{arm}{seed}").gauss(0, 0.005) + 0.1 * float(sys.argv[-1]) + %r
%s
(output / "metrics.json").write_text(json.dumps({"accuracy": value}))
"""


def eventually(condition, seconds=120):
    """Waits for something that must come true. The limit only keeps a failure from hanging."""
    deadline, pause = time.monotonic() + seconds, 0.03
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it never came true: {condition}"
        time.sleep(pause := min(1.3 * pause, 0.25))
    return result


def end_jobs(folder):
    """Jobs outlive the stack by design. Only a home's own processes work in its folders."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder):
                for member in [*process.children(recursive=True), process]:
                    member.kill()


class Study:
    """A study folder. Its jobs note each start on a mounted `desk`, where a test can hold them."""

    def __init__(self, folder, body="", experiment=None, **tables):
        self.folder, self.desk = folder, folder.with_name(f"{folder.name}-desk")
        self.folder.mkdir()
        self.desk.mkdir()
        # Studies with the same code or the same values would count as tries of one another.
        self.offset = zlib.crc32(folder.name.encode()) * 1e-16
        self.write_script(body)
        self.toml = {
            "name": f"Study in {folder.name}",
            "brief": {"problem": "Do shifted copies help?"},
            "idea": {"hypothesis": "Shifted copies raise accuracy."},
            "experiment": {
                "command": ["python", "train.py"],
                "seeds": [1, 2, 3],
                "parallel": 2,
                "mounts": [str(self.desk)],
                "env": {"DESK": str(self.desk)},
                "arms": {"baseline": ["0"], "shifted": ["1"]},
                "metrics": [{"name": "accuracy", "better": "higher"}],
            },
            "release": {"rerun": "none"},
        }
        self.edit(experiment, **tables)

    def __fspath__(self):
        return str(self.folder)

    def write_script(self, body):
        (self.folder / "train.py").write_text(SCRIPT % (self.offset, body), encoding="utf-8")

    def edit(self, experiment=None, **tables):
        self.toml["experiment"] |= experiment or {}
        self.toml |= tables
        self.write()

    def write(self):
        written = {key: value for key, value in self.toml.items() if value is not None}
        (self.folder / "study.toml").write_text(tomli_w.dumps(written), encoding="utf-8")

    @property
    def starts(self):
        path = self.desk / "starts"
        return path.read_text().splitlines() if path.exists() else []


class Lab:
    def __init__(self, root):
        self.root = root
        self.home = Home(root / "home")
        self._numbers, self._starting = itertools.count(1), threading.Lock()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SCHOLAR_", "OTEL_"))}
        # The researcher's own Python, which is not the product's.
        own = root / "venv"
        venv.create(own, symlinks=True)
        self.path = os.pathsep.join([str(own / "bin"), os.environ["PATH"]])
        self.env = inherited | {"SCHOLAR_HOME": str(self.home.root), "PATH": self.path}
        self.usual = {}
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        end_jobs(self.home.root)

    def configure(self, **tables):
        profile = self.home.profiles / "local" / "profile.toml"
        profile.parent.mkdir(parents=True, exist_ok=True)
        merged = {
            name: PROFILE.get(name, {}) | self.usual.get(name, {}) | tables.get(name, {})
            for name in PROFILE | self.usual | tables
        }
        profile.write_text(tomli_w.dumps(merged))

    def study(self, body="", experiment=None, folder=None, **tables):
        name = folder or f"study-{next(self._numbers)}"
        return Study(self.root / name, body, experiment, **tables)

    def command(self, *arguments):
        return [sys.executable, "-P", "-m", "scholar", *map(os.fspath, arguments)]

    def scholar(self, *arguments, status=0, cwd=None, env=None, text=True):
        options = {
            "env": self.env | (env or {}),
            "cwd": cwd or self.root,
            "encoding": "utf-8" if text else None,
            "timeout": 300,
        }
        if env:  # Python and its libraries read some variables only as they start.
            command = self.command(*arguments)
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, **options)
        else:
            done = forks.run("scholar", *arguments, **options)
        assert done.returncode == status, f"{arguments}:\n{done.stdout}\n{done.stderr}"
        assert status == 1 or "Traceback" not in str(done.stderr)
        return done

    def json(self, *arguments, **options):
        return json.loads(self.scholar(*arguments, "--json", **options).stdout)

    def refusal(self, *arguments, **options):
        """The error line of a command that must be refused."""
        return self.scholar(*arguments, status=2, **options).stderr

    def url(self):
        """Starts the stack if need be: the first as forks, and any later one as a user does."""
        if url := running_stack(self.home):
            return url
        with self._starting:
            if self.home.run.exists():
                self.scholar("up", "--detach")
            else:
                done = forks.run("tests.forked_stack", env=self.env, cwd="/", encoding="utf-8")
                assert done.returncode == 0, done.stderr
        return running_stack(self.home)

    def request(self, method, path, token=None, headers=None, **options):
        url = self.url()
        token = self.home.owner_token.read_text() if token is None else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        with httpx.Client(trust_env=False, verify=False, timeout=120) as client:
            return client.request(method, f"{url}/v2/{path}", headers=headers, **options)

    def get(self, path, **params):
        return self.request("GET", path, params=params).raise_for_status().json()

    def post(self, path, /, **body):
        response = self.request("POST", path, json=body)
        assert response.is_success, response.text
        return response.json()

    def submit(self, study, approve=True, **options):
        """What `scholar run --detach` does, without the cost of a process. Returns the id."""
        body = {"folder": str(study.folder), "search_path": self.path, "approve": approve}
        return self.post("studies", **body, **options)["status"]["id"]

    def settled(self, id):
        """The status once a person is needed, or the project is over, and no job runs."""

        revision = -1

        def at_rest():
            nonlocal revision
            status = self.get(f"projects/{id}", after=revision, wait=1)
            action, revision = status["next_action"], status["revision"]
            return action["state"] != "running" and not action["jobs"] and status

        return eventually(at_rest)

    def finish(self, study, **options):
        status = self.settled(self.submit(study, **options))
        assert status["state"] == "RELEASE_READY", status["next_action"]
        return status["id"]

    def decide(self, id, decision="approve", **verdict):
        [gate] = self.settled(id)["gates"]
        return self.post(f"gates/{gate['id']}/decision", decision=decision, **verdict)

    def events(self, id, type=None):
        return [e for e in self.get(f"projects/{id}/events") if type in (None, e["type"])]

    def temporal(self, *arguments):
        """Temporal's own command line, pointed at this home's server."""
        from activities.core.programs.locate import find_program
        from activities.settings.programs import ProgramSettings
        from workers.profiles import load_settings
        from workers.stack.addresses import temporal_address

        program = find_program("temporal", ProgramSettings())
        address = temporal_address(self.home, load_settings(self.home))
        command = [program, *arguments, "--address", address]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def kill(self, *roles):
        """`kill -9` of the stack's processes, or of some of them."""
        listed = running_roles(self.home).items()
        victims = [psutil.Process(pid) for role, pid in listed if not roles or role in roles]
        for victim in victims:
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
        return [victim.pid for victim in victims]
