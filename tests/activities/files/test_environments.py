import base64
import hashlib
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from activities.files.checks import check_unchanged
from domain.core.errors import Code
from tests.activities.files.bench import (
    ONE_INSTALLED,
    RUNNERS,
    SITE_PACKAGES,
    install,
    make_venv,
    refused,
    write,
)

USES_LIBRARY = "import library; print('score:', library.VALUE)"
FINDER = """
    import sys
    from importlib.util import spec_from_file_location
    MAPPING = {mapping!r}
    class Finder:
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            if name in MAPPING:
                return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
    def install():
        sys.meta_path.append(Finder)
"""


def install_editable(environment, package, style):
    files = {"__editable__.library-1.0.pth": f"{package.parent}\n"}
    if style == "finder":
        module = "__editable___library_1_0_finder"
        files = {
            f"{module}.py": FINDER.format(mapping={"library": str(package)}),
            "__editable__.library-1.0.pth": f"import {module}; {module}.install()\n",
        }
    origin = {"url": package.parent.as_uri(), "dir_info": {"editable": True}}
    files["library-1.0.dist-info/direct_url.json"] = json.dumps(origin)
    install(environment, "library", "1.0", files)


def check(bench, captured):
    plan, site = captured
    check_unchanged(plan.experiments[0], site, bench.home, bench.blobs)


def test_python_is_pinned_with_its_version_and_packages(bench):
    install(bench.venv, "Scikit_Learn", "1.5.0")
    environment = bench.capture()[0].experiments[0].environment
    version = sys.version.split()[0]
    assert environment.summary == f"Python {version} {ONE_INSTALLED}"
    described = json.loads(bench.blobs.read(environment.description))["installed"]
    assert described["packages"] == {"scikit-learn": {"version": "1.5.0"}}


def test_changed_packages_are_named_and_restoring_them_is_enough(bench):
    site = bench.venv / SITE_PACKAGES
    record = "mine-1.dist-info/RECORD"
    install(bench.venv, "numpy", "2.0")
    install(bench.venv, "mine", "1", {record: "mine.py,sha256=AAA,3"})
    captured = bench.capture()
    check(bench, captured)

    shutil.move(site, bench.root / "aside")
    install(bench.venv, "numpy", "2.1")
    install(bench.venv, "rich", "13")
    install(bench.venv, "mine", "1", {record: "mine.py,sha256=BBB,3"})
    named = "mine 1 is another build, numpy 2.0 is now 2.1, rich 13 was added."
    with refused(Code.ENVIRONMENT_CHANGED, named, "scholar retry"):
        check(bench, captured)
    shutil.rmtree(site)
    shutil.move(bench.root / "aside", site)
    check(bench, captured)

    shutil.rmtree(bench.venv)
    with refused(Code.ENVIRONMENT_CHANGED, "python is gone"):
        check(bench, captured)


def test_a_file_that_is_edited_in_site_packages_is_pinned_as_it_is(bench):
    code, file = b"RATE = 1", bench.venv / SITE_PACKAGES / "mine/core.py"
    sha256 = base64.urlsafe_b64encode(hashlib.sha256(code).digest()).decode().rstrip("=")
    record = bench.venv / SITE_PACKAGES / "mine-1.dist-info/RECORD"
    rows = f"mine/core.py,sha256={sha256},8\nmine-1.dist-info/RECORD,,"
    install(bench.venv, "mine", "1", {"mine/core.py": code, "mine-1.dist-info/RECORD": rows})
    os.utime(record, (1_600_000_000,) * 2)
    plan, site = first = bench.capture()
    check(bench, first)

    file.write_text("RATE = 2")
    with refused(Code.ENVIRONMENT_CHANGED, "mine/core.py of mine 1 has changed"):
        check(bench, first)
    check(bench, (plan, site.but(facts=None)))  # As an earlier release pinned it.
    second = bench.capture()
    assert second[0] != plan
    check(bench, second)

    file.write_bytes(code)
    check(bench, first)
    with refused(Code.ENVIRONMENT_CHANGED, "mine/core.py"):
        check(bench, second)


def test_an_unchanged_environment_is_checked_without_starting_python(bench):
    starts = bench.root / "starts"
    write(
        bench.venv / SITE_PACKAGES,
        {"count.pth": f"import os; open({str(starts)!r}, 'a').write('.')"},
    )
    captured = bench.capture()
    check(bench, captured)
    starts.unlink()
    check(bench, captured)
    assert not starts.exists()


