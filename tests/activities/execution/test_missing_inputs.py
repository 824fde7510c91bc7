"""A job that goes without something which the study folder has fails, and names it."""

import tempfile
from pathlib import Path

import pytest

from activities.portable.home import Home
from domain.core.errors import Code
from outbox.blobs import Blobs
from tests.activities.files.bench import RUNNERS

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 4812\n"
START = "import glob, json, os, shutil, sys\nfrom pathlib import Path\n"
END = "\nprint('score: 0.5')"
OVERRIDE = {".gitignore": "local*", "conf/README": "", "conf/local.json": '{"score": 0.9}'}
SHELL = {"command": ["bash", "run.sh"]}

SOUGHT = {
    "a test": ("os.path.exists('conf/local.json')", OVERRIDE, "conf/local.json"),
    "a built path": (
        "name = 'lacol'[::-1]\n(Path(__file__).parent / 'conf' / f'{name}.json').is_file()",
        OVERRIDE,
        "conf/local.json",
    ),
    "a caught error": (
        "try: open('conf/local.json')\nexcept OSError: pass",
        OVERRIDE,
        "conf/local.json",
    ),
    "a glob": ("list(Path('conf').glob('*.json'))", OVERRIDE, "conf/local.json"),
    "a listing": ("os.listdir('conf')", OVERRIDE, "conf/local.json"),
    "a glob beside the script": (
        "glob.glob('*.yaml')",
        {".gitignore": "*.yaml", "mine.yaml": ""},
        "mine.yaml",
    ),
    "a listing beside the script": (
        "[name for name in os.listdir() if name.endswith('.csv')]",
        {".gitignore": "*.csv", "rows.csv": ""},
        "rows.csv",
    ),
    "an import": (
        "try: from local_settings import *\nexcept ImportError: pass",
        {".gitignore": "local*", "local_settings.py": ""},
        "local_settings.py",
    ),
    "an ignored folder": (
        "os.path.isfile(os.path.join('mine', 'deep', 'a.json'))",
        {".gitignore": "mine/", "mine/deep/a.json": ""},
        "mine/deep/a.json",
    ),
    "a folder of ignored files": (
        "glob.glob('extra/*.json')",
        {".gitignore": "*.json", "extra/a.json": ""},
        "extra/a.json",
    ),
    "a folder that it makes": (
        "os.makedirs('inputs', exist_ok=True)\nos.path.exists('inputs/real.csv')",
        {".gitignore": "inputs/", "inputs/real.csv": ""},
        "inputs/real.csv",
    ),
    "defaults in its place": (
        "file = Path('conf/local.json')\nif not file.exists(): file.write_text('{}')",
        OVERRIDE,
        "conf/local.json",
    ),
    "a setting in .env": (
        "os.path.isfile('.env')\nos.environ.get('WIDTH', 8)",
        {".env": "WIDTH=64\nHF_TOKEN=abc"},
        ".env, which sets WIDTH and",
    ),
    "a field that .env sets": (
        "os.path.isfile('.env')\nBaseSettings = object\nclass Mine(BaseSettings): width = 8",
        {".env": "APP_WIDTH=64"},
        "APP_WIDTH",
    ),
    "a pointer": ("open('words.txt').read()", {"words.txt": POINTER}, "words.txt"),
}

OLD_OUTPUTS = {
    ".gitignore": "runs/\nout/\nwandb/\n*.log\n*.pt\n*.json\n_version.py\nlogs/*\n!.gitkeep",
    "README.md": "See out/model.pt and runs/1/events.",
    "plot.py": "import glob, os\nglob.glob('runs/*/events'), os.path.exists('out/model.pt')",
    "picture.png": POINTER,
    ".env": "HF_TOKEN=abc\nWANDB_PROJECT=mine\nPORT=80",
    **dict.fromkeys(["runs/1/events", "out/model.pt", "out/config.json", "wandb/settings"], ""),
    **dict.fromkeys(["train.log", "best.pt", "metrics.json", "_version.py", "kaggle.json"], ""),
    **dict.fromkeys(["logs/.gitkeep", "logs/0.txt", "__pycache__/a.pyc", "params.json"], ""),
}
ORDINARY = """
try: import _version
except ImportError: pass
try: import wandb
except ImportError: pass
for name in ('wandb', '.env', 'kaggle.json'): os.path.exists(name)
os.environ.get('HF_TOKEN'), os.environ.get('WANDB_PROJECT')
port = 8
if '--resume' in sys.argv: open('out/model.pt')
if not os.path.exists('runs'): os.mkdir('runs')
os.mkdir(f'runs/{len(os.listdir("runs")) + 5}')
Path('logs', f'{len(os.listdir("logs"))}.txt').write_text('')
shutil.rmtree('out', ignore_errors=True)
os.makedirs('out')
if os.path.exists('train.log'): os.remove('train.log')
os.path.exists('best.pt')
open('best.pt', 'w').close()
open('metrics.json', 'w').write('{}')
shutil.move('metrics.json', os.environ['SCHOLAR_OUTPUT'])
os.listdir('.'), glob.glob('*.py')
if os.path.exists('params.json'): os.remove('params.json')
open('params.json', 'w').close()
"""


