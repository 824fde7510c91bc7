import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from activities.files.git import Git
from activities.files.snapshots import CodeSnapshot
from activities.portable.home import Home
from activities.settings.snapshots import SnapshotSettings
from domain.core.errors import Code
from domain.core.values import canonical_json
from outbox.blobs import Blobs
from tests.activities.files.bench import make_venv, refused, write


def git(folder, *arguments):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *arguments], cwd=folder, env=env, check=True, capture_output=True)
    return done.stdout.decode()


def test_what_is_never_code_changes_no_byte_of_the_plan(bench):
    bench.write({"lib/model.py": "WIDTH = 3", "refs.bib": "", "paper/main.tex": ""})
    apart = [bench.folder / "refs.bib", bench.folder / "paper"]
    before = bench.capture(apart=apart)

    git(bench.folder, "init")
    git(bench.folder, "add", ".")
    make_venv(bench.folder / "my-environment")
    clutter = """
        study.toml refs.bib paper/main.pdf .env .env.local lib/keys.env lib/__pycache__/m.pyc
        .DS_Store .train.py.swp node_modules/a/index.js .pytest_cache/v forge/conda-meta/history
        src/thing.egg-info/PKG-INFO out/results/.scholar-export out/results/results.tex
    """
    bench.write(dict.fromkeys(clutter.split(), "new"))
    with zipfile.ZipFile(bench.folder / "bundle.zip", "w") as bundle:
        bundle.comment = b"durable-scholar bundle 1"
    os.mkfifo(bench.folder / "pipe.zip")
    os.utime(bench.folder / "train.py", (0, 0))

    assert canonical_json(bench.capture(apart=apart)[0]) == canonical_json(before[0])
    assert set(bench.frozen(apart=apart)) == {"train.py", "lib/model.py"}


def test_an_edit_or_another_zip_is_code(bench):
    before, _ = bench.capture()
    zipfile.ZipFile(bench.folder / "words.zip", "w").close()
    assert "words.zip" in bench.frozen()
    (bench.folder / "words.zip").unlink()
    bench.write({"train.py": "print('score: 0.6')"})
    assert bench.capture()[0].code != before.code


def test_a_home_inside_the_study_is_left_out(bench):
    bench.home = Home(bench.folder / "state")
    bench.blobs = Blobs(bench.home.blobs)
    assert bench.frozen() == bench.frozen() and set(bench.frozen()) == {"train.py"}


def test_tracked_files_stay_though_ignored(bench):
    bench.write({".gitignore": b"\xef\xbb\xbfruns/\r\n*.csv\r\n!\r\n[z-a]\r\n", ".env": "KEY=1"})
    bench.write(dict.fromkeys(["runs/kept.txt", "runs/other.txt", "a.csv", "b.csv"], ""))
    git(bench.folder, "init")
    git(bench.folder, "add", "-f", "runs/kept.txt", "a.csv", ".env")
    assert set(bench.frozen()) == {".gitignore", "train.py", "runs/kept.txt", "a.csv"}


def test_exclude_overrides_gitignore_both_ways(bench):
    bench.write({".gitignore": "build/", "build/ext.so": "", "build/x.o": "", "notes/a.md": ""})
    frozen = bench.frozen(exclude=["./notes", "!build/ext.so"])
    assert set(frozen) == {".gitignore", "train.py", "build/ext.so"}


FILES = ["a.py", "a.log", "d/a.py", "d/b.log", "d/e/a.py", "d/e/c.log", "e/a.py"]
RULES = "* */ *.log *.py a.py /a.py d d/ /e e/ d/* d/** d/**/ d/e d/*.log **/e d/**/a.py"
PATTERNS = st.lists(
    st.builds(str.__add__, st.sampled_from(["", "!"]), st.sampled_from(RULES.split())), max_size=4
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(outer=PATTERNS, inner=PATTERNS)
@example(outer=["*", "!*/", "!*.py"], inner=[])
@example(outer=["d/**", "!d/*.log"], inner=[])
@example(outer=["e/"], inner=["!e/"])
def test_gitignore_means_what_it_means_to_git(outer, inner):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "study"
        write(folder, dict.fromkeys(FILES, ""))
        write(folder, {".gitignore": "\n".join(outer), "d/.gitignore": "\n".join(inner)})
        snapshot = CodeSnapshot(folder, (), (), Git(os.defpath, 60), SnapshotSettings())
        ours = [file.path for file in snapshot.take(Blobs(Path(scratch, "blobs"))).files]
        git(folder, "init", "--template=")
        assert ours == git(folder, "ls-files", "--others", "--exclude-standard").split()


def test_links_inside_become_relative_and_one_that_leaves_is_named(bench):
    bench.write({"conf/base.yaml": "", "run.sh": "#!/bin/sh\n"})
    (bench.folder / "conf/now.yaml").symlink_to(bench.folder / "conf/base.yaml")
    (bench.folder / ".venv").symlink_to(bench.venv)
    frozen = bench.frozen()
    assert frozen["conf/now.yaml"].link == "base.yaml"
    assert frozen["run.sh"].executable and not frozen["train.py"].executable

    (bench.folder / "conf/away").symlink_to("../..")
    with refused(Code.LINK_ESCAPES, "conf/away", "`data`"):
        bench.capture()


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ({"max_file_size": 999}, ["images/0.png", "snapshot.max_file_size"]),
        ({"max_files": 2}, ["images", "snapshot.max_files"]),
        ({"max_total_size": 2500}, ["images", "snapshot.max_total_size"]),
    ],
)
def test_too_much_code_is_refused_before_any_is_stored(bench, limit, words):
    bench.write({f"images/{n}.png": "x" * 1000 for n in range(3)})
    with refused(Code.LIMIT_EXCEEDED, "`data`", *words):
        bench.capture(limits=limit)
    assert not bench.home.blobs.exists()
    assert set(bench.frozen(limits=limit, data=["images"])) == {"train.py"}


def test_a_name_that_is_not_utf8_is_named_in_code_and_pinned_in_data(bench):
    bench.write({os.fsdecode(b"old/caf\xe9.txt"): "x"})
    with refused(Code.FILE_UNUSABLE, r"old/caf\xe9.txt"):
        bench.capture()
    assert bench.capture(data=["old"])[0].experiments[0].data[0].size == 1


def test_a_study_that_moves_keeps_its_plan(bench):
    bench.write({"data/a.csv": "1"})
    before, _ = bench.capture(data=["data"], env={"CONF": f"{bench.folder}/c.yaml"})
    bench.folder = Path(shutil.move(bench.folder, bench.root / "elsewhere"))
    assert bench.capture(data=["./data/"], env={"CONF": f"{bench.folder}/c.yaml"})[0] == before
