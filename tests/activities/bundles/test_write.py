import json
import shutil
import zipfile
from pathlib import Path

import pytest
from rocrate.rocrate import ROCrate

from activities.bundles.write import write_bundle
from activities.settings.bundles import BundleSettings
from domain.core.log import Entry
from domain.process.decide import PROJECTS
from domain.process.project import Project
from domain.study.sites import Site
from outbox.blobs import Blobs
from tests.activities.bundles.copies import SECRET


@pytest.fixture
def again(lab, published, copy, tmp_path):
    """Writes the same record's bundle again, from a copy of its data."""
    entries = [Entry.model_validate(event) for event in copy.events]
    project, blobs = PROJECTS.fold(Project(published.id), entries), Blobs(lab.home.blobs)
    shutil.copytree(published.study.folder / "data", tmp_path / "data")
    site = blobs.read_value(project.contract.site, Site)
    site = site.but(sources=site.sources | {"data": str(tmp_path / "data")})

    def write(settings=None, **options):
        path, settings = tmp_path / "again.zip", settings or BundleSettings()
        options |= {"blobs": blobs, "key": published.key, "site": site, "settings": settings}
        write_bundle(path, project, entries, **options)
        return path

    return write


def data_in(path):
    with zipfile.ZipFile(path) as archive:
        names = {Path(name).name for name in archive.namelist() if name.startswith("data/")}
        return {name for name in names if name.endswith(".txt")}, archive.read("README.md").decode()


def test_it_holds_the_paper_and_all_that_is_behind_it(published, copy):
    names = set(copy.files)
    assert {"manuscript/manuscript.pdf", "contracts/1/plan.json", "contracts/2/plan.json"} <= names
    assert copy.files["code/1/train.py"] == (published.study.folder / "train.py").read_bytes()
    assert not any(name.startswith("code/2") for name in names)
    for kept in ("manifest.json", "metrics.json", "log.txt"):
        assert sum(Path(name).match(f"runs/*/{kept}") for name in names) == 6 + 3
    assert data_in(published.path)[0] == {"offset.txt", "weights.txt"}
    assert len(json.loads(copy.files["replications.json"])["replications"]) == 3 * 2
    assert copy.files["README.md"].startswith(rb"# Shifts \& \<co\>")
    with zipfile.ZipFile(published.path) as archive:
        assert archive.comment == b"durable-scholar bundle, format 3"


def test_it_holds_no_secret_and_no_path_of_this_machine(lab, copy):
    assert b"token <secret TOKEN>" in copy.files[copy.find("runs/*/log.txt")]
    for name, content in copy.files.items():
        for private in (SECRET, str(lab.root), f"{Path.home()}/"):
            assert private.encode() not in content, name
        assert not name.endswith(".env")


def test_it_is_an_ro_crate_that_describes_every_file(published, copy, tmp_path):
    shutil.unpack_archive(published.path, tmp_path / "crate")
    crate = ROCrate(tmp_path / "crate")
    described = {
        Path(e.source).relative_to(tmp_path / "crate").as_posix() for e in crate.data_entities
    }
    assert described == copy.files.keys() - {"ro-crate-metadata.json"}
    assert crate.name == "Shifts & <co>"
    assert crate.mainEntity["encodingFormat"] == "application/pdf"
    assert crate.description and crate.license and crate.datePublished


def test_one_record_gives_one_zip(published, again):
    assert again().read_bytes() == published.path.read_bytes()


def test_data_past_the_limit_is_listed_by_hash(again, failures):
    path = again(BundleSettings(max_data_size=4))
    held, readme = data_in(path)
    assert held == {"weights.txt"}
    assert "too large" in readme
    assert not failures(path)


def test_data_that_has_changed_is_left_out_and_said_to_be(again, failures, tmp_path):
    (tmp_path / "data/née/offset.txt").write_text("0.09")
    held, readme = data_in(path := again())
    assert held == {"weights.txt"}
    assert "changed or gone" in readme
    assert not failures(path)


def test_data_that_holds_a_secret_is_left_out(again):
    held, readme = data_in(again(secrets=["0.02"]))
    assert held == {"offset.txt"}
    assert "holds a secret" in readme
