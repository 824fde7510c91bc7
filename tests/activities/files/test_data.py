import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from activities.files.checks import check_unchanged
from domain.core.errors import Code
from domain.core.values import Tree
from tests.activities.files.bench import refused, write


def checker(bench, **study):
    plan, site = bench.capture(**study)
    return lambda: check_unchanged(plan.experiments[0], site, bench.home, bench.blobs)


def test_files_and_folders_are_pinned_by_content_and_never_copied(bench):
    bench.write({"data/a.csv": "alpha", "data/deep/b.csv": "beta", "data/.DS_Store": "x"})
    write(bench.user, {"one.bin": "gamma"})
    os.mkfifo(bench.folder / "data/pipe")
    (bench.folder / "data/deep/loop").symlink_to("..")
    folder, file = bench.capture(data=["data/", "~/one.bin"])[0].experiments[0].data
    listing = bench.blobs.read_value(folder.listing, Tree).files
    assert [(f.path, f.sha256) for f in listing] == [
        ("a.csv", hashlib.sha256(b"alpha").hexdigest()),
        ("deep/b.csv", hashlib.sha256(b"beta").hexdigest()),
    ]
    assert (folder.path, folder.kind, folder.size) == ("data", "folder", 9)
    assert (file.kind, file.sha256) == ("file", hashlib.sha256(b"gamma").hexdigest())
    assert not bench.blobs.has(listing[0].blob)


def test_missing_and_unusable_data_is_named(bench):
    with refused(Code.DATA_MISSING, "~/sets/cifar"):
        bench.capture(data=["~/sets/cifar"])
    bench.write({"data/a": ""})
    (bench.folder / "data/b").symlink_to("gone")
    with refused(Code.DATA_MISSING, "data/b"):
        bench.capture(data=["data"])
    os.mkfifo(bench.folder / "pipe")
    with refused(Code.FILE_UNUSABLE, "pipe"):
        bench.capture(data=["pipe"])


def test_limits_on_data(bench):
    write(bench.user, {"pool/a": "1", "pool/b": "2"})
    (bench.folder / "data").mkdir()
    for name in "ab":
        (bench.folder / "data" / name).symlink_to(bench.user / "pool" / name)
    with refused(Code.LIMIT_EXCEEDED, "snapshot.max_data_files"):
        bench.capture(data=["data"], limits={"max_data_files": 1})
    with refused(Code.LIMIT_EXCEEDED, "snapshot.max_data_links"):
        bench.capture(data=["data"], limits={"max_data_links": 1})
    assert bench.capture(data=["data", "~/pool"], limits={"max_data_links": 1})[1].links == {}


def test_each_change_is_named_and_restoring_it_is_enough(bench):
    original = {"data/a": "1", "data/b": "2", "data/c": "3"}
    bench.write(original)
    check = checker(bench, data=["data"])
    bench.write({"data/a": "changed", "data/new": ""})
    (bench.folder / "data/b").unlink()
    named = "data/a has changed, data/b is missing, data/new was added."
    with refused(Code.DATA_CHANGED, named, "scholar retry", "--amend"):
        check()
    shutil.rmtree(bench.folder / "data")
    with refused(Code.DATA_CHANGED, "data is missing"):
        check()
    bench.write(original)
    check()


def test_a_rewrite_that_restores_size_and_time_is_seen(bench):
    bench.write({"a.csv": "0.91"})
    check = checker(bench, data=["a.csv"])
    status = (bench.folder / "a.csv").stat()
    bench.write({"a.csv": "0.99"})
    os.utime(bench.folder / "a.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    with refused(Code.DATA_CHANGED, "a.csv has changed"):
        check()


def test_unchanged_data_is_read_once(bench):
    size = 16 * 2**20
    bench.write({"data/large": bytes(size), "data/small": "1"})
    before = psutil.Process().io_counters().read_chars
    with ThreadPoolExecutor() as pool:
        for check in pool.map(lambda _: checker(bench, data=["data"]), range(2)):
            check()
    bench.write({"data/small": "2"})
    checker(bench, data=["data"])()
    assert (psutil.Process().io_counters().read_chars - before) // size == 1


@pytest.mark.parametrize("damage", [b"", b"{}\n[[1]]", b"\xff"])
def test_a_damaged_cache_is_made_again(bench, damage):
    bench.write({"data/a": "1"})
    check = checker(bench, data=["data"])
    check()
    for cached in bench.home.cache.glob("*/*"):
        cached.write_bytes(damage)
    check()
    bench.write({"data/a": "2"})
    with refused(Code.DATA_CHANGED, "data/a"):
        check()


def test_data_that_holds_the_study_the_home_and_a_mount_is_pinned_without_them(bench):
    shutil.rmtree(bench.venv)
    check = checker(bench, command=["true"], data=["~"], mounts=["~/cache"])
    write(bench.user, {"cache/model": "", ".scholar/logs/a": ""})
    bench.write({"train.py": "edited"})
    check()
    write(bench.user, {"notes": ""})
    with refused(Code.DATA_CHANGED, "notes was added"):
        check()
