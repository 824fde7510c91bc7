"""What git ignores from outside the study folder stays out of the snapshot."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given, settings

from activities.files.git import Git
from activities.files.snapshots import CodeSnapshot
from activities.settings.snapshots import SnapshotSettings
from domain.core.errors import Code
from tests.activities.files.bench import refused, write
from tests.activities.files.test_snapshots import FILES, PATTERNS, git


def listed(folder, exclude=(), search_path=os.defpath, **variables):
    asked = Git(search_path, 60, {"HOME": "/nowhere", "GIT_CONFIG_NOSYSTEM": "1", **variables})
    return {
        name for name, _ in CodeSnapshot(folder, (), exclude, asked, SnapshotSettings()).listing()
    }


def commit(folder):
    git(folder, "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-m", "Begin")


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "repository/experiments/one"
    write(folder, dict.fromkeys(["train.py", "notes.txt"], ""))
    git(tmp_path / "repository", "init", "--template=")
    return folder


@pytest.mark.parametrize(
    ("place", "rule"),
    [
        ("repository/.gitignore", "notes.txt"),
        ("repository/.gitignore", "/experiments/one/notes.txt"),
        ("repository/experiments/.gitignore", "*/*.txt"),
        ("repository/.git/info/exclude", "notes.*"),
        ("home/.config/git/ignore", "*.txt"),
        ("repository/.gitignore", "*\n!*/\n!*.py"),
        ("repository/.gitignore", "experiments/one/*\n!experiments/one/train.py"),
    ],
)
def test_a_rule_from_outside_holds_unless_the_file_is_tracked_or_taken_in(
    study, tmp_path, place, rule
):
    write(tmp_path, {place: rule})
    home = str(tmp_path / "home")
    assert listed(study, HOME=home) == {"train.py"}
    assert listed(study, ["!notes.txt"], HOME=home) == {"train.py", "notes.txt"}
    git(study, "add", "-f", "notes.txt")
    assert listed(study, HOME=home) == {"train.py", "notes.txt"}


def test_the_callers_variables_say_where_gits_configuration_is(study, tmp_path):
    write(
        tmp_path, {"xdg/git/ignore": "*.txt", "config": "[core]\nexcludesFile = ~/xdg/git/ignore"}
    )
    assert listed(study) == {"train.py", "notes.txt"}
    assert listed(study, XDG_CONFIG_HOME=str(tmp_path / "xdg")) == {"train.py"}
    named = {"HOME": str(tmp_path), "GIT_CONFIG_GLOBAL": str(tmp_path / "config")}
    assert listed(study, **named) == {"train.py"}


def test_case_is_ignored_where_git_ignores_it(study):
    write(study.parent, {".gitignore": "NOTES.txt"})
    assert listed(study) == {"train.py", "notes.txt"}
    git(study, "config", "core.ignoreCase", "true")
    assert listed(study) == {"train.py"}


@pytest.mark.parametrize(
    "rule", ["experiments/", "*", "/*", "one", "experiments/*", "experiments/**", "**/one/*"]
)
def test_a_rule_that_ignores_the_study_folder_is_disregarded_and_the_others_hold(study, rule):
    write(study, {"lib/model.py": "", "lib/a.log": ""})
    write(study.parents[1], {".gitignore": f"notes.txt\n{rule}", "experiments/.gitignore": "*.log"})
    assert listed(study) == {"train.py", "lib/model.py"}


def test_a_worktree_has_the_rules_of_its_repository(study, tmp_path):
    git(study, "add", "train.py")
    commit(study)
    git(study, "worktree", "add", str(tmp_path / "other"))
    write(tmp_path, {"repository/.git/info/exclude": "*.txt", "other/experiments/one/a.txt": ""})
    assert listed(tmp_path / "other/experiments/one") == {"train.py"}


def test_a_repository_inside_the_study_has_rules_of_its_own(study):
    write(study, dict.fromkeys(["lib/a.py", "lib/mine.txt", "lib/kept.txt", "gone/b.py"], ""))
    for inner, tracked in (("lib", "kept.txt"), ("gone", "b.py")):
        git(study / inner, "init", "--template=")
        git(study / inner, "add", tracked)
    write(study, {"lib/.git/info/exclude": "/*.txt", "../.gitignore": "gone/"})
    assert listed(study) == {"train.py", "notes.txt", "lib/a.py", "lib/kept.txt"}


def test_a_copied_worktree_whose_repository_is_gone_is_an_ordinary_folder(study):
    shutil.rmtree(study.parents[1] / ".git")
    write(study.parents[1], {".git": "gitdir: /nowhere/.git/worktrees/a", ".gitignore": "*.txt"})
    assert listed(study) == {"train.py"}


def test_nothing_is_taken_when_git_cannot_answer(study):
    write(study.parents[1], {".git/index": "not an index"})
    with refused(Code.FILE_UNUSABLE, "git says", "index", "`git status`"):
        listed(study)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(exclude=PATTERNS, parent=PATTERNS, own=PATTERNS)
def test_the_snapshot_holds_what_git_would_add(exclude, parent, own):
    assume("*" not in (*exclude, *parent) and "*/" not in (*exclude, *parent))
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch).resolve()
        git(top, "init", "--template=")
        write(top / "study", dict.fromkeys(FILES, ""))
        rules = {".git/info/exclude": exclude, ".gitignore": parent, "study/.gitignore": own}
        write(top, {name: "\n".join(lines) for name, lines in rules.items()})
        theirs = git(top / "study", "ls-files", "--others", "--exclude-standard").split()
        assert listed(top / "study") == set(theirs)
