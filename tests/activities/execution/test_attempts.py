import asyncio
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from activities.execution.folders import AttemptState, attempt_state, read_started
from activities.execution.local.slots import Slot
from activities.portable.supervisor import descendants as family
from domain.core.errors import Code
from tests.activities.files.bench import RUNNERS, supervisor_in, until

CONDA_PYTHON = Path(__file__).parents[3] / ".venv/conda/bin/python"
COUNTS_STARTS = """
import os, time
kept = os.environ["SCHOLAR_CHECKPOINT"]
open(kept + "/starts", "a").write(".")
print("ready")
while not os.path.exists(kept + "/go"):
    time.sleep(0.01)
print("score:", len(open(kept + "/starts").read()))
"""
WILL_NOT_LEAVE = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        print("ready")
        time.sleep(600)
    os._exit(0)
if os.fork() == 0:
    os.execve(sys.executable, [sys.executable, "-c", "import time; time.sleep(600)", *sys.argv], {})
time.sleep(600)
"""
# Kills itself at the n-th file or process operation of `start`.
STARTER = """
import os, pickle, sys
from activities.execution.runner import Runner
from activities.execution.folders import attempt_state
bench, attempts = pickle.load(sys.stdin.buffer)
for moment, attempt in attempts:
    if os.fork() == 0:
        os.setsid()
        runner = bench.runner
        slot = runner.reserve(attempt.design)
        events = iter(range(moment, -1, -1))
        sys.addaudithook(lambda name, _: name == "os.killpg" or next(events) or os.killpg(0, 9))
        runner.start(attempt, slot)
        os.killpg(0, 9)
    os.wait()
