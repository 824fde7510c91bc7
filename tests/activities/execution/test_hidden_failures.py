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
        (CRASHES, f"export PYTHONPATH=.; {TEE}", "its log ends in a crash (MemoryError)"),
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
