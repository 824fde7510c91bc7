import hashlib
import re
import subprocess
import sys

import pytest
from pydantic import ByteSize

from activities.execution.scores.metrics import read_scores
from domain.core.errors import Code
from domain.core.values import Tree
from tests.activities.files.bench import RUNNERS, refused

FROM_FILE = [{"name": "score", "better": "higher"}]
IN_OUTPUT = "import os; os.chdir(os.environ['SCHOLAR_OUTPUT'])\n"


@RUNNERS
def test_a_job_is_told_its_seed_arm_and_folders_and_nothing_of_ours(bench, runner, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "inherited")
    arguments = ["{seed}", "{arm}", "out={output}", "{checkpoint}", "{size}", "${seed}", "a b;*"]
    argv, env = bench.report(
        "import os, sys; found = sys.argv[1:], dict(os.environ)",
        command=["python", "train.py", *arguments],
        matrix={"size": [32]},
        env={"RUN": "{size}-{seed}"},
        runner=runner,
    )
    output, checkpoint = env["SCHOLAR_OUTPUT"], env["SCHOLAR_CHECKPOINT"]
    assert argv == ["7", "baseline", f"out={output}", checkpoint, "32", "${seed}", "a b;*"]
    assert (env["SCHOLAR_SEED"], env["SCHOLAR_ARM"], env["RUN"]) == ("7", "baseline", "32-7")
    stated = r"SCHOLAR_.*|PYTHON.*|PATH|HOME|USER|LOGNAME|LANG|VIRTUAL_ENV|CUDA_.*|RUN|PWD"
    assert [name for name in env if not re.fullmatch(stated, name)] == []


def test_a_run_is_the_same_each_time_and_its_values_follow_from_its_blobs(bench):
    script = IN_OUTPUT + """open("metrics.json", "w").write('{"score": 0.5, "steps": 9}')"""
    run = bench.run(script, metrics=FROM_FILE)
    attempt = bench.attempts[0]
    assert (run.outcome, run.exit_status, run.values) == (
        "succeeded",
        0,
        {"score": 0.5, "steps": 9},
    )
    assert run.started_at < run.ended_at and run.hardware.cpus > 0
    stored = bench.blobs.read(run.metrics), bench.blobs.read(run.log)
    assert read_scores(attempt.design.metrics, *stored).values == run.values
    bench.runner.tidy(attempt.folder)
    assert bench.runner.collect(attempt) == run


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        ("pass", Code.METRIC_MISSING, "no value for `score`"),
        (
            """open('metrics.json', 'w').write('{"score": NaN}')""",
            Code.METRIC_INVALID,
            "`score` is NaN",
        ),
        ("open('metrics.json', 'w').truncate(101)", Code.METRIC_INVALID, "jobs.max_metrics_size"),
        ("os.mkfifo('metrics.json')", Code.METRIC_INVALID, "plain file"),
        ("os.symlink('/etc/passwd', 'metrics.json')", Code.METRIC_INVALID, "plain file"),
        ("[open(str(n), 'w') for n in range(9)]", Code.JOB_FAILED, "jobs.max_output_files"),
        ("print('private words'); exit(3)", Code.JOB_FAILED, "exit status 3."),
        (
            "os.kill(os.getpid(), 9)",
            Code.JOB_FAILED,
            "(SIGKILL). The system does that when it runs",
        ),
        ("bytearray(2**60)", Code.JOB_FAILED, "ran out of memory"),
        ("open('results/a.csv', 'w')", Code.JOB_FAILED, "empty folders"),
    ],
)
def test_a_failure_names_the_job_and_the_cause(bench, script, code, words):
    bench.settings = bench.settings.but(max_output_files=5, max_metrics_size=ByteSize(100))
    run = bench.run(IN_OUTPUT + script, metrics=FROM_FILE)
    assert (run.outcome, run.problem.code, run.values) == ("failed", code, {})
    assert (
        run.problem.message.startswith("arm `baseline`, seed 7: ") and words in run.problem.message
    )
    assert "private" not in run.problem.message and str(bench.root) not in run.problem.message


def test_outputs_are_hashed_where_they_lie_and_no_link_is_followed(bench):
    script = """
os.makedirs("deep/er"); open("deep/er/model.pt", "w").write("weights"); os.mkfifo("pipe")
open(b"caf\\xe9", "w").close(); os.symlink("/usr/share", "link")
os.chmod("deep/er/model.pt", 0); os.chmod("deep", 0); print("score: 1")
"""
    run = bench.run(IN_OUTPUT + script)
    files = {file.path: file for file in bench.blobs.read_value(run.outputs, Tree).files}
    assert list(files) == [r"caf\xe9", "deep/er/model.pt", "link"]
    assert files["deep/er/model.pt"].sha256 == hashlib.sha256(b"weights").hexdigest()
    assert files["link"].link == "…/share"
    assert not bench.blobs.has(files["deep/er/model.pt"].blob)
    assert (bench.attempts[0].folder / "output/deep/er/model.pt").read_text() == "weights"
    assert (bench.attempts[0].folder / "output/deep").stat().st_mode & 0o700 == 0o700


@RUNNERS
def test_a_job_works_in_a_copy_which_tidy_removes(bench, runner):
    bench.write({"conf.txt": "1", "data/a": "kept"})
    script = """
        import os, sys
        print("score:", open(sys.argv[1]).read())
        open("conf.txt", "w").write("scribbled")
        os.makedirs("a/b"); os.chmod("a", 0); os.chmod(".", 0o500)
    """
    command = ["python", "train.py", f"{bench.folder}/conf.txt"]
    attempt = bench.attempt(script, command=command, data=["data"], runner=runner)
    bench.write({"conf.txt": "2"})
    assert bench.finish(bench.start(attempt)).values == {"score": 1}
    bench.runner.tidy(attempt.folder)
    assert not attempt.work.exists()
    assert [(bench.folder / name).read_text() for name in ("conf.txt", "data/a")] == ["2", "kept"]


def test_no_job_starts_on_a_disk_that_is_nearly_full(bench):
    bench.settings = bench.settings.but(at_once=1, min_free_space=2**62)
    with refused(Code.DISK_FULL):
        bench.run()
    assert bench.runner.reserve(bench.attempts[0].design)


FILLS_THE_DISK = """
import sys
from pathlib import Path
from tests.activities.files.bench import Bench
bench = Bench(Path(sys.argv[1]))
bench.settings = bench.settings.but(min_free_space=4096)
run = bench.run(sys.argv[2], runner="process")
print(run.problem.code)
"""


@pytest.mark.parametrize(
    "script",
    [
        "open('scratch', 'wb').write(bytes(10**7))",
        "import os; os.write(os.open('s', os.O_CREAT | 1), bytes(10**7))\nwhile 1: print('x' * 99)",
    ],
)
def test_a_job_that_fills_the_disk_still_gets_its_result(bench, script):
    small = bench.root / "small"
    small.mkdir()
    disk = [bench.programs.bwrap, "--dev-bind", "/", "/", "--size", str(2**20), "--tmpfs", small]
    command = [*disk, sys.executable, "-c", FILLS_THE_DISK, small, script]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "DISK_FULL\n"
