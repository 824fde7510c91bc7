"""Reads back the copy that a command ran in. It follows no link, and runs nothing in it."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from activities.files.ignoring import FileFilter, has_tooling_name, is_never_code
from activities.portable.inspection.paths import printable
from activities.portable.trees import walk
from activities.workspaces.guards import WorkspaceGuard
from domain.core.errors import Code, ScholarError
from domain.core.values import File
from domain.workspaces.paths import Files, folders_above, is_git, workspace_path

_CACHES = ("__pycache__", "_cache", ".pyc", ".hypothesis")


@dataclass
class WorkspaceChanges:
    guard: WorkspaceGuard
    copy: Path
    seen_as: Path
    """Where the command saw the copy."""
    before: Files
    dropped: list[str] = field(default_factory=list)
    """Filled by `files`: what the command made that is not kept, but for caches."""

    def files(self) -> Files:
        found, total = [], 0
        try:
            # Listing comes first, so a copy past a limit is refused before anything is stored.
            for name, status in self._walk():
                found.append((name, status))
                total += status.st_size
                self.guard.check_size(name, status.st_size)
                self.guard.check_totals(len(found), total)
            return {name: self._store(name, status) for name, status in found}
        except OSError as error:
            name = printable(os.path.relpath(error.filename or self.copy, self.copy))
            raise ScholarError(
                Code.FILE_UNUSABLE, f"{name!r:.200} cannot be read: {error.strerror}."
            ) from None

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        for found in walk(self.copy, unlock=True):
            name, status = found.name, found.status()
            if self._is_mount_trace(name, status):
                continue
            if self._is_dropped(name, status):
                found.enter = False
                if not (name.endswith(_CACHES) or self._holds_a_mount(name)):
                    self.dropped.append(printable(name) + "/" * found.is_folder)
                continue
            name = workspace_path(name)  # It refuses a folder that is nested too deeply, too.
            if not found.is_folder:
                yield name, status

    def _is_mount_trace(self, name: str, status: os.stat_result) -> bool:
        """It leaves a link or an empty file where it put something of the study's."""
        is_trace = stat.S_ISLNK(status.st_mode) or (
            stat.S_ISREG(status.st_mode) and not status.st_size
        )
        return (
            is_trace
            and name not in self.before
            and not self.guard.granted.isdisjoint((name, *folders_above(name)))
        )

    def _holds_a_mount(self, name: str) -> bool:
        return any(f"{place}/".startswith(f"{name}/") for place in self.guard.granted)

    def _is_dropped(self, name: str, status: os.stat_result) -> bool:
        is_folder, is_link = stat.S_ISDIR(status.st_mode), stat.S_ISLNK(status.st_mode)
        if is_git(name) or not (is_folder or is_link or stat.S_ISREG(status.st_mode)):
            return True
        if not self.guard.workspace.drops_ignored:
            return False
        path = self.copy / name
        if name in self.guard.tracked:
            return False
        is_never = has_tooling_name(path.name) if is_link else is_never_code(path, is_folder)
        return is_never or self._filter.drops(name, is_folder)

    @cached_property
    def _filter(self) -> FileFilter:
        return FileFilter(self.guard.workspace.exclude, lambda: self.guard.tracked, self._gitignore)

    def _gitignore(self, prefix: str) -> bytes:
        path = self.copy / prefix / ".gitignore"
        if path.is_symlink() or not path.is_file():
            return b""
        self.guard.check_size(f"{prefix}.gitignore", path.stat().st_size)
        return path.read_bytes()

    def _store(self, name: str, status: os.stat_result) -> File:
        path = self.copy / name
        if not stat.S_ISLNK(status.st_mode):
            return self.guard.stored(name, path.read_bytes(), bool(status.st_mode & 0o100))
        target = os.readlink(path)  # noqa: PTH115 (pathlib would respell it)
        if Path(target).is_relative_to(self.seen_as):
            target = os.path.relpath(target, (self.seen_as / name).parent)
        return self.guard.link(name, os.fsencode(target))
