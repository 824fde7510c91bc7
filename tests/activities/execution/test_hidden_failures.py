"""Jobs whose command ends with status 0 whatever became of the programs that it started."""

import shutil

import pytest

from domain.core.errors import Code
from tests.activities.files.bench import RUNNERS

EARLY = "import os, sys, traceback\nprint('score:', 0.5)\n"
CRASHES, FINISHES = EARLY + "raise MemoryError", EARLY + "print('score: 0.9')\n"
TRAIN = 'python train.py --seed "$1"'
TEE = f"{TRAIN} 2>&1 | tee train.log"
OTHERS = {
    "plot.py": "import absent_library",
    "evaluate.py": "print('score: 0.7')",
    "chatter.py": "while True: print('x' * 99)",
    "wrapper.py": "import os; os.system('python train.py')",
}


def run(bench, script, wrapper, **study):
    bench.write({"run.sh": wrapper + "\n", **OTHERS})
    return bench.run(script, command=["sh", "run.sh", "{seed}"], **study)


@RUNNERS
def test_a_crash_behind_tee_fails_the_job(bench, runner):
    found = run(bench, CRASHES, TEE, runner=runner)
    assert (found.outcome, found.problem.code, found.values) == ("failed", Code.JOB_FAILED, {})
    assert "train.py crashed with MemoryError" in found.problem.message


@pytest.mark.parametrize(
    ("script", "wrapper", "words"),
    [
        (CRASHES, "python train.py 2>/dev/null || true", "crashed with MemoryError"),
        (CRASHES, "python -m train; echo done", "train.py crashed"),
        (CRASHES, "python wrapper.py", "train.py crashed"),
        ("1 / 0", f"{TRAIN}; python evaluate.py", "train.py crashed with ZeroDivisionError"),
        (EARLY + "raise SystemExit(3)", TEE, "exit status 3"),
        (EARLY + "os._exit(4)", TEE, "exit status 4"),
        (EARLY + "os.kill(os.getpid(), 9)", TEE, "was killed"),
        (CRASHES, "python -I train.py 2>&1 | cat", "its log ends in a crash (MemoryError)"),
        (EARLY + "sys.exit('diverged')", f"export PYTHONPATH=.; {TEE}", "exit status 1"),
        (EARLY + "sys.exit('diverged')", f"PYTHONPATH=src {TEE}", "exit status 1"),
        ("", "echo score: 0.5; sh -c 'kill -SEGV $$'; true", "ends in a crash (a signal)"),
    ],
)
def test_other_ways_to_hide_a_failure(bench, script, wrapper, words):
    found = run(bench, script, wrapper)
    assert found.outcome == "failed" and words in found.problem.message


def test_a_crash_voids_a_metrics_file_from_an_early_epoch(bench):
    script = (
        """import os; open(os.environ['SCHOLAR_OUTPUT'] + '/metrics.json', 'w').write('{"a": 1}')"""
    )
    metrics = [{"name": "a", "better": "higher"}]
    found = run(bench, script + "; 1 / 0", "python train.py | cat", metrics=metrics)
    assert "crashed with ZeroDivisionError" in found.problem.message


def test_a_makefile_that_ignores_the_status(bench):
    bench.write({"Makefile": "all:\n\t-python train.py\n"})
    command = ["make"] if shutil.which("make") else ["sh", "-c", "python train.py; true"]
    assert "crashed with MemoryError" in bench.run(CRASHES, command=command).problem.message


