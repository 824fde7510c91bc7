"""Freezes the code of a study folder as a tree of blobs."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import ByteSize

from activities.files.credentials.snapshots import SnapshotScreen
from activities.files.git import Git
from activities.files.ignoring import FileFilter, is_never_code
from activities.files.repositories import FolderRules
from activities.portable.inspection.paths import is_environment, printable
from activities.portable.trees import walk
from activities.settings.snapshots import SnapshotSettings
from domain.core.errors import Code, ScholarError
from domain.core.values import File, Tree
from outbox.blobs import Blobs

_ADVICE = "If jobs read it, list it under `data` in study.toml. If not, add it to `exclude`."


@dataclass(frozen=True)
class CodeSnapshot:
    folder: Path
    apart: Collection[Path]
    """The paths to leave out, since they are pinned in another way or not at all."""
    exclude: Sequence[str]
    git: Git
    settings: SnapshotSettings
    passed_over: list[str] = field(default_factory=list)
    """Filled by the listing: what is left out though `exclude` does not name it. The name of a
    folder ends in a slash."""
    folders: list[str] = field(default_factory=list)
    """Filled by the listing: the folders that it searched, each with a slash at its end."""

    def take(self, blobs: Blobs, screen: SnapshotScreen | None = None) -> Tree:
        screen = screen or SnapshotScreen()
        if is_environment(self.folder):
            raise ScholarError(
                Code.FILE_UNUSABLE,
                "the study folder is itself an environment. Make that in a subfolder, as .venv.",
            )
        try:
            # Listing comes first, so a folder past a limit is refused before anything is stored.
            names = screen.publishable(self.folder, self._within_limits())
            screen.note_ignored(self.passed_over)
            files = [self._store(name, blobs) for name in names]
        except OSError as error:
            name = printable(os.path.relpath(error.filename or self.folder, self.folder))
            raise ScholarError(
                Code.FILE_UNUSABLE,
                f"{name} cannot be read: {error.strerror}. Put that right, or add it to `exclude`.",
            ) from None
        return Tree(files=tuple(files))

    def listing(self) -> Iterator[tuple[str, int]]:
        """The name and size of each file and link that is not left out."""
        for found in walk(self.folder):
            name, path, is_link, found.enter = found.name, found.path, found.is_link, False
            is_folder = found.is_folder or (is_link and os.path.isdir(path))  # noqa: PTH112
            if path in self.apart or (is_link and any(path in p.parents for p in self.apart)):
                continue
            if self._filter.drops(name, is_folder) or is_never_code(path, is_folder):
                if not self.excludes(name, is_folder):
                    self.passed_over.append(name + "/" * is_folder)
            elif found.is_folder:
                self.folders.append(f"{name}/")
                found.enter = True
            elif is_link or found.is_file:  # A FIFO, socket or device has no content to freeze.
                yield name, found.status().st_size

    def excludes(self, name: str, is_folder: bool) -> bool:
        """Whether `exclude` names the path, which says that jobs are to do without it."""
        return self._filter.excludes(name, is_folder)

    def _within_limits(self) -> list[str]:
        limits = self.settings
        names: list[str] = []
        counts, sizes = Counter[str](), Counter[str]()
        for name, size in self.listing():
            if printable(name) != name:
                raise ScholarError(
                    Code.FILE_UNUSABLE,
                    f"the name {printable(name)} is not UTF-8. Rename the file, or `exclude` it.",
                )
            if size > limits.max_file_size:
                raise ScholarError(
                    Code.LIMIT_EXCEEDED,
                    f"{name} is {ByteSize(size).human_readable()}, and a file of code may be "
                    f"{limits.max_file_size.human_readable()} (`snapshot.max_file_size`). "
                    + _ADVICE,
                )
            names.append(name)
            counts[name.partition("/")[0]] += 1
            sizes[name.partition("/")[0]] += size
            if len(names) > limits.max_files:
                raise _too_much(f"{limits.max_files:,} files (`snapshot.max_files`)", counts)
        if sizes.total() > limits.max_total_size:
            most = limits.max_total_size.human_readable()
            raise _too_much(f"{most} (`snapshot.max_total_size`)", sizes)
        return sorted(names)

    @cached_property
    def _filter(self) -> FileFilter:
        exclude = [line.replace(f"{self.folder}/", "/") for line in self.exclude]
        return FolderRules(self.folder, self.git).sieve(exclude)

    def _store(self, name: str, blobs: Blobs) -> File:
        path = self.folder / name
        if not path.is_symlink():
            blob = blobs.put(path.read_bytes())
            executable = bool(path.stat().st_mode & 0o100)
            return File(path=name, sha256=blob.sha256, size=blob.size, executable=executable)
        target = Path(os.path.realpath(path))
        if not target.is_relative_to(self.folder):
            raise ScholarError(
                Code.LINK_ESCAPES, f"{name} is a link that leaves the study folder. {_ADVICE}"
            )
        link = printable(os.path.relpath(target, path.parent))
        sha256 = hashlib.sha256(link.encode()).hexdigest()
        return File(path=name, sha256=sha256, size=blobs.put(link.encode()).size, link=link)


def _too_much(limit: str, shares: Counter[str]) -> ScholarError:
    [(largest, _)] = shares.most_common(1)
    return ScholarError(
        Code.LIMIT_EXCEEDED,
        f"the study's code is more than {limit}, and {largest} is the largest part. {_ADVICE}",
    )
