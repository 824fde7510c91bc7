"""Reads the copy that a task has left. No link in it is followed, since the task made them."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from activities.checks.scans import CACHES, PACKAGES, kind_of, sha256_of
from activities.installation.installation import Installation
from activities.portable.inspection.paths import printable
from activities.portable.trees import walk
from domain.checks.sources import Contents, FileKind
from domain.core.errors import Code, ScholarError
from domain.core.values import File, Tree


def contents_after(copy: Path, source: Tree) -> Contents:
    """The hashes of the source's files in a task's copy, less those gone or unreadable."""
    root = os.path.realpath(copy)
    found: dict[str, tuple[FileKind, str]] = {}

    @cache
    def is_real(folder: str) -> bool:
        return os.path.realpath(folder) == folder

    for file in source.files:
        path = f"{root}/{file.path}"
        with suppress(OSError):
            if not is_real(path.rpartition("/")[0]):
                continue
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode):
                target = os.readlink(os.fsencode(path))  # noqa: PTH115
                found[file.path] = "link", hashlib.sha256(target).hexdigest()
            elif stat.S_ISREG(status.st_mode) and status.st_size == file.size:
                found[file.path] = kind_of(status), sha256_of(path, status.st_size)
            else:
                found[file.path] = "file", f"{status.st_size} other bytes"
    return found


def products_of(installation: Installation, copy: Path, given: Collection[str]) -> Tree:
    """Stores the files that a task added to its copy, outside the paths that it was `given`."""
    limits, blobs, root = installation.settings.checks, installation.blobs, copy.resolve()
    added, size, files = [], 0, []
    try:
        for name, status in _added(root, given):
            added.append((name, status))
            size += status.st_size
            if len(added) > limits.max_files or size > limits.max_total_size:
                raise ScholarError(
                    Code.LIMIT_EXCEEDED,
                    "it wrote more than `checks.max_files` or `checks.max_total_size` allows to "
                    "be handed to the tasks that need it.",
                )
        for name, status in added:
            if not stat.S_ISLNK(status.st_mode):
                is_executable = kind_of(status) == "executable"
                blob = blobs.put_file(root / name)
                files.append(File(path=name, **dict(blob), executable=is_executable))
            elif (target := Path(os.path.realpath(root / name))).is_relative_to(root):
                link = printable(os.path.relpath(target, (root / name).parent))
                files.append(File(path=name, **dict(blobs.put(link.encode())), link=link))
    except OSError as error:
        raise ScholarError(
            Code.FILE_UNUSABLE, f"what it wrote cannot be read: {error.strerror}."
        ) from None
    return Tree(files=tuple(sorted(files, key=lambda file: file.path)))


def _added(root: Path, given: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
    for found in walk(root):
        is_cache = found.base == PACKAGES or CACHES.fullmatch(found.base)
        if found.name in given or is_cache or printable(found.name) != found.name:
            found.enter = False
        elif found.is_link or found.is_file:
            yield found.name, found.status()
