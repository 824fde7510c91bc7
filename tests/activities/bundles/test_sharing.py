"""A bundle for blind review, and one that a colleague extends."""

import getpass
import json
import socket
import subprocess
import sys
import tomllib
import zipfile

import pytest

from activities.bundles.identities import Identities
from activities.bundles.missing_packages import package_to_install
from activities.manuscript.bylines import without_byline
from activities.study.origins import publishable
from domain.study.sites import HOME, STUDY, Site
from domain.study.study_file import StudyLimits, parse_study
from tests.activities.manuscript.papers import text_of

SCRIPT = """
import os, sys, pytest
from pathlib import Path
print("started by Émilie Châtelet as", os.environ["ENTITY"], "at", os.environ["REVISION"])
Path(os.environ["SCHOLAR_OUTPUT"], "events.out.tfevents.1700000000.gpu-node7.12.0").touch()
print("accuracy:", int(os.environ["SCHOLAR_SEED"]) ** (2 + int(sys.argv[1])) / 17)
"""


def files_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_bundle_can_be_extended_and_its_anonymous_copy_verifies(lab, tmp_path):
    brief = {"problem": "Does it help?", "authors": ["Émilie Châtelet", "Ada Lovelace"]}
    metrics = [{"name": "accuracy", "better": "higher", "pattern": r"accuracy: (\S+)"}]
    design = {"command": [sys.executable, "train.py"], "mounts": [], "metrics": metrics}
    study = lab.study("", design | {"seeds": [1, 2]}, brief=brief)
    (study.folder / "train.py").write_text(SCRIPT, encoding="utf-8")
    (study.folder / "LICENSE").write_text("Copyright (c) 1843 Charles Babbage\n")
    (study.folder / "README.md").write_text("By Ada Lovelace.\n")

    def git(*words):
        done = subprocess.run(["git", *words], cwd=study.folder, capture_output=True, check=True)
        return done.stdout.decode().strip()

    git("init")
    git("config", "user.name", "Ada Lovelace")
    git("config", "user.email", "ada@engines.example")
    git("remote", "add", "origin", "git@forge.example:analytical/engine.git")
    git("commit", "--allow-empty", "--no-gpg-sign", "-m", "Begin")
    commit = git("rev-parse", "HEAD")
    study.edit({"env": {"ENTITY": "analytical", "REVISION": commit[:9]}})
    id = lab.json("run", study, "--approve", "--reason", "as Lovelace asked")["id"]

    own = files_of(lab.json("bundle", id, "--out", tmp_path)["path"])
    written = (study.folder / "study.toml").read_text().replace(sys.executable, "python")
    assert tomllib.loads(own["study.toml"].decode()) == tomllib.loads(written)
    assert f"\npytest=={pytest.__version__}\n" in own["requirements.txt"].decode()
    assert commit in own["README.md"].decode()
    assert not any(b"forge.example" in content for content in own.values())

    made = lab.json("bundle", id, "--anonymous", "--out", tmp_path)
    assert {each["path"]: each["names"] for each in made["remaining"]} == {
        "code/1/LICENSE": ["Copyright (c) 1843 Charles Babbage"],
        "code/1/README.md": ["Ada Lovelace"],
        "code/1/train.py": ["Émilie Châtelet", "gpu-node7"],
    }
    key = json.loads(own["listing.json"])["key"]
    names = ["Châtelet", "Lovelace", "analytical", "gpu-node7", commit[:7], id, key]
    names += [f"/home/{getpass.getuser()}", f'"{socket.gethostname()}"']
    for path, content in files_of(made["path"]).items():
        text = content.decode(errors="replace") + (text_of(content) if ".pdf" in path else "")
        assert path.startswith("code/") or not [name for name in names if name in text], path
    verified = lab.json("verify", made["path"], "--rerun")
    assert verified["ok"] and verified["anonymous"] and verified["key"] != key
    assert "anonymous copy for blind review" in verified["notices"][0]

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    said = lab.scholar("verify", made["path"], "--rerun", "--python", tmp_path / "bare", status=2)
    assert f"could not rerun: install pytest=={pytest.__version__}." in said.stdout
    assert "FAILED" not in said.stdout + said.stderr


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("by ADAM  SMITH, or Smith, Adam", "by Anonymous, or Anonymous"),
        ("Smith's run, Smithson's", "Anonymous's run, Smithson's"),
        ("--optimizer adam --root /home/adam", "--optimizer adam --root /home/anonymous"),
        ("adam@orion.lab.example:~ on orion", "anonymous@anonymous:~ on anonymous"),
        ("https://forge.example/wealth/nations.git", "https://anonymous.invalid/repository.git"),
        ("at abcdef12, not abcdef", "at 0000000, not abcdef"),
    ],
)
def test_names_are_replaced_unless_the_study_gives_the_word_a_meaning(text, scrubbed):
    known = Identities(
        people={"Adam Smith (Glasgow University)"},
        accounts={"adam", "root", "orion.lab.example"},
        remotes={"git@forge.example:wealth/nations.git"},
        commits={"abcdef1234" * 4},
    )
    scrubber = known.scrubber("sgd\nadam")
    assert scrubber.text(text) == scrubbed
    assert scrubber.names_in(b"adam as root") == ["adam"]
    in_prose = known.scrubber("", for_prose=True)
    assert in_prose.text("Adam Smith tuned Adam") == "Anonymous tuned Adam"


def test_a_latex_byline_is_emptied():
    source = rb"""\newcommand\email{x}\author[1]{K. G\"{o}del\thanks{IAS} % }
    }\affil{Princeton}\hypersetup{pdfauthor={KG}}\title{On}"""
    assert without_byline(source) == (
        rb"\newcommand\email{x}\author[1]{Anonymous}\affil{}\hypersetup{pdfauthor={}}\title{On}"
    )


def test_a_published_study_file_has_no_comment_project_or_path():
    written = '''name = "No. #1"  # my note
project = "mine-1234"
# key = "old"
[brief]
problem = """Why
# not?"""
[literature]
bibliography = '/shared/ada/refs.bib'
[engineer]
data = ["/home/ada/study/a", "/home/ada/b", "/scratch/ada/c"]
'''
    places = {HOME: "/home/ada", STUDY: "/home/ada/study", "{@data/c}": "/scratch/ada/c"}
    site = Site(folder="/home/ada/study", search_path="", places=places)
    public = publishable(written, parse_study(written.encode(), StudyLimits()), site)
    assert "note" not in public and "old" not in public
    assert tomllib.loads(public) == {
        "name": "No. #1",
        "brief": {"problem": "Why\n# not?"},
        "literature": {"bibliography": "refs.bib"},
        "engineer": {"data": ["./a", "~/b", "c"]},
    }


def test_only_a_package_that_this_machine_lacks_excuses_a_rerun():
    log = b"ModuleNotFoundError: No module named 'sklearn.svm'"
    lacking = ["numpy 2.0 is now 2.1", "scikit-learn 1.5.2 is missing", "tqdm 4.1 is missing"]
    assert package_to_install(log, lacking).startswith("could not rerun: install scikit-learn==1.5")
    assert package_to_install(log, lacking[:1]) is None
    assert package_to_install(b"ZeroDivisionError", lacking) is None
