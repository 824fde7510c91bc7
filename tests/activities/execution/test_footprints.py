"""Real jobs, real edits: which of them a finished run could have noticed."""

import pytest

from activities.execution.used_data import check_used_data, stored_in
from domain.core.errors import Code
from domain.process.edits import EditJudge
from tests.activities.files.bench import RUNNERS, refused

# Names are put together, so that only observation can tell what the job used.
SCRIPT = """
import glob, os, pathlib, pickle, shutil, subprocess, sys
import helper
def name(stem, end="txt"): return stem + "." + end
open(name("conf")).read()
os.path.getsize(name("sized"))
pathlib.Path(name("flag")).exists()
os.path.exists(name("absent"))
open(name("link")).read()
try: open("local/" + name("missing"))
except OSError: pass
try: __import__("opt" + "ional")
except ImportError: pass
glob.glob("shards/*")
[entry.stat() for entry in os.scandir("scanned")]
subprocess.run([sys.executable, "-c", "import os; os.stat('chi' + 'ld.txt')"], check=True)
assert pickle.loads(pickle.dumps(os.stat)) is os.stat and os.stat in os.supports_fd
os.makedirs("runs/one")
shutil.rmtree("runs")
print("score: 1")
"""
FILES = "README.md plot.py helper.py conf.txt sized.txt flag.txt child.txt target.txt"
FILES += " pickle/a.txt shards/a.txt scanned/a.txt docs/a.txt"
NOTICED = "helper.py conf.txt sized.txt child.txt target.txt absent.txt local/missing.txt"
NOTICED += " optional.py glob.py shards/b.txt scanned/a.txt runs/old.txt"
NOTICED += " pickle/__init__.py lib/optional.py"
UNNOTICED = "README.md plot.py flag.txt shards/a.txt docs/a.txt docs/b.txt new.py paper/main.tex"


def noticed(bench, plan, run, **study):
    judge = EditJudge(stored_in(bench.blobs))
    now, _ = bench.capture(**study)
    return set(judge.noticed(plan, "main", judge.footprint(run.footprint), now))


def ran(bench, script, **study):
    bench.write({"train.py": script})
    captured = bench.capture(**study)
    run = bench.run(captured=captured)
    assert run.outcome == "succeeded", bench.log(run)
    return captured[0], run


@RUNNERS
def test_a_run_notices_what_it_read_measured_listed_or_missed_and_no_more(bench, runner):
    bench.write(dict.fromkeys(FILES.split(), "# one"))
    (bench.folder / "link.txt").symlink_to("target.txt")
    plan, run = ran(bench, SCRIPT, runner=runner)

    bench.write(dict.fromkeys([*NOTICED.split(), *UNNOTICED.split()], "# mended"))
    assert noticed(bench, plan, run, runner=runner) == set(NOTICED.split())

    for name in ("flag.txt", "shards/a.txt", "docs/a.txt", "README.md"):
        (bench.folder / name).unlink()
    more = noticed(bench, plan, run, runner=runner) - set(NOTICED.split())
    assert more == {"flag.txt", "shards/a.txt"}


def test_a_python_that_is_named_by_its_whole_path_is_observed(bench):
    _, run = ran(bench, "print('score: 1')", command=[f"{bench.venv}/bin/python", "train.py"])
    assert run.footprint


def test_what_compiled_code_opens_or_lists_is_noticed(bench):
    bench.write({"conf.txt": "1", "README.md": "1"})
    script = """
        import ctypes
        c = ctypes.CDLL(None)
        c.open(b"con" + "f.txt".encode(), 0)
        c.opendir.restype = ctypes.c_void_p
        c.closedir(ctypes.c_void_p(c.opendir(b".")))
        print("score: 1")
    """
    plan, run = ran(bench, script)
    bench.write({"conf.txt": "2", "README.md": "22", "new.md": ""})
    assert noticed(bench, plan, run) == {"conf.txt", "README.md", "new.md"}


@pytest.mark.parametrize(
    ("command", "script", "is_observed"),
    [
        (["python", "train.py"], "import os; os.system('test -s README.md')", False),
        (["python", "train.py"], "import subprocess; subprocess.run(['ls'])", False),
        (["python", "-I", "train.py"], "", False),
        (["sh", "looks.sh"], "", False),
        (["sh", "plain.sh"], "", True),
    ],
)
def test_a_job_with_a_program_that_cannot_report_has_no_footprint(
    bench, command, script, is_observed
):
    plain = 'set -e\n# Trains (once).\npython train.py "$@"\n'
    bench.write({"plain.sh": plain, "looks.sh": f"test -s README.md || true\n{plain}"})
    _, run = ran(bench, f"{script}\nprint('score: 1')", command=command)
    assert bool(run.footprint) == is_observed


@RUNNERS
def test_only_a_change_to_data_that_the_job_used_costs_it(bench, runner):
    bench.write({"data/train.csv": "1", "data/spare.csv": "1", "data/parts/a.csv": "1"})
    script = "import os; open('data/tra' + 'in.csv'); os.listdir('data/parts'); print('score: 1')"
    _, run = ran(bench, script, data=["data"], runner=runner)
    ended = bench.attempts[-1], run, bench.home, bench.blobs

    bench.write({"data/NOTES.md": "From Bo.", "data/spare.csv": "2"})
    check_used_data(*ended)

    bench.write({"data/parts/b.csv": "1"})
    with refused(Code.DATA_CHANGED, "parts/b.csv"):
        check_used_data(*ended)
    (bench.folder / "data/parts/b.csv").unlink()
    bench.write({"data/train.csv": "2"})
    with refused(Code.DATA_CHANGED, "train.csv"):
        check_used_data(*ended)


def test_unpinned_folders_inside_the_study_do_not_use_up_the_notes(bench):
    bench.write({"README.md": "1"})
    script = "import os; [os.path.exists(f'cache/{n}') for n in range(11_000)]; print('score: 1')"
    plan, run = ran(bench, script, mounts=["cache"])
    bench.write({"README.md": "22"})
    assert noticed(bench, plan, run, mounts=["cache"]) == set()