def test_conda_packages_are_pinned_too(bench):
    write(bench.venv, {"conda-meta/libblas-3.9.0-20_mkl.json": "{}"})
    captured = bench.capture()
    check(bench, captured)
    write(bench.venv, {"conda-meta/cuda-version-12.4-h3_3.json": "{}"})
    with refused(Code.ENVIRONMENT_CHANGED, "cuda-version 12.4 h3_3 was added"):
        check(bench, captured)


@RUNNERS
@pytest.mark.parametrize(
    "command",
    [
        [".venv/bin/python", "train.py"],
        ["bash", "activate.sh"],
        ["nice", ".venv/bin/python", "train.py"],
    ],
)
def test_an_environment_in_the_study_folder_works_unactivated(bench, runner, command):
    install(make_venv(bench.folder / ".venv"), "library", "1", {"library.py": "VALUE = 3"})
    bench.write({"activate.sh": "source .venv/bin/activate\npython train.py"})
    assert bench.score(USES_LIBRARY, command=command, runner=runner) == 3
    assert ONE_INSTALLED in bench.attempts[0].design.environment.summary


@pytest.mark.parametrize(
    "command", [["bash", "run.sh"], ["./run.sh"], ["./direct.py"], ["launcher", "train.py"]]
)
def test_wrappers_reach_the_pinned_python_in_the_sandbox(bench, command):
    install(bench.venv, "library", "1", {"library.py": "VALUE = 3"})
    launcher = f"#!{bench.venv}/bin/python\nimport runpy, sys; runpy.run_path(sys.argv[1])"
    write(bench.venv, {"bin/launcher": launcher})
    bench.write({"run.sh": "#!/bin/sh\npython train.py"})
    bench.write({"direct.py": f"#!/usr/bin/env python3\n{USES_LIBRARY}"})
    assert bench.score(USES_LIBRARY, command=command) == 3
    assert ONE_INSTALLED in bench.attempts[0].design.environment.summary


def test_a_shim_is_seen_through(bench):
    install(bench.venv, "library", "1", {"library.py": "VALUE = 3"})
    shim = f'#!/bin/sh\nexec {bench.venv}/bin/"${{0##*/}}" "$@"'
    write(bench.user, {".pyenv/shims/python": shim, ".pyenv/shims/launcher": shim})
    write(bench.venv, {"bin/launcher": f"#!{bench.venv}/bin/python\n{USES_LIBRARY}"})
    bench.search_path = f"{bench.user}/.pyenv/shims:/usr/bin:/bin"
    assert bench.score(USES_LIBRARY) == 3
    assert bench.score(command=["launcher"]) == 3


def test_user_site_packages_work_and_the_rest_of_local_stays_hidden(bench):
    install(bench.user / ".local", "library", "1", {"library.py": "VALUE = 3"})
    write(bench.user, {".local/share/keyring": "x"})
    script = "import os; assert not os.path.exists(os.path.expanduser('~/.local/share'))\n"
    base = Path(sys.base_prefix, "bin/python3")
    assert bench.score(script + USES_LIBRARY, command=[str(base), "train.py"]) == 3


def test_another_kind_of_program_is_pinned_by_its_hash(bench):
    write(bench.user, {"notes": "private", "bin/solver": b""})
    shutil.copy(shutil.which("dash") or shutil.which("sh"), bench.user / "bin/solver")
    bench.search_path = f"{bench.user}/bin:/usr/bin"
    captured = bench.capture(command=["solver", "-c", "test -e ~/notes || echo score: 4"])
    assert captured[0].experiments[0].environment.summary == "solver, pinned by its hash"
    assert bench.score(captured=captured) == 4
    check(bench, captured)
    with (bench.user / "bin/solver").open("ab") as program:
        program.write(b"\0")
    with refused(Code.ENVIRONMENT_CHANGED, "the program's file"):
        check(bench, captured)


@RUNNERS
@pytest.mark.parametrize(
    ("style", "place"), [("pth", "src/library"), ("pth", "library"), ("finder", "code/renamed")]
)
def test_the_studys_own_package_comes_from_the_snapshot(bench, runner, style, place):
    bench.write({f"{place}/__init__.py": "VALUE = 1", "scripts/go.py": USES_LIBRARY})
    install_editable(bench.venv, bench.folder / place, style)
    bench.write({"extra/sitecustomize.py": "print('customised')"})
    command = ["python", "scripts/go.py"]
    captured = bench.capture(command=command, env={"PYTHONPATH": "extra"}, runner=runner)
    bench.write({f"{place}/__init__.py": "VALUE = 200"})
    check(bench, captured)
    run = bench.run(captured=captured)
    assert bench.log(run) == "customised\nscore: 1\n"


