import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from activities.execution.commands import (
    AttemptState,
    ExecutionEnvironment,
    SandboxCommand,
    SandboxCommands,
    granted_places,
)
from domain.core.errors import Code
from tests.activities.files.bench import refused, until, write

FINISH = """
import pickle, sys
from activities.execution.runner import Runner
from activities.execution.commands import SandboxCommands
home, blobs, settings, programs, command = pickle.load(sys.stdin.buffer)
SandboxCommands(Runner(home, blobs, settings, programs), blobs, settings).finish(command)
"""
HOLD = "echo start >> shared/starts; echo ready; until test -e shared/go; do sleep 0.02; done"


@pytest.fixture
def commands(bench):
    made = SandboxCommands(bench.runner, bench.blobs, bench.settings)
    yield made
    for folder in bench.home.jobs.glob("command*"):
        made.cancel(folder)


def chore_of(bench, script, *words, name="command", timeout=60, **study):
    plan, site = bench.capture(mounts=["shared"], **study)
    environment = ExecutionEnvironment.of(plan.experiments[0], site)
    argv = ("sh", "-c", script, "sh", *words)
    return SandboxCommand(bench.home.jobs / name, argv, plan.code, environment, timeout)


def processes_of(command):
    found = []
    for process in psutil.process_iter(["cmdline", "status"]):
        if str(command.folder) in " ".join(process.info["cmdline"] or ()):
            found.append(process)
    return found


def test_a_chore_has_the_experiments_surroundings_but_no_secret_and_always_the_sandbox(
    bench, commands, monkeypatch
):
    monkeypatch.setenv("TOKEN", "hunter2-hunter2")
    bench.write({"data/x": "pinned\n", "sub/y": ""})
    script = 'echo "$@" $A $B $TOKEN; cat ../data/x; command -v python; touch new ../data/z; exit 3'
    study = {"runner": "process", "data": ["data"], "secrets": ["TOKEN"], "env": {"A": "s{seed}"}}
    command = chore_of(bench, script, "{seed}", "{output}", "{@home}", **study)
    command = replace(command, cwd="sub", variables={"B": "{@study}{arm}"})

    ending = commands.finish(command)

    lines = bench.blobs.read(ending.log).decode().splitlines()
    assert lines[:3] == ["{seed} {output} {@home} s0 {@study}{arm}", "pinned", "~/env/bin/python"]
    assert "Read-only" in lines[3]
    assert (ending.reason, ending.status, ending.succeeded) == ("exit", 3, False)
    assert "no network" in ending.isolation
    assert (ending.copy / "sub/new").exists()
    assert not (bench.folder / "sub/new").exists()
    assert granted_places(command.environment) == {"data", "shared"}
    commands.tidy(command.folder)
    assert not ending.copy.exists()
    assert commands.finish(command) == replace(ending, copy=None)


def test_a_folder_with_no_study_gets_its_path_and_roots(bench, commands):
    write(bench.folder, {"node_modules/.bin/lint": "#!/bin/sh\npwd; ls ~ | grep env; ls; ls */*"})
    write(bench.folder, {"node_modules/answers/key": ""})
    roots = [bench.folder / "node_modules", bench.folder / "absent"]
    plain = ExecutionEnvironment.plain(bench.folder, f"{roots[0]}/.bin:{os.defpath}", roots)
    plain = replace(plain, hidden=(roots[0] / "answers",))

    ending = commands.finish(replace(chore_of(bench, ""), argv=["lint"], environment=plain))

    assert ending.succeeded
    assert bench.blobs.read(ending.log) == b"<folder>\nnode_modules\ntrain.py\n"  # And no `key`.


def test_a_caller_that_is_killed_attaches_again_with_no_second_start(bench, commands):
    command = chore_of(bench, HOLD)
    with subprocess.Popen([sys.executable, "-c", FINISH], stdin=subprocess.PIPE) as caller:
        pickle.dump(
            (bench.home, bench.blobs, bench.settings, bench.programs, command), caller.stdin
        )
        caller.stdin.close()
        until(lambda: commands.log(command.folder) == b"ready\n")
        caller.kill()
    assert commands.look(command.folder) is AttemptState.RUNNING
    assert commands.log(command.folder, 2, 2) == b"ad"
    assert commands.ending(command) is None

    def let_go():
        (bench.folder / "shared/go").touch()
        return True

    assert commands.finish(command, let_go).succeeded
    assert (bench.folder / "shared/starts").read_text() == "start\n"


def test_it_ends_with_all_its_processes_when_unwanted_or_late(bench, commands):
    script = "trap '' TERM; setsid sh -c 'sleep 600; :' $1 & echo ready; sleep 600"
    command = chore_of(bench, script, str(bench.home.jobs / "command"))
    ending = commands.finish(command, lambda: not commands.log(command.folder))
    assert (ending.reason, ending.succeeded) == ("cancel", False)
    assert not processes_of(command)
    late = replace(command, folder=bench.home.jobs / "command-late", timeout=0.1)
    assert commands.finish(late).reason == "timeout"


def test_it_waits_for_a_slot_and_never_starts_once_cancelled(bench, commands):
    command = chore_of(bench, "echo ran")
    taken = [bench.runner.reserve(command.environment) for _ in range(bench.settings.at_once)]
    assert not commands.start(command)
    dropped = replace(command, folder=bench.home.jobs / "command-dropped")
    commands.cancel(dropped.folder)

    def free_one_at_a_time():
        if not commands.start(command):
            taken.pop().release()
        return True

    assert commands.finish(command, free_one_at_a_time).succeeded
    never = commands.finish(dropped)
    assert (never.reason, never.status, never.copy, never.log.size) == ("cancel", None, None, 0)
    taken.pop().release()


def test_a_lost_chore_starts_afresh_a_bounded_number_of_times(bench, commands):
    command = chore_of(bench, f"test ! -e mark && touch mark && {HOLD}")
    starts = bench.folder / "shared/starts"
    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(commands.finish, command) for _ in range(2)]
        for number in range(1, bench.settings.attempts + 1):
            until(lambda n=number: starts.exists() and len(starts.read_text().split()) == n)
            ours = processes_of(command)
            next(p.parent() for p in ours if p.parent() not in ours).kill()  # Its supervisor.
        assert [caller.result().reason for caller in callers] == ["lost", "lost"]
    assert len(starts.read_text().split()) == bench.settings.attempts


@pytest.mark.parametrize(
    "fault",
    [{"argv": []}, {"argv": ["a\0"]}, {"cwd": ".."}, {"variables": {"a=b": ""}}, {"timeout": 0}],
)
def test_a_malformed_chore_is_refused_before_it_starts(bench, commands, fault):
    command = replace(chore_of(bench, ":"), **fault)
    with refused(Code.INVALID_REQUEST):
        commands.finish(command)
    assert commands.look(command.folder) is AttemptState.ABSENT
