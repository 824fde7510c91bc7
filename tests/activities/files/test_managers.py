"""`uv run` and `conda run` stand for a program in their environment."""

import pytest

from activities.study.managers import without_manager
from domain.core.errors import Code
from tests.activities.files.bench import make_venv, refused, write


@pytest.fixture
def resolve(bench):
    for environment in ("my study 研究/.venv", "conda/envs/rl", "elsewhere/vision"):
        write(bench.user / environment, {"pyvenv.cfg": "", "conda-meta/history": ""})
        write(bench.user / environment, {"bin/python": "", "bin/torchrun": ""})
    write(bench.user, {"conda/bin/conda": "#!/bin/sh"})
    write(bench.user, {".conda/environments.txt": f"{bench.user}/elsewhere/vision\n"})
    bench.write({"inline.py": "# /// script\n# dependencies = []\n# ///\n"})
    path = f"{bench.user}/conda/bin:{bench.user}/conda/envs/rl/bin"
    return lambda line: " ".join(without_manager(line.split(), bench.folder, path)).replace(
        str(bench.user), "~"
    )


def test_the_manager_gives_way_to_its_environments_program(resolve):
    for line, command in {
        "uv run train.py --frozen": ".venv/bin/python train.py --frozen",
        "uv run --frozen --extra gpu -- torchrun train.py": ".venv/bin/torchrun train.py",
        "uv run -m lab.train": ".venv/bin/python -m lab.train",
        "conda run -n rl --no-capture-output python -u": "~/conda/envs/rl/bin/python -u",
        "micromamba run --name=vision python": "~/elsewhere/vision/bin/python",
        "conda run -p .venv python": ".venv/bin/python",
        "conda run python": "~/conda/envs/rl/bin/python",
        "python uv run": "python uv run",
    }.items():
        assert resolve(line) == command


def test_what_would_run_in_another_environment_is_refused(resolve):
    for line, code, words in [
        ("uv run --with scipy train.py", Code.INVALID_STUDY, "--with"),
        ("uv run inline.py", Code.INVALID_STUDY, "its own packages"),
        ("uv run --project", Code.INVALID_STUDY, "nothing to run"),
        ("conda run -n absent python", Code.INVALID_STUDY, "`absent`"),
        ("uv run accelerate launch", Code.PROGRAM_MISSING, "no `accelerate`"),
    ]:
        with refused(code, words):
            resolve(line)


def test_a_job_runs_in_uvs_environment_without_uv(bench):
    make_venv(bench.folder / ".venv")
    script = "import sys; print('score:', int(sys.prefix.endswith('.venv')))"
    assert bench.score(script, command=["uv", "run", "train.py"]) == 1
