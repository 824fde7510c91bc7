"""What a snapshot leaves out: what is never code, and what the researcher's patterns name."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from activities.portable.inspection.paths import is_clutter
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


def lines_of(gitignore: bytes) -> list[str]:
    return gitignore.decode("utf-8-sig", "surrogateescape").splitlines()


class IgnoreRule(NamedTuple):
    """One gitignore pattern."""

    prefix: str
    """The folder in which it holds, with a slash."""
    expression: re.Pattern[str]
    leaves_out: bool
    lead: str = ""
    """For a rule that is written further up, the way from there to that folder."""

    def matches(self, path: str, is_folder: bool) -> bool:
        relative = self.lead + path.removeprefix(self.prefix)
        return bool(self.expression.search(relative + "/" * is_folder))


@dataclass(frozen=True)
class IgnorePatterns:
    """Gitignore patterns, strongest first, each with the folder that it is relative to.

    As in git, a pattern is asked about a path itself. The walk answers for the folders above it.
    """

    rules: tuple[IgnoreRule, ...] = ()
    ignores_case: bool = False

    @classmethod
    def typed(cls, lines: Iterable[str]) -> Self:
        """The patterns of a list in study.toml, where people also write `./name`."""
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
                    compiled = re.compile(f"{expression}$", re.IGNORECASE * self.ignores_case)
                    rules.append(IgnoreRule(prefix, compiled, bool(leaves_out)))
        return replace(self, rules=(*reversed(rules), *self.rules))

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True to leave the path out, False to take it back in, None when no pattern matches."""
        return next((rule.leaves_out for rule in self.rules if rule.matches(path, is_folder)), None)


@dataclass
class FileFilter:
    """What `exclude` and git's ignore rules leave out, on a disk or in a tree."""

    exclude: Sequence[str]
    tracked: Callable[[], frozenset[str]]
    """The files that no `.gitignore` drops, and the folders above them."""
    gitignore: Callable[[str], bytes]
    """The content of a folder's `.gitignore`, by the folder's path and a slash."""
    repository: Callable[[str], tuple[IgnorePatterns, frozenset[str]] | None] = lambda _: None
    """For the top folder, and one in which a repository begins: the rules that reach it from
    outside any `.gitignore` in it, and what is tracked there."""
    _tracked_within: set[str] = field(default_factory=set)
    _folders: dict[str, tuple[IgnorePatterns, bool]] = field(default_factory=dict)

    def drops(self, name: str, is_folder: bool) -> bool:
        """Whether the path itself is left out. Its caller answers for the folders above it."""
        return self.excludes(name, is_folder) or (
            self._is_hidden(name, is_folder)
            and name not in self._wanted
            and name not in self._tracked_within
        )

    def excludes(self, name: str, is_folder: bool) -> bool:
        """Whether `exclude` itself names the path, which says that jobs are to do without it."""
        return bool(self._excluded.verdict(name, is_folder))

    def _is_hidden(self, name: str, is_folder: bool) -> bool:
        patterns, is_in_hidden = self._inside(name.rpartition("/")[0])
        return self._excluded.verdict(name, is_folder) is None and (
            is_in_hidden or bool(patterns.verdict(name, is_folder))
        )

    def _inside(self, folder: str) -> tuple[IgnorePatterns, bool]:
        if folder not in self._folders:
            above = self._inside(folder.rpartition("/")[0])[0] if folder else IgnorePatterns()
            prefix = f"{folder}/" if folder else ""
            is_hidden = bool(folder) and self._is_hidden(folder, True)
            if not is_hidden and (found := self.repository(prefix)):
                outer, tracked = found
                above = replace(outer, rules=(*outer.rules, *above.rules))
                self._tracked_within |= tracked
            self._folders[folder] = above.under(prefix, lines_of(self.gitignore(prefix))), is_hidden
        return self._folders[folder]

    @cached_property
    def _excluded(self) -> IgnorePatterns:
        return IgnorePatterns.typed(self.exclude)

    @cached_property
    def _wanted(self) -> frozenset[str]:
        """What an ignored folder is still searched for: tracked files, and `!` in `exclude`."""
        taken_back = [Path(line[1:].lstrip("/")) for line in self.exclude if line.startswith("!")]
        return self.tracked() | {str(folder) for path in taken_back for folder in path.parents}