"""


def is_ready(attempt):
    until(lambda: b"ready" in (attempt.folder / "log").read_bytes())
    return attempt


def stubborn(bench, **study):
    command = ["python", "train.py", bench.root.name]
    return bench.start(bench.attempt(WILL_NOT_LEAVE, command=command, **study))


def processes(bench):
    found = psutil.process_iter(["cmdline"])
    return [process for process in found if bench.root.name in (process.info["cmdline"] or ())]


def supervisor_of(attempt):
    mark = read_started(attempt.folder).mark
    marked = [p for p in psutil.process_iter(["environ"]) if mark in str(p.info["environ"])]
    return next(p for p in marked[0].parents() if "supervisor.watch" in " ".join(p.cmdline()))


def test_an_attempt_starts_once_however_often_it_is_asked_to(bench):
    attempt = bench.attempt(COUNTS_STARTS)
    assert attempt_state(attempt.folder) is bench.wait(attempt) is AttemptState.ABSENT
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: bench.runner.start(attempt, Slot()), range(4)))
    assert asyncio.run(bench.runner.wait(attempt.folder, 0.01)) is AttemptState.RUNNING
    (attempt.checkpoint / "go").touch()
    run = bench.finish(attempt)
    assert run.values == {"score": 1}
    assert bench.finish(bench.start(attempt)) == run


def test_whenever_the_starter_is_killed_the_job_runs_once(bench):
    bench.settings = bench.settings.but(at_once=20)
    script = 'echo . >> "$SCHOLAR_CHECKPOINT/starts"; echo score: 1'
    captured = bench.capture(command=["sh", "-c", script])
    attempts = [(moment, bench.attempt(captured=captured)) for moment in (*range(0, 60, 4), 10**6)]
    subprocess.run(
        [sys.executable, "-c", STARTER], input=pickle.dumps((bench, attempts)), check=True
    )
    assert (
        attempt_state(attempts[0][1].folder)
        is AttemptState.ABSENT
        is not attempt_state(attempts[-1][1].folder)
    )
    for _, attempt in attempts:
        assert bench.finish(bench.start(attempt)).outcome == "succeeded"
    assert (attempt.checkpoint / "starts").read_text().count(".") == len(attempts)


def test_a_job_and_its_slot_outlive_the_worker(bench):
    bench.settings = bench.settings.but(at_once=1)
    attempt = bench.attempt(COUNTS_STARTS)
    order = pickle.dumps((bench, [(10**6, attempt)]))
    subprocess.run([sys.executable, "-c", STARTER], input=order, check=True)
    assert supervisor_of(is_ready(attempt)) not in psutil.Process().children(recursive=True)
    assert bench.runner.reserve(attempt.design) is None
    (attempt.checkpoint / "go").touch()
    assert bench.finish(attempt).values == {"score": 1}
    slot = bench.runner.reserve(attempt.design)
    assert slot and bench.runner.reserve(attempt.design) is None
    slot.release()
    slot.release()
    assert bench.runner.reserve(attempt.design)


@RUNNERS
def test_a_timeout_ends_every_process_before_it_is_recorded(bench, runner):
    run = bench.finish(stubborn(bench, runner=runner, timeout=0.5))
    assert (run.outcome, run.problem.code) == ("failed", Code.JOB_TIMEOUT)
    assert processes(bench) == []


@RUNNERS
def test_so_does_a_cancel(bench, runner):
    attempt = is_ready(stubborn(bench, runner=runner))
    assert len(processes(bench)) >= 2
    bench.runner.cancel(attempt.folder)
    run = bench.finish(attempt)
    assert (run.outcome, run.problem.code) == ("cancelled", Code.JOB_CANCELLED)
    assert processes(bench) == []


@RUNNERS
def test_a_job_may_save_its_work_on_sigterm(bench, runner):
    bench.settings = bench.settings.but(grace=60)
    script = """
        import signal, time
        signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.1), print("saved"), exit()))
        print("ready")
        time.sleep(600)
    """
    attempt = is_ready(bench.start(bench.attempt(script, runner=runner)))
    bench.runner.cancel(attempt.folder)
    run = bench.finish(attempt)
    assert (run.outcome, bench.log(run)) == ("cancelled", "ready\nsaved\n")


@RUNNERS
def test_what_a_finished_job_leaves_running_is_ended(bench, runner):
    script = WILL_NOT_LEAVE.removesuffix("time.sleep(600)\n") + "print('\\nscore: 1 ')"
    assert bench.score(script, command=["python", "train.py", bench.root.name], runner=runner) == 1
    assert processes(bench) == []


@RUNNERS
def test_memory_is_limited_for_the_whole_job_and_shared_pages_count_once(bench, runner):
    script = """
        import os, sys, time
        shared = b"x" * 30_000_000
        for _ in range(3):
            if os.fork() == 0:
                own = b"y" * int(sys.argv[1])
                time.sleep(600)
        time.sleep(float(sys.argv[2]))
        print("score: 1")
    """
    limited = {"runner": runner, "memory": "90MB"}
    assert bench.score(script, command=["python", "train.py", 0, 0.4], **limited) == 1
    run = bench.run(script, command=["python", "train.py", 30_000_000, 600], **limited)
    assert run.problem.code is Code.JOB_FAILED and "passing `memory`" in run.problem.message


def test_an_attempt_that_is_cancelled_first_never_starts(bench):
    attempt = bench.attempt(COUNTS_STARTS)
    bench.runner.cancel(attempt.folder)
    assert bench.finish(bench.start(attempt)).outcome == "cancelled"
    assert not attempt.checkpoint.exists()


@RUNNERS
def test_a_lost_attempt_is_cleared_of_its_own_processes_only(bench, runner):
    bench.settings = bench.settings.but(grace=10)
    lost = is_ready(stubborn(bench, runner=runner))
    other = is_ready(bench.start(bench.attempt(COUNTS_STARTS, runner=runner)))
    supervisor_of(lost).kill()
    assert bench.wait(lost) is AttemptState.LOST
    assert attempt_state(bench.start(lost).folder) is AttemptState.LOST
    assert 0 <= bench.runner.clear_lost(lost.folder).seconds < 60
    until(lambda: processes(bench) == [])
    (other.checkpoint / "go").touch()
    assert bench.finish(other).outcome == "succeeded"


def test_a_job_killed_halfway_resumes_from_its_checkpoint(bench):
    first = is_ready(bench.start(bench.attempt(COUNTS_STARTS)))
    supervisor_of(first).kill()
    assert bench.wait(first) is AttemptState.LOST
    bench.runner.clear_lost(first.folder)
    (first.checkpoint / "go").touch()
    assert bench.score() == 2


def test_the_process_that_forks_supervisors_serves_every_job_or_is_replaced(bench):
    before = set(psutil.Process().children())
    runner, captured = bench.runner, bench.capture()
    for kill in (False, True, False):
        attempt = bench.attempt(captured=captured)
        runner.start(attempt, runner.reserve(attempt.design))
        assert bench.finish(attempt).outcome == "succeeded"
        [spare] = set(psutil.Process().children()) - before
        if kill:
            spare.kill()
            until(lambda spare=spare: spare.status() == psutil.STATUS_ZOMBIE)
    del runner
    assert not spare.is_running()


def test_a_job_that_signals_its_own_group_does_not_hit_the_supervisor(bench):
    run = bench.run("import os; os.killpg(0, 15)", runner="process")
    assert run.exit_status == -signal.SIGTERM


@RUNNERS
@pytest.mark.skipif(not CONDA_PYTHON.exists(), reason="`make .venv/conda` fetches conda's Python")
def test_a_worker_on_condas_python_runs_jobs(bench, runner, monkeypatch):
    attempt = bench.attempt(COUNTS_STARTS, runner=runner)
    monkeypatch.setattr(sys, "executable", str(CONDA_PYTHON))
    assert supervisor_in(is_ready(bench.start(attempt)).folder).exe() == str(CONDA_PYTHON.resolve())
    (attempt.checkpoint / "go").touch()
    assert bench.finish(attempt).outcome == "succeeded"


def test_ps_tells_what_proc_tells():
    ours = (os.getpid(), os.getppid(), os.getpgid(0))
    for rows in (family.from_proc(), family.from_ps()):
        assert any(row[:3] == ours and row[3] > 2**20 for row in rows)
