"""Accepts or refuses every change to a workspace, whichever tool made it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pydantic import ByteSize

from activities.execution.commands import granted_places
from activities.files.ignoring import MARKERS, FileFilter, IgnorePatterns, has_tooling_name
from activities.installation.installation import Installation
from activities.workspaces.environments import experiment_environment
from domain.core.errors import Code, ScholarError
from domain.core.values import File, Tree
from domain.study.study_file import STUDY_FILE
from domain.study.workspace import Workspace
from domain.workspaces.paths import Files, by_path, check_shape, folders_above, resolve

_USE_TMP = "Write what need not be kept under /tmp."


@dataclass(frozen=True)
class WorkspaceGuard:
    installation: Installation
    workspace: Workspace

    @cached_property
    def base(self) -> Files:
        return by_path(self.installation.blobs.read_value(self.workspace.base, Tree))

    @cached_property
    def granted(self) -> set[str]:
        """The places of the experiment's data, mounts and environment."""
        environment = experiment_environment(self.installation, self.workspace)
        return granted_places(environment) if environment else set()

    @cached_property
    def tracked(self) -> frozenset[str]:
        """The starting files and their folders, which as in git no ignore pattern drops."""
        return frozenset(name for path in self.base for name in (path, *folders_above(path)))

    def stored(self, path: str, content: bytes, executable: bool = False) -> File:
        self.check_size(path, len(content))
        blob = self.installation.blobs.put(content)
        return File(path=path, sha256=blob.sha256, size=blob.size, executable=executable)

    def link(self, path: str, target: bytes) -> File:
        blob = self.stored(path, target).blob
        return File(path=path, **dict(blob), link=target.decode(errors="surrogateescape"))

    def admit(self, before: Files, after: Files) -> tuple[Files, list[str]]:
        """Checks a change, and gives the files that are kept and those that it made ignored."""
        touched = sorted(p for p in before.keys() | after.keys() if before.get(p) != after.get(p))
        added = [path for path in touched if path not in before]
        check_shape(before, after, added)
        self._check_protected(touched, before, after)
        self._check_granted(added)
        dropped = self._dropped(touched, before, after) if self.workspace.drops_ignored else []
        kept = {path: after[path] for path in after.keys() - dropped}
        self.check_totals(len(kept), sum(file.size for file in kept.values()))
        return kept, dropped

    def is_protected(self, path: str, is_link: bool = False) -> bool:
        """Whether a path may not change, under its own name or that of a link to it."""
        names = [path]
        names += [
            link + path.removeprefix(real)
            for link, real in self._links.items()
            if f"{path}/".startswith(f"{real}/")
        ]
        return any(
            self._protected.verdict(name, is_folder=False)
            or (is_link and self._protected.verdict(name, is_folder=True))
            or any(self._protected.verdict(folder, True) for folder in folders_above(name))
            for name in names
        )

    def check_size(self, path: str, size: int) -> None:
        if size > (most := self.installation.settings.snapshot.max_file_size):
            raise ScholarError(
                Code.LIMIT_EXCEEDED,
                f"`{path}` is {ByteSize(size).human_readable()}, and a file may be "
                f"{most.human_readable()} (`snapshot.max_file_size`). {_USE_TMP}",
            )

    def check_totals(self, count: int, size: int) -> None:
        limits = self.installation.settings.snapshot
        if count > limits.max_files:
            most = f"{limits.max_files:,} files (`snapshot.max_files`)"
        elif size > limits.max_total_size:
            most = f"{limits.max_total_size.human_readable()} (`snapshot.max_total_size`)"
        else:
            return
        raise ScholarError(Code.LIMIT_EXCEEDED, f"the workspace would pass {most}. {_USE_TMP}")

    @cached_property
    def _protected(self) -> IgnorePatterns:
        return IgnorePatterns.typed(self.workspace.protected)

    @cached_property
    def _links(self) -> dict[str, str]:
        links = (path for path, file in self.base.items() if file.link is not None)
        return {path: real for path in links if (real := resolve(self.base, path))}

    def _check_protected(self, touched: Iterable[str], before: Files, after: Files) -> None:
        for path in touched:
            is_link = any(path in side and side[path].link for side in (before, after))
            if self.is_protected(path, is_link):
                how = "added" if path not in before else "changed" if path in after else "removed"
                raise _protected(f"`{path}` would be {how}")
        for path, real in self._links.items():
            if path in after and resolve(after, path) != real and self.is_protected(path, True):
                raise _protected(f"`{path}` would lead elsewhere")

    def _check_granted(self, added: Iterable[str]) -> None:
        above = {folder for place in self.granted for folder in folders_above(place)}
        for path in added:
            if path in above or self.granted.intersection((path, *folders_above(path))):
                raise ScholarError(
                    Code.DATA_SHADOWED,
                    f"`{path}` is where the study's data, mounts or environment are, which are no "
                    "part of the workspace. Choose another place.",
                )
            if path == STUDY_FILE and self.workspace.design:
                raise _protected(f"{STUDY_FILE} would be added")

    def _dropped(self, touched: list[str], before: Files, after: Files) -> list[str]:
        written = [path for path in touched if path in after]
        if ignored := self._ignored(after, written, self.tracked):
            raise ScholarError(
                Code.PATH_IGNORED,
                f"`{ignored[0]}` would not be kept, since a job's snapshot leaves it out: it is a "
                "cache or an `.env` file, or `.gitignore` or `exclude` names it. Choose another "
                "name or place.",
            )
        if not any(path.rpartition("/")[2] == ".gitignore" for path in touched):
            return []
        # Where the patch is applied outside git, no file counts as tracked.
        protected = [path for path in after if self.is_protected(path)]
        already = self._ignored(before, protected, frozenset())
        if lost := set(self._ignored(after, protected, frozenset())).difference(already):
            raise _protected(f"`.gitignore` would drop `{min(lost)}`")
        return self._ignored(after, sorted(after), self.tracked)

    def _ignored(self, files: Files, paths: Iterable[str], tracked: frozenset[str]) -> list[str]:
        def gitignore(prefix: str) -> bytes:
            file = files.get(f"{prefix}.gitignore")
            return self.installation.blobs.read(file.blob) if file and not file.link else b""

        def is_dropped(name: str, is_folder: bool) -> bool:
            folder, _, last = name.rpartition("/")
            is_never = has_tooling_name(last) or bool(folder and last in MARKERS)
            return (is_never and name not in self.tracked) or file_filter.drops(name, is_folder)

        file_filter = FileFilter(self.workspace.exclude, lambda: tracked, gitignore)
        return [
            path
            for path in paths
            if any(is_dropped(folder, True) for folder in folders_above(path))
            or is_dropped(path, False)
        ]


def _protected(what: str) -> ScholarError:
    return ScholarError(
        Code.PATH_PROTECTED, f"{what}, and it is protected. Reach your aim by changing other files."
    )
