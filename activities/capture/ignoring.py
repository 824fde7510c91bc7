"""What a snapshot leaves out: what is never code, and what the researcher's patterns name."""

import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from activities.capture.paths import is_clutter
from domain.manuscript.ledger import is_exported

EXPORT_MARKER = ".scholar-export"
BUNDLE_COMMENT = b"durable-scholar bundle"
MARKERS = (EXPORT_MARKER, "CACHEDIR.TAG", "pyvenv.cfg", "conda-meta")
"""A folder that holds one of these is no code."""
_LARGEST_EXPORT = 8 * 2**20

_TOOLING = re.compile(
    r"\.(mypy_cache|pytest_cache|ruff_cache|hypothesis|tox|nox|pixi|eggs|idea|vscode)"
    r"|node_modules|.*\.(egg-info|py[co])|.*~|\.#.*"
)


def has_tooling_name(name: str) -> bool:
    return is_clutter(name) or bool(_TOOLING.fullmatch(name))


def is_never_code(path: Path, is_folder: bool) -> bool:
    if has_tooling_name(path.name):
        return True
    if is_folder:
        return any(os.path.lexists(path / name) for name in MARKERS)
    if path.suffix.lower() == ".zip" and path.is_file():
        with suppress(zipfile.BadZipFile, OSError, ValueError), zipfile.ZipFile(path) as archive:
            return archive.comment.startswith(BUNDLE_COMMENT)
    if path.name.endswith((".tex", ".pdf", "runs.csv")) and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return is_exported(file.read(_LARGEST_EXPORT))
    return False


@dataclass(frozen=True)
class Patterns:
    """Gitignore patterns, strongest first, each with the folder that it is relative to.

    As in git, a pattern is asked about a path itself. The walk answers for the folders above it.
    """

    rules: tuple[tuple[str, re.Pattern[str], bool], ...] = ()

    @classmethod
    def typed(cls, lines: Iterable[str]) -> Self:
        """From a list in study.toml, where people also write `./name`."""
        return cls().under("", (line[1:] if line.startswith("./") else line for line in lines))

    def under(self, prefix: str, lines: Iterable[str]) -> Self:
        rules = []
        for line in lines:
            # Git skips a malformed pattern, and its `a/**` does not match `a` itself.
            with suppress(ValueError, re.error):
                expression, leaves_out = GitIgnoreSpecPattern.pattern_to_regex(
                    re.sub(r"/\*\*(/?)$", r"/**/*\1", line)
                )
                if expression is not None:
                    rules.append((prefix, re.compile(f"{expression}$"), bool(leaves_out)))
        return type(self)((*reversed(rules), *self.rules))

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True to leave the path out, False to take it back in, None when no pattern matches."""
        for prefix, expression, leaves_out in self.rules:
            if expression.search(path.removeprefix(prefix) + "/" * is_folder):
                return leaves_out
        return None


@dataclass
class Sieve:
    """What `exclude` and the `.gitignore` files leave out, on a disk or in a tree."""

    exclude: Sequence[str]
    tracked: Callable[[], frozenset[str]]
    """The files that no `.gitignore` drops, and the folders above them."""
    gitignore: Callable[[str], bytes]
    """The content of a folder's `.gitignore`, by the folder's path and a slash."""
    _folders: dict[str, tuple[Patterns, bool]] = field(default_factory=dict)

    def drops(self, name: str, is_folder: bool) -> bool:
        """Answers for a path itself. Its caller answers for the folders above it."""
        return bool(self._excluded.verdict(name, is_folder)) or (
            self._is_hidden(name, is_folder) and name not in self._wanted
        )

    def _is_hidden(self, name: str, is_folder: bool) -> bool:
        patterns, is_in_hidden = self._inside(name.rpartition("/")[0])
        return self._excluded.verdict(name, is_folder) is None and (
            is_in_hidden or bool(patterns.verdict(name, is_folder))
        )

    def _inside(self, folder: str) -> tuple[Patterns, bool]:
        if folder not in self._folders:
            above = self._inside(folder.rpartition("/")[0])[0] if folder else Patterns()
            prefix = f"{folder}/" if folder else ""
            lines = self.gitignore(prefix).decode("utf-8-sig", "surrogateescape").splitlines()
            is_hidden = bool(folder) and self._is_hidden(folder, True)
            self._folders[folder] = above.under(prefix, lines), is_hidden
        return self._folders[folder]

    @cached_property
    def _excluded(self) -> Patterns:
        return Patterns.typed(self.exclude)

    @cached_property
    def _wanted(self) -> frozenset[str]:
        """What an ignored folder is still searched for: tracked files, and `!` in `exclude`."""
        taken_back = [Path(line[1:].lstrip("/")) for line in self.exclude if line.startswith("!")]
        return self.tracked() | {str(folder) for path in taken_back for folder in path.parents}


def tracked_by_git(folder: Path, search_path: str, timeout: float) -> frozenset[str]:
    """The tracked files and the folders above them. Empty outside a repository."""
    git = shutil.which("git", path=search_path) or shutil.which("git")
    if git is None or not any(os.path.lexists(p / ".git") for p in (folder, *folder.parents)):
        return frozenset()
    listed = subprocess.run(
        [git, "-c", "core.fsmonitor=false", "ls-files", "-z", "--recurse-submodules"],
        cwd=folder,
        env={"PATH": search_path, "HOME": str(Path.home())},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=timeout,
    )
    files = set(os.fsdecode(listed.stdout).split("\0")) - {""}
    folders = {PurePosixPath(folder) for folder in {file.rpartition("/")[0] for file in files}}
    return frozenset(files).union(str(p) for folder in folders for p in (folder, *folder.parents))
