import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from activities.runners.chores import Chore, Chores, Presence, Surroundings, granted_places
from domain.errors import Code
from tests.activities.capture.bench import refused, until, write

FINISH = """
import pickle, sys
from activities.runners.attempts import Runner
from activities.runners.chores import Chores
home, blobs, settings, programs, chore = pickle.load(sys.stdin.buffer)
Chores(Runner(home, blobs, settings, programs), blobs, settings).finish(chore)
"""
HOLD = "echo start >> shared/starts; echo ready; until test -e shared/go; do sleep 0.02; done"


@pytest.fixture
def chores(bench):
    made = Chores(bench.runner, bench.blobs, bench.settings)
    yield made
    for folder in bench.home.jobs.glob("chore*"):
        made.cancel(folder)


def chore_of(bench, script, *words, name="chore", timeout=60, **study):
    plan, site = bench.capture(mounts=["shared"], **study)
    surroundings = Surroundings.of(plan.experiments[0], site)
    argv = ("sh", "-c", script, "sh", *words)
    return Chore(bench.home.jobs / name, argv, plan.code, surroundings, timeout)


def processes_of(chore):
    found = []
    for process in psutil.process_iter(["cmdline", "status"]):
        if str(chore.folder) in " ".join(process.info["cmdline"] or ()):
            found.append(process)
    return found


def test_a_chore_has_the_experiments_surroundings_but_no_secret_and_always_the_sandbox(
    bench, chores, monkeypatch
):
    monkeypatch.setenv("TOKEN", "hunter2-hunter2")
    bench.write({"data/x": "pinned\n", "sub/y": ""})
    script = 'echo "$@" $A $B $TOKEN; cat ../data/x; command -v python; touch new ../data/z; exit 3'
    study = {"runner": "process", "data": ["data"], "secrets": ["TOKEN"], "env": {"A": "s{seed}"}}
    chore = chore_of(bench, script, "{seed}", "{output}", "{@home}", **study)
    chore = replace(chore, cwd="sub", variables={"B": "{@study}{arm}"})

    ending = chores.finish(chore)

    lines = bench.blobs.read(ending.log).decode().splitlines()
    assert lines[:3] == ["{seed} {output} {@home} s0 {@study}{arm}", "pinned", "~/env/bin/python"]
    assert "Read-only" in lines[3]
    assert (ending.reason, ending.status, ending.succeeded) == ("exit", 3, False)
    assert "no network" in ending.isolation
    assert (ending.copy / "sub/new").exists()
    assert not (bench.folder / "sub/new").exists()
    assert granted_places(chore.surroundings) == {"data", "shared"}
    chores.tidy(chore.folder)
    assert not ending.copy.exists()
    assert chores.finish(chore) == replace(ending, copy=None)


def test_a_folder_with_no_study_gets_its_path_and_roots(bench, chores):
    write(bench.folder, {"node_modules/.bin/lint": "#!/bin/sh\npwd; ls ~ | grep env; ls; ls */*"})
    write(bench.folder, {"node_modules/answers/key": ""})
    roots = [bench.folder / "node_modules", bench.folder / "absent"]
    plain = Surroundings.plain(bench.folder, f"{roots[0]}/.bin:{os.defpath}", roots)
    plain = replace(plain, hidden=(roots[0] / "answers",))

    ending = chores.finish(replace(chore_of(bench, ""), argv=["lint"], surroundings=plain))

    assert ending.succeeded
    assert bench.blobs.read(ending.log) == b"<folder>\nnode_modules\ntrain.py\n"  # And no `key`.


def test_a_caller_that_is_killed_attaches_again_with_no_second_start(bench, chores):
    chore = chore_of(bench, HOLD)
    with subprocess.Popen([sys.executable, "-c", FINISH], stdin=subprocess.PIPE) as caller:
        pickle.dump((bench.home, bench.blobs, bench.settings, bench.programs, chore), caller.stdin)
        caller.stdin.close()
        until(lambda: chores.log(chore.folder) == b"ready\n")
        caller.kill()
    assert chores.look(chore.folder) is Presence.RUNNING
    assert chores.log(chore.folder, 2, 2) == b"ad"
    assert chores.ending(chore) is None

    def let_go():
        (bench.folder / "shared/go").touch()
        return True

    assert chores.finish(chore, let_go).succeeded
    assert (bench.folder / "shared/starts").read_text() == "start\n"


def test_it_ends_with_all_its_processes_when_unwanted_or_late(bench, chores):
    script = "trap '' TERM; setsid sh -c 'sleep 600; :' $1 & echo ready; sleep 600"
    chore = chore_of(bench, script, str(bench.home.jobs / "chore"))
    ending = chores.finish(chore, lambda: not chores.log(chore.folder))
    assert (ending.reason, ending.succeeded) == ("cancel", False)
    assert not processes_of(chore)
    late = replace(chore, folder=bench.home.jobs / "chore-late", timeout=0.1)
    assert chores.finish(late).reason == "timeout"


def test_it_waits_for_a_slot_and_never_starts_once_cancelled(bench, chores):
    chore = chore_of(bench, "echo ran")
    taken = [bench.runner.reserve(chore.surroundings) for _ in range(bench.settings.at_once)]
    assert not chores.start(chore)
    dropped = replace(chore, folder=bench.home.jobs / "chore-dropped")
    chores.cancel(dropped.folder)

    def free_one_at_a_time():
        if not chores.start(chore):
            taken.pop().release()
        return True

    assert chores.finish(chore, free_one_at_a_time).succeeded
    never = chores.finish(dropped)
    assert (never.reason, never.status, never.copy, never.log.size) == ("cancel", None, None, 0)
    taken.pop().release()


def test_a_lost_chore_starts_afresh_a_bounded_number_of_times(bench, chores):
    chore = chore_of(bench, f"test ! -e mark && touch mark && {HOLD}")
    starts = bench.folder / "shared/starts"
    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(chores.finish, chore) for _ in range(2)]
        for number in range(1, bench.settings.attempts + 1):
            until(lambda n=number: starts.exists() and len(starts.read_text().split()) == n)
            ours = processes_of(chore)
            next(p.parent() for p in ours if p.parent() not in ours).kill()  # Its supervisor.
        assert [caller.result().reason for caller in callers] == ["lost", "lost"]
    assert len(starts.read_text().split()) == bench.settings.attempts


@pytest.mark.parametrize(
    "fault",
    [{"argv": []}, {"argv": ["a\0"]}, {"cwd": ".."}, {"variables": {"a=b": ""}}, {"timeout": 0}],
)
def test_a_malformed_chore_is_refused_before_it_starts(bench, chores, fault):
    chore = replace(chore_of(bench, ":"), **fault)
    with refused(Code.INVALID_REQUEST):
        chores.finish(chore)
    assert chores.look(chore.folder) is Presence.ABSENT
