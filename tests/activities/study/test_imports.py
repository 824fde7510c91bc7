"""What an import keeps, leaves out and refuses."""

import os

import pytest

from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.literature import LiteratureSettings
from activities.settings.work import WorkSettings
from activities.study.imports import pin_material
from domain.core.errors import Code
from domain.core.values import Tree
from domain.study.intake import MaterialLimits
from tests.domain.stories import refused


def installed(root, **limits):
    (root / "home").mkdir(exist_ok=True)
    return Installation(Home(root / "home"), WorkSettings(material=MaterialLimits(**limits)))


def pin(installation, path):
    return pin_material(installation, path, LiteratureSettings())


def lay(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_a_folder_is_kept_without_its_keys_and_its_owner_hears_what_will_not_be_read(tmp_path):
    installation = installed(tmp_path)
    kept = {"a b/笔记.md": "Hi", "broken.bib": "@article{x,", "model.pt": b"\0", "train.py": "1"}
    hidden = {".env": "K=1", "prod.env": "K=2", ".ssh/id": "3", "venv/pyvenv.cfg": "4"}
    folder = lay(tmp_path / "old work", kept | hidden)
    (folder / "data").symlink_to(lay(tmp_path / "elsewhere", {"big.csv": "a,b"}))
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.txt")

    material, notes = pin(installation, folder)

    stored = installation.blobs.read_value(material.files, Tree).files
    assert [file.path for file in stored] == list(kept)
    assert installation.blobs.read(stored[0].blob) == b"Hi"
    assert (material.kind, material.name, material.adopted_by) == ("folder", "old work", None)
    for name, said in zip(["broken.bib", "model.pt", "data"], notes, strict=True):
        assert name in said
    assert pin(installation, folder / "a b" / "..")[0] == material


def test_the_home_is_never_imported(tmp_path):
    installation = installed(tmp_path)
    lay(tmp_path, {"notes.md": "Hi", "home/keys/owner.txt": "secret"})

    assert pin(installation, tmp_path)[0].size == 2
    refused(Code.FILE_UNUSABLE, pin, installation, tmp_path / "home/keys/owner.txt")


@pytest.mark.parametrize(
    ("name", "content", "code", "advice"),
    [
        ("empty.md", b"", Code.FILE_UNUSABLE, "nothing"),
        (".env", b"KEY=1", Code.FILE_UNUSABLE, "keys"),
        ("runs.xlsx", b"PK\3\4\0", Code.FILE_UNUSABLE, "CSV"),
        ("runs.csv", "a,b".encode("utf-16"), Code.FILE_UNUSABLE, "UTF-8"),
        ("notes.txt", "ok\ncafé".encode("cp1252"), Code.FILE_UNUSABLE, "line 2"),
        ("paper.PDF", b"<html>Sign in</html>", Code.FILE_UNUSABLE, "not a PDF"),
        ("cut.pdf", b"%PDF-1.7 1 0 obj", Code.FILE_UNUSABLE, "damaged"),
        ("works.bib", b"Just words.", Code.INVALID_BIBLIOGRAPHY, "BibTeX"),
        ("runs.csv", b"1\n" * 1000, Code.LIMIT_EXCEEDED, "material.max_size"),
        ("paper.pdf", b"%PDF-" * 100, Code.LIMIT_EXCEEDED, "material.max_pdf_size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_and_nothing_is_stored(
    tmp_path, name, content, code, advice
):
    installation = installed(tmp_path, max_size=1000, max_pdf_size=100)
    message = refused(code, pin, installation, lay(tmp_path, {name: content}) / name)

    assert name in message and advice in message
    assert not installation.home.blobs.exists()


def test_a_missing_path_too_many_files_and_a_huge_file_are_refused(tmp_path):
    installation, folder = installed(tmp_path, max_files=2), tmp_path / "work"
    refused(Code.FILE_MISSING, pin, installation, folder)
    lay(folder, dict.fromkeys("abc", "x"))
    assert "max_files" in refused(Code.LIMIT_EXCEEDED, pin, installation, folder)

    os.truncate(folder / "a", 2 * 2**30 + 1)
    assert "2.0GiB" in refused(Code.LIMIT_EXCEEDED, pin, installation, folder / "a")
