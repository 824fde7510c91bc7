"""What a snapshot leaves out: what is never code, and what the researcher's patterns name."""

import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from domain.manuscript.ledger import is_exported

EXPORT_MARKER = ".scholar-export"
BUNDLE_COMMENT = b"durable-scholar bundle"
_LARGEST_EXPORT = 8 * 2**20

_CLUTTER = re.compile(
    r"\.(git|hg|svn|bzr|jj|cache|ipynb_checkpoints|DS_Store)|__pycache__|Thumbs\.db"
    r"|\.env(rc|\..*)?|.*\.(env|sw[op])|\.nfs[0-9a-f]+"
)
_TOOLING = re.compile(
    r"\.(mypy_cache|pytest_cache|ruff_cache|hypothesis|tox|nox|pixi|eggs|idea|vscode)"
    r"|node_modules|.*\.(egg-info|py[co])|.*~|\.#.*"
)


def is_clutter(name: str) -> bool:
    """Version control, caches and `.env` files, which belong neither to code nor to data."""
    return bool(_CLUTTER.fullmatch(name))


def is_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))


def is_never_code(path: Path, is_folder: bool) -> bool:
    if is_clutter(path.name) or _TOOLING.fullmatch(path.name):
        return True
    if is_folder:
        markers = (EXPORT_MARKER, "CACHEDIR.TAG")
        return is_environment(path) or any(os.path.lexists(path / name) for name in markers)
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
