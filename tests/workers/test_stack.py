"""Real stacks, driven through the command. A start takes seconds, so each test tells a story."""

import asyncio
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest

from activities.core.programs.locate import find_program
from activities.portable.home import Home
from workers.engine import connect
from workers.settings import Settings
from workers.stack.client import outdated_reason, running_stack
from workers.stack.launch import stop_stack
from workers.stack.ports import LOOPBACK, listen, request_json, usual_ports
from workers.stack.processes import ROLES, running_roles, wait_until
from workers.stack.state import (
    StackState,
    profile_hash,
    read_state,
    setting_variables,
    state_file,
    this_code,
    this_installation,
)

ENSURE = """
import sys
from activities.portable.home import Home
from workers.stack.client import ensure_stack
print(ensure_stack(Home.locate()), *{"pydantic", "psutil", "httpx"} & set(sys.modules))
"""


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "家 50%?#")
    yield home
    stop_stack(home)
    assert processes_of(home) == []


def environment(home, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SCHOLAR_")}
    return {**inherited, "SCHOLAR_HOME": str(home.root), **variables}


def python(home, *arguments, cwd=None, within=(), **variables):
    return subprocess.run(
        [*within, sys.executable, "-P", *arguments],
        env=environment(home, **variables),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=100,
    )


def scholar(home, *arguments, **options):
    return python(home, "-m", "scholar", *arguments, **options)


def ensure(home, **options):
    ran = python(home, "-c", ENSURE, **options)
    assert ran.returncode == 0, ran.stderr
    assert set(running_roles(home)) == set(ROLES)
    return ran.stdout.split()[0]


def processes_of(home):
    """Found without the stack's own bookkeeping."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            named = process.environ().get("SCHOLAR_HOME") == str(home.root)
            if named or process.cwd().startswith(str(home.root)):
                found.append(process.pid)
    return sorted(found)


def kill(home, *roles):
    pids = running_roles(home)
    for role in roles:
        os.kill(pids[role], signal.SIGKILL)
    assert wait_until(
        lambda: all(running_roles(home).get(role) != pids[role] for role in roles), 30
    )
    return pids


def write_profile(home, text):
    (home.profiles / "local").mkdir(parents=True, exist_ok=True)
    (home.profiles / "local" / "profile.toml").write_text(text)


def namespace(home):
    async def describe():
        client = await connect(home, Settings())
        request = DescribeNamespaceRequest(namespace="default")
        return await client.workflow_service.describe_namespace(request)

    return asyncio.run(describe())


def test_doctor_and_down_start_create_and_download_nothing(home, tmp_path):
    cache = tmp_path / "cache"
    ran = scholar(home, "doctor", "--json", XDG_CACHE_HOME=str(cache), PATH="")
    report = json.loads(ran.stdout)
    statuses = {check["name"]: check["status"] for check in report["checks"]}
    assert (ran.returncode, report["processes"], report["namespace"]) == (0, [], "default")
    assert report["urls"] == {"console": None, "temporal": None, "temporal_ui": None}
    assert {name for name in statuses if statuses[name] != "ok"} == {
        "temporal",
        "sandbox",
        "latexmk",
    }
    assert scholar(home, "down").stdout == "The stack is not running.\n"
    assert not home.root.exists()
    assert not cache.exists()


def test_doctor_fails_on_what_is_broken(home):
    false = shutil.which("false")
    write_profile(home, f"[programs]\ntemporal = '{false}'\nbwrap = '{false}'")
    (home.profiles / "local" / ".env").write_text("no value")
    ran = scholar(home, "doctor", "--json", SCHOLAR_JOBS__MIN_FREE_SPACE="9PB")
    checks = {check["name"]: check for check in json.loads(ran.stdout)["checks"]}
    failed = {name for name in checks if checks[name]["status"] == "failed"}
    assert (ran.returncode, failed) == (1, {"settings", "disk", "temporal"})
    assert 'runner = "process"' in checks["sandbox"]["detail"]


def test_racing_commands_start_one_stack_of_its_own(home, tmp_path):
    study = tmp_path / "study"
    (study / "workers").mkdir(parents=True)
    for module in ("domain.py", "scholar.py", "workers/__init__.py"):
        (study / module).write_text("raise SystemExit('imported from the study')")
    taken = usual_ports(home.root)[:2]
    with listen(LOOPBACK, taken[0]), listen(LOOPBACK, taken[1]), ThreadPoolExecutor() as pool:
        (url,) = set(pool.map(lambda _: ensure(home, cwd=study), range(3)))
    pids = running_roles(home)
    assert processes_of(home) == sorted(pids.values())
    assert all(os.getsid(pid) == pid for pid in pids.values())
    assert not any(psutil.Process(pid).cwd() == str(study) for pid in pids.values())
    assert namespace(home).config.workflow_execution_retention_ttl.seconds > 365 * 86400

    # A running stack is found with no heavy library, and whatever the proxy.
    assert (
        python(home, "-c", ENSURE, http_proxy=f"http://{LOOPBACK}:{taken[0]}").stdout == f"{url}\n"
    )
    report = json.loads(scholar(home, "doctor", "--json").stdout)
    assert {process["role"]: process["pid"] for process in report["processes"]} == pids
    assert report["urls"]["console"] == url != f"http://{LOOPBACK}:{taken[0]}"
    assert request_json(report["urls"]["temporal_ui"].removeprefix("http://"), "/api/v1/settings")

    # A copy of the home has neither its API nor its processes.
    copy = Home(tmp_path / "copy")
    shutil.copytree(home.run, copy.run)
    assert (running_stack(copy), stop_stack(copy)) == (None, {})

    # Nor can another server pass for it, even by asking the real one.
    class Relay(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(str(self.headers).lower())
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps(request_json(url.removeprefix("http://"), self.path)).encode()
            )

    seen = []
    with HTTPServer((LOOPBACK, 0), Relay) as relay:
        threading.Thread(target=relay.handle_request, daemon=True).start()
        edit_state(home, api=f"{LOOPBACK}:{relay.server_port}")
        assert running_stack(home) is None
    assert "authorization" not in seen[0]

    stopped = json.loads(scholar(home, "down", "--json").stdout)["stopped"]
    assert {process["role"] for process in stopped} == set(ROLES)
    assert processes_of(home) == []


def edit_state(home, **changes):
    state_file(home).write_text(json.dumps(json.loads(state_file(home).read_text()) | changes))


def test_the_stack_comes_back_from_kill_9(home):
    url = ensure(home)
    first, store = read_state(home), namespace(home).namespace_info.id

    # The supervisor restarts its children by itself, where they were.
    before = kill(home, "temporal", "worker", "api")
    assert wait_until(lambda: running_stack(home) == url and len(running_roles(home)) == 4, 60)
    assert running_roles(home)["supervisor"] == before["supervisor"]
    assert read_state(home).temporal == first.temporal
    assert namespace(home).namespace_info.id == store

    kill(home, "temporal")
    shutil.rmtree(home.temporal)
    assert ensure(home) == url
    assert namespace(home).namespace_info.id != store

    # With the supervisor gone, its orphans are replaced. A stranger with a listed pid is spared.
    before = kill(home, "supervisor", "api")
    with subprocess.Popen(["sleep", "300"], start_new_session=True) as stranger:
        try:
            edit_state(home, pids=dict.fromkeys(ROLES, stranger.pid))
            assert ensure(home) == url
            assert stranger.poll() is None
        finally:
            stranger.kill()
    assert not set(before.values()) & set(processes_of(home))

    # No command could find a stack whose home is gone, so it ends.
    shutil.rmtree(home.root, ignore_errors=True)
    assert wait_until(lambda: not processes_of(home), 60)


def test_a_stack_that_is_out_of_date_is_replaced(home):
    ensure(home)
    pids = running_roles(home)

    write_profile(home, "[stack]\nmax_restart = 0")
    refused = scholar(home, "up", "--detach")
    assert (refused.returncode, running_roles(home)) == (2, pids)
    assert "`stack.max_restarts`" in refused.stderr

    write_profile(home, "[stack]\nmax_restarts = 0")
    command = [sys.executable, "-m", "scholar", "up"]
    with subprocess.Popen(command, env=environment(home), stderr=subprocess.PIPE, text=True) as up:
        try:
            assert "Ctrl-C" in up.stderr.readline()
            assert not set(pids.values()) & set(processes_of(home))
            # The new setting is in force: the first death ends the stack.
            kill(home, "worker")
            assert "error[STACK_UNAVAILABLE]" in up.communicate(timeout=60)[1]
        finally:
            up.kill()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"installation": "/elsewhere"}, "installation in /elsewhere"),
        ({"code": "older"}, "another version"),
        ({"profile": "lab"}, "profile `lab`"),
        ({"profile_hash": "older"}, "edited"),
        ({"variables": {"SCHOLAR_JOBS__AT_ONCE": "1"}}, "other SCHOLAR_* variables"),
    ],
)
def test_what_makes_a_stack_out_of_date(home, monkeypatch, change, reason):
    monkeypatch.setenv("SCHOLAR_JOBS__AT_ONCE", "2")
    current = StackState(
        installation=this_installation(),
        code=this_code(),
        profile="local",
        profile_hash=profile_hash(home, "local"),
        variables={**setting_variables(), "SCHOLAR_NOT__OURS": "1"},
        **dict.fromkeys(["started", "ready", "pids", "api", "temporal", "temporal_ui"]),
    )
    assert outdated_reason(home, current, "local") is None
    assert reason in outdated_reason(home, replace(current, **change), "local")


def test_a_child_that_cannot_start_says_why(home, tmp_path):
    program = tmp_path / "temporal"
    program.write_text("#!/bin/sh\necho 'Error: unknown command server'; exit 1")
    program.chmod(0o755)
    ran = scholar(home, "up", "--detach", SCHOLAR_PROGRAMS__TEMPORAL=str(program))
    assert ran.returncode == 1
    assert ran.stderr.startswith("error[STACK_UNAVAILABLE]: the stack's temporal process ended")
    assert "unknown command server" in ran.stderr


def test_a_full_disk_is_named(home):
    home.root.mkdir()
    bwrap = find_program("bwrap", Settings().programs)
    small_disk = [bwrap, "--dev-bind", "/", "/", "--size", str(64 * 1024), "--tmpfs", home.root]
    ran = scholar(home, "up", "--detach", within=small_disk)
    assert ran.returncode == 1
    assert ran.stderr.startswith("error[DISK_FULL]")


def test_a_childs_coded_error_reaches_the_command(home):
    home.root.mkdir()
    with closing(sqlite3.connect(home.record)) as record:
        record.executescript("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    ran = scholar(home, "up", "--detach")
    assert ran.returncode == 2
    assert ran.stderr.startswith("error[RECORD_TOO_NEW]")
