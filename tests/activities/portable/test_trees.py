import os
import random
from contextlib import contextmanager
from pathlib import Path

import pytest

from activities.bundles.verify import verify_bundle
from activities.files.blob_store import HomeBlobStore
from activities.files.git import Git
from activities.files.snapshots import CodeSnapshot
from activities.files.visible import visible_files
from activities.portable.home import Home
from activities.portable.inspection.data import DataSource
from activities.portable.removal import remove_large_files, remove_tree
from activities.portable.trees import make_folders, walk
from activities.settings.bundles import BundleSettings
from activities.settings.snapshots import SnapshotSettings
from domain.core.errors import Code
from outbox.blobs import Blobs
from tests.domain.stories import refused

DEPTH = 1200


@contextmanager
def nested(root, name, mode=0o700):
    """A file of five bytes below 1,200 folders, whose path it gives."""
    root.mkdir()
    folder = os.open(root, os.O_RDONLY)
    for _ in range(DEPTH):
        os.mkdir(name, dir_fd=folder)
        folder, above = os.open(name, os.O_RDONLY, dir_fd=folder), folder
        os.fchmod(above, mode)
        os.close(above)
    with os.fdopen(os.open("f.py", os.O_WRONLY | os.O_CREAT, dir_fd=folder), "w") as file:
        file.write("x = 1")
    os.fchmod(folder, mode)
    os.close(folder)
    try:
        yield f"{name}/" * DEPTH + "f.py"
    finally:
        remove_tree(root)
    assert not root.exists()


@pytest.mark.parametrize("seed", range(5))
def test_a_walk_finds_what_the_standard_one_does_in_order(tmp_path, seed):
    chance, folders = random.Random(seed), [tmp_path]
    for number in range(60):
        path = chance.choice(folders) / f"{chance.choice(['a', 'é', '.', 'long' * 40])}{number}"
        if len(str(path)) < 800 and chance.random() < 0.5:
            path.mkdir()
            folders.append(path)
        elif chance.random() < 0.3:
            path.symlink_to(tmp_path)
        else:
            path.touch()

    found = [(one.path, one.status().st_ino) for one in walk(tmp_path)]
    listed = [Path(at, name) for at, *kinds in os.walk(tmp_path) for k in kinds for name in k]
    assert found == [(path, path.lstat().st_ino) for path in sorted(listed)]


@pytest.mark.parametrize("name", ["d", "longer-than-any-path"])
def test_gc_and_removal_reach_the_bottom_of_locked_folders(tmp_path, name):
    with nested(root := tmp_path / "output", name, mode=0o500) as file:
        descriptors = len(list(Path("/dev/fd").iterdir()))

        assert list(remove_large_files(root, 6, dry_run=False)) == []
        assert list(remove_large_files(root, 5, dry_run=True)) == [(file, 5)]
        assert list(remove_large_files(root, 5, dry_run=False)) == [(file, 5)]
        assert list(remove_large_files(root, 0, dry_run=True)) == []
        assert len(list(Path("/dev/fd").iterdir())) <= descriptors
        assert "not a Durable Scholar bundle" in refused(
            Code.FILE_UNUSABLE, verify_bundle, root, BundleSettings()
        )


def test_code_data_and_materials_can_be_nested_deeply(tmp_path):
    blobs = Blobs(tmp_path / "blobs")
    with nested(root := tmp_path / "study", "d") as file:
        snapshot = CodeSnapshot(root, (), (), Git(os.defpath, 60), SnapshotSettings())

        assert list(snapshot.listing()) == [(file, 5)]
        assert DataSource("data", root).pin(Home(tmp_path), HomeBlobStore(blobs))["size"] == 5
        assert [name for name, _ in visible_files(root, None, [])] == [file]
        make_folders(other := root / ("e/" * DEPTH))
        assert other.is_dir()