@pytest.mark.parametrize(
    ("script", "wrapper", "doubts"),
    [
        (FINISHES + "try: 1 / 0\nexcept Exception: traceback.print_exc()", TEE, ()),
        (FINISHES + "import atexit; atexit.register(lambda: 1 / 0)", TEE, ()),
        (FINISHES + "class A:\n def __del__(self): 1 / 0\na = A()", TEE, ()),
        (FINISHES + "import threading; threading.Thread(target=lambda: 1 / 0).start()", TEE, ()),
        (FINISHES + "os._exit(0)", TEE, ()),
        (FINISHES + "os.execvp('true', ['true'])", TEE, ()),
        (FINISHES, f"set -e; yes | head -1; python chatter.py | head -1; {TEE}", ()),
        (FINISHES, f"python -c 'import absent_library' || true; {TEE}", ()),
        (FINISHES, f"python chatter.py > /dev/null & {TEE}; kill $!", ()),
        (EARLY + "os.mkdir('a/b'); print('score: 0.9')", f"{TEE}; mkdir a; {TEE}", ()),
        (FINISHES + "assert 'src' in os.environ['PYTHONPATH']", f"PYTHONPATH=src {TEE}", ()),
        (FINISHES, "python -I train.py", ()),
        (FINISHES, "set -eu\npython -I train.py\necho done", ()),
        (FINISHES, "python -I train.py | tee log", ("unreported",)),
        (FINISHES, "python -I train.py\necho done", ("unreported",)),
        ("", "# As train.py does\necho score: 0.9 | cat", ()),
        (FINISHES, f"{TEE}; python plot.py || true", ("step",)),
        (FINISHES + "while True: print('x' * 99)", f"{TRAIN} | head -2", ("pipe",)),
    ],
)
def test_what_a_job_survives(bench, script, wrapper, doubts):
    found = run(bench, script, wrapper)
    assert (found.problem, found.values) == (None, {"score": 0.9})
    assert found.readings["score"].doubts == doubts


@pytest.mark.parametrize(
    ("scores", "last_line", "doubts"),
    [
        ((0.8, 0.9), "", ("processes",)),
        ((0.9, 0.9), "", ()),
        ((0.8, 0.9), "print('mean score: 0.85')", ()),
    ],
)
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_processes_that_each_print_a_score(bench, start, scores, last_line, doubts):
    script = f"""
        import multiprocessing
        context = multiprocessing.get_context("{start}")
        if __name__ == "__main__":
            for score in {scores}:
                rank = context.Process(target=print, args=("score:", score))
                rank.start(); rank.join()
            {last_line}
    """
    assert bench.run(script).readings["score"].doubts == doubts


STARTS = pytest.mark.parametrize("start", ["fork", "spawn", "forkserver"])
RAISES, IS_KILLED = "raise MemoryError", "os.kill(os.getpid(), 9)"


def with_worker(start, work, main):
    return f"""
        import multiprocessing, os, threading, time
        context = multiprocessing.get_context("{start}")
        def work(*_):
            {work}
        def join(kind):
            worker = kind(target=work)
            worker.start(); worker.join()
        if __name__ == "__main__":
            {main}
    """


@STARTS
@pytest.mark.parametrize(("end", "words"), [(RAISES, "exit status 1"), (IS_KILLED, "signal 9")])
def test_a_worker_that_scores_and_then_fails_fails_the_job(bench, start, end, words):
    found = bench.run(with_worker(start, f"print('score: 0.5'); {end}", "join(context.Process)"))
    assert found.outcome == "failed" and words in found.problem.message


def test_so_does_a_thread(bench):
    script = with_worker("fork", f"print('score: 0.5'); {RAISES}", "join(threading.Thread)")
    assert "thread that printed the score crashed" in bench.run(script).problem.message


@pytest.mark.parametrize("end", [RAISES, IS_KILLED])
def test_a_failed_worker_that_did_not_score_last_is_a_doubt(bench, end):
    found = bench.run(with_worker("fork", end, "join(context.Process); print('score: 0.9')"))
    assert found.readings["score"].doubts == ("step",)


@STARTS
def test_a_pool_may_terminate_the_workers_that_scored(bench, start):
    main = "with context.Pool(2) as pool: pool.map(work, [1])"
    found = bench.run(with_worker(start, "print('score: 0.9')", main))
    assert (found.values, found.readings["score"].doubts) == ({"score": 0.9}, ())


@pytest.mark.parametrize(
    ("work", "main"),
    [
        ("time.sleep(99)", "context.Process(target=work, daemon=True).start()"),
        ("time.sleep(99)", "p = context.Process(target=work); p.start(); p.kill(); p.join()"),
        (f"print('score: 0.5'); {RAISES}", "join(threading.Thread)"),
        (f"print('sending the score'); {RAISES}", "threading.Timer(0.1, work).start()"),
    ],
)
def test_helpers_that_are_dismissed_or_die_raise_no_alarm(bench, work, main):
    found = bench.run(with_worker("fork", work, f"{main}; print('score: 0.9')"))
    assert (found.values, found.readings["score"].doubts) == ({"score": 0.9}, ())