@pytest.mark.parametrize("style", ["pth", "finder"])
def test_another_editable_install_is_pinned_like_data(bench, style):
    """Here it is the repository that the study folder lies in."""
    repository = bench.user / "repository"
    write(repository, {"library/__init__.py": "VALUE = 1", "pyproject.toml": "", ".env": "K=1"})
    bench.folder = repository / "studies/first"
    install_editable(bench.venv, repository / "library", style)
    bench.write({"train.py": f"import os; assert not os.path.exists('../../.env')\n{USES_LIBRARY}"})
    captured = bench.capture()
    assert bench.score(captured=captured) == 1
    write(repository, {"README.md": "", "library/__pycache__/a.pyc": ""})
    check(bench, captured)
    write(repository, {"library/__init__.py": "VALUE = 2"})
    with refused(Code.ENVIRONMENT_CHANGED, "library}/__init__.py has changed"):
        check(bench, captured)


def test_an_editable_install_that_is_pointed_elsewhere_is_a_change(bench):
    write(bench.user, {"a/library/__init__.py": "VALUE = 1", "b/library/__init__.py": "VALUE = 2"})
    install_editable(bench.venv, bench.user / "a/library", "pth")
    captured = bench.capture()
    check(bench, captured)
    install_editable(bench.venv, bench.user / "b/library", "pth")
    with refused(Code.ENVIRONMENT_CHANGED, "editable"):
        check(bench, captured)


def test_an_import_hook_that_cannot_be_read_is_refused(bench):
    hook = "import sys\nclass Finder:\n def find_spec(*_): pass\nsys.meta_path.append(Finder())"
    write(bench.venv / SITE_PACKAGES, {"_fast_editable.py": hook, "f.pth": "import _fast_editable"})
    with refused(Code.INVALID_STUDY, "`fast`", "without `-e`"):
        bench.capture()


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        (["torchrun", "train.py"], Code.PROGRAM_MISSING, "`torchrun` is not on your PATH"),
        ([".venv/bin/python", "train.py"], Code.PROGRAM_MISSING, ".venv/bin/python does not exist"),
        (["python train.py"], Code.PROGRAM_MISSING, "list its words"),
        (["train.py"], Code.PROGRAM_MISSING, "./train.py"),
        (["./train.py"], Code.PROGRAM_MISSING, "chmod +x"),
        (["uv", "run", "python", "train.py"], Code.INVALID_STUDY, ".venv/bin/python"),
        (["conda", "run", "-n", "x", "python"], Code.INVALID_STUDY, "activated"),
        (["sh", "-c", "conda activate x; python train.py"], Code.INVALID_STUDY, "conda activate"),
        (["python", "-u", "trian.py"], Code.FILE_MISSING, "trian.py"),
        (["python", "ignored.py"], Code.FILE_MISSING, '"!ignored.py"'),
        (["python", "-m", "ignored"], Code.FILE_MISSING, '"!ignored.py"'),
        (["./ignored.sh"], Code.FILE_MISSING, '"!ignored.sh"'),
        (["python", "../outside.py"], Code.FILE_MISSING, "outside the study folder"),
        (["bash", "windows.sh"], Code.FILE_UNUSABLE, "Windows line endings"),
        (["./windows.sh"], Code.FILE_UNUSABLE, "Windows line endings"),
        (["./broken/python"], Code.PROGRAM_MISSING, "no such version"),
    ],
)
def test_a_command_that_cannot_work_is_named_before_any_job(bench, command, code, words):
    bench.write({".gitignore": "ignored.*", "ignored.py": "", "ignored.sh": "#!/bin/sh\n"})
    bench.write({"../outside.py": "", "windows.sh": b"#!/bin/sh\r\ntrue\r\n"})
    bench.write({"broken/python": "#!/bin/sh\necho no such version >&2; exit 1"})
    with refused(code, words):
        bench.capture(command=command)


def test_python3_is_suggested_when_there_is_no_python(bench):
    (bench.root / "bin").mkdir()
    (bench.root / "bin/python3").symlink_to(sys.executable)
    bench.search_path = str(bench.root / "bin")
    with refused(Code.PROGRAM_MISSING, "`python3` is"):
        bench.capture()
