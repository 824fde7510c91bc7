"""What a job writes beside its code is kept among its outputs."""

from domain.core.values import Tree
from tests.activities.files.bench import RUNNERS

PUT = """
import os
def put(name, text="x"):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    open(name, "w").write(text)
output = os.environ["SCHOLAR_OUTPUT"]
print("score: 1")
"""


def kept(bench, run):
    output = bench.attempts[-1].folder / "output"
    files = bench.blobs.read_value(run.outputs, Tree).files
    return {file.path: file.link or (output / file.path).read_text() for file in files}


@RUNNERS
def test_new_and_rewritten_files_are_kept_and_nothing_else(bench, runner):
    bench.write({"same.csv": "1", "lib.py": "", "sets/a": "a", "one.bin": "b", "README": "r"})
    script = """
import lib
put("runs/a/events"); put("same.csv", "1"); os.symlink("a", "runs/latest"); os.chmod("runs", 0)
put("metrics.json", "not ours"); put("both", "beside"); put(output + "/both", "inside")
put("conf.yaml", "hub: " + os.environ["TOKEN"])
for name in ("models/big", ".env", ".ssh/id_rsa", ".cache/x", "env/pyvenv.cfg", "env/bin/x"):
    put(name)
"""
    run = bench.run(
        PUT + script,
        runner=runner,
        data=["sets", "one.bin"],
        mounts=["models"],
        secrets=["TOKEN"],
        values={"TOKEN": "a-private-value"},
    )
    assert (run.values, run.metrics) == ({"score": 1}, None)
    assert kept(bench, run) == {
        "beside-code/both": "beside",
        "both": "inside",
        "conf.yaml": "hub: <secret TOKEN>",
        "metrics.json": "not ours",
        "runs/a/events": "x",
        "runs/latest": "a",
        "same.csv": "1",
    }
    assert (bench.folder / "models/big").exists()
    bench.runner.tidy(bench.attempts[0].folder)
    assert bench.runner.collect(bench.attempts[0]) == run


def test_a_failed_job_keeps_its_files_and_none_goes_through_a_link(bench):
    (elsewhere := bench.root / "elsewhere").mkdir()
    script = f"os.symlink({str(elsewhere)!r}, output + '/runs'); put('runs/log'); exit(1)"
    run = bench.run(PUT + script, runner="process")
    assert run.outcome == "failed" and kept(bench, run)["beside-code/runs/log"] == "x"
    assert not list(elsewhere.iterdir())


def test_an_unpacked_data_set_costs_neither_the_job_nor_its_results(bench):
    bench.settings = bench.settings.but(max_output_files=5)
    run = bench.run(PUT + "[put(f'images/{n}') for n in range(5)]; put('runs/log')")
    assert (run.outcome, kept(bench, run)) == ("succeeded", {"runs/log": "x"})
    assert bench.runner.collect(bench.attempts[0]) == run
