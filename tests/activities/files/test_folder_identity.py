"""A moved folder is recognised, and a copy is not taken for it."""

import shutil

import pytest

from activities.files.folder_identity import FolderIdentity
from activities.installation.folder_notes import FolderNote
from domain.study.sites import Site, Toolchain
from tests.activities.files.bench import write


@pytest.fixture
def note(tmp_path):
    write(folder := tmp_path / "work/study", {"study.toml": "a", "train.py": "b"})
    return FolderNote(path=folder, identity=FolderIdentity.of(folder))


def is_of(note, folder):
    return note.is_of(folder, FolderIdentity.of(folder))


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("work/study", "work/other", "work/other"),
        ("work/study", "work/done/study", "work/done/study"),
        ("work", "thesis", "thesis/study"),
    ],
)
def test_a_moved_folder_is_found_and_its_copy_is_another(note, tmp_path, old, new, found):
    copy = shutil.copytree(note.path, tmp_path / "work-copy")
    (tmp_path / new).parent.mkdir(exist_ok=True)
    (tmp_path / old).rename(tmp_path / new)
    write(tmp_path / found, {"study.toml": "edited"})

    assert note.identity.find_near(note.path) == tmp_path / found
    assert is_of(note, tmp_path / found) and not is_of(note, copy)


def test_a_new_folder_that_gets_the_inode_of_a_deleted_one_is_another(note, tmp_path):
    shutil.rmtree(note.path)
    write(other := tmp_path / "work/other", {"study.toml": "another"})
    assert not note.is_of(other, FolderIdentity.of(other).but(inode=note.identity.inode))


def test_on_another_disk_it_is_the_same_once_the_first_is_gone(note, tmp_path):
    copy = shutil.copytree(note.path, tmp_path / "disk/study")
    there = FolderIdentity.of(copy).but(device="another")
    assert not note.is_of(copy, there)
    note.path.rename(renamed := note.path.with_name("renamed"))
    assert not note.is_of(copy, there)
    shutil.rmtree(renamed)
    assert note.is_of(copy, there)


def test_a_site_moves_only_the_paths_inside_the_folder():
    def site(folder):
        return Site(
            folder=folder,
            search_path=f"{folder}/.venv/bin:/usr/bin",
            sources={"data": f"{folder}/data", "../a-sets": "/w/a-sets"},
            toolchains={"main": Toolchain(python=f"{folder}/.venv/bin/python", roots=(folder,))},
        )

    assert site("/w/a").moved("/w/a", "/w/b") == site("/w/b")