@pytest.fixture(params=["on disk", "on tmpfs"] if Path("/dev/shm").is_dir() else ["on disk"])
def anywhere(request, bench):
    """tmpfs forgets a look for a missing file, so there the code's text has to tell."""
    if request.param == "on disk":
        yield bench
        return
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        bench.home = Home(Path(scratch))
        bench.blobs = Blobs(bench.home.blobs)
        yield bench
        bench.attempts.clear()


def lacked(run):
    assert (run.outcome, run.values) == ("failed", {})
    assert run.problem.code is Code.INPUT_MISSING, run.problem
    return run.problem.message


@pytest.mark.parametrize("case", SOUGHT)
def test_a_job_that_looks_for_what_its_copy_lacks_fails_by_name(anywhere, case):
    script, files, name = SOUGHT[case]
    anywhere.write(files)
    assert name in lacked(anywhere.run(START + script + END, runner="process"))


@pytest.mark.parametrize(
    "line",
    [
        "[ -f local.sh ] && source local.sh",
        'NAME=local\nif test -e "$(dirname "$0")/$NAME.sh"; then :; fi',
        "for file in conf/*.json; do :; done",
    ],
)
def test_a_shell_script_is_held_to_the_same(anywhere, line):
    anywhere.write({**OVERRIDE, "local.sh": "", "run.sh": f"{line}\npython train.py"})
    assert "local." in lacked(anywhere.run(runner="process", **SHELL))


@pytest.mark.parametrize("line", ["-include local.mk", "include $(wildcard local.mk)"])
def test_a_makefile_is_held_to_the_same(anywhere, line):
    rule = "\nall:\n\tpython train.py\n"
    anywhere.write({".gitignore": "local*", "local.mk": "", "Makefile": (line + rule).encode()})
    assert "local.mk" in lacked(anywhere.run(runner="process", command=["make"]))


def test_outputs_of_earlier_runs_and_credentials_stop_no_job(anywhere):
    anywhere.write(OLD_OUTPUTS)
    assert anywhere.score(START + ORDINARY + END, runner="process") == 0.5


@RUNNERS
def test_each_way_out_that_the_message_gives_works(bench, runner):
    script = "p = Path('conf/local.json')\n"
    script += "print('score:', json.load(p.open())['score'] if p.exists() else 0.5)"
    bench.write({**OVERRIDE, "train.py": START + script})
    message = lacked(bench.run(runner=runner))
    assert '`exclude = ["!/conf/local.json"]`' in message and "`data`" in message
    assert '`exclude = ["/conf/local.json"]`' in message
    assert "conf/local.json" not in bench.frozen()
    assert bench.score(runner=runner, exclude=["!/conf/local.json"]) == 0.9
    assert bench.score(runner=runner, data=["conf/local.json"]) == 0.9
    assert bench.score(runner=runner, exclude=["/conf/local.json"]) == 0.5


def test_a_setting_of_dot_env_that_the_job_is_given_is_not_lacking(bench):
    script, files, _ = SOUGHT["a setting in .env"]
    bench.write(files)
    assert bench.score(START + script + END, env={"WIDTH": "64"}) == 0.5


def test_an_empty_folder_that_a_job_tests_for_is_named(bench):
    (bench.folder / "fast").mkdir()
    assert "the folder fast/" in lacked(bench.run(START + "os.path.isdir('fast')" + END))
    assert bench.score(START + "os.makedirs('fast', exist_ok=True)" + END) == 0.5


def test_a_job_that_crashes_for_want_of_an_ignored_file_names_it(anywhere):
    anywhere.write(OVERRIDE)
    problem = anywhere.run("open('conf/local.json')", runner="process").problem
    assert problem.code is Code.JOB_FAILED
    assert "It looked for conf/local.json, which git ignores" in problem.message


@pytest.mark.parametrize(
    ("path", "script"),
    [
        ("fast", "try: from fast import kernel\nexcept ImportError: pass"),
        ("vendor/fast", "sys.path.insert(0, 'vendor/fast')\nimport kernel"),
    ],
)
def test_a_submodule_that_was_not_fetched_is_named_if_the_job_uses_it(bench, path, script):
    bench.write({".gitmodules": f'[submodule "fast"]\n\tpath = {path}\n'})
    (bench.folder / path).mkdir(parents=True)
    assert bench.score() == 0.5
    assert f"{path}/, a git submodule" in bench.run(START + script + END).problem.message
