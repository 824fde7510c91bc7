"""Lists the source of a folder and hashes it.

Every byte is read every time: no size or time is trusted to say that a file is as it was. Paths are
kept as text, since pathlib would take longer than the hashing.
"""

import hashlib
import os
import re
from collections import Counter, deque
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

from activities.files.git import Git
from activities.files.ignoring import IgnorePatterns
from activities.portable.inspection.paths import printable
from activities.settings.checks import CheckSettings
from domain.checks.manifests import glob_pattern
from domain.checks.options import OPTIONS_FILE, ChecksFile
from domain.checks.sources import Contents, FileKind
from domain.core.errors import Code, ScholarError

PACKAGES = "node_modules"
CACHES = re.compile(
    r"__pycache__|\.(?:mypy_cache|pytest_cache|ruff_cache|import_linter_cache|hypothesis|tox|nox"
    r"|eggs|pixi|cache|turbo|nyc_output|eslintcache|parcel-cache|ipynb_checkpoints|DS_Store|idea"
    r"|coverage(?:\..*)?|#.*|nfs[0-9a-f]+)|Thumbs\.db|.*(?:\.(?:py[co]|egg-info|tsbuildinfo|sw[op])|~)"
)
_SECRETS = r"\.env(?:rc|\.(?!example$|sample$|template$).*)?"
_UNLESS_TRACKED = re.compile(f"{CACHES.pattern}|{_SECRETS}")
_VERSION_CONTROL = {".git", ".hg", ".svn", ".bzr", ".jj"}
_ADVICE = f"If it is not source, add it to .gitignore, or to `outputs` in {OPTIONS_FILE}."
_CHUNK = 1 << 20


class _IgnoreRules(NamedTuple):
    """Ignore patterns, with one expression that rules most names out before they are tried."""

    patterns: IgnorePatterns = IgnorePatterns()
    names: re.Pattern[str] = re.compile("(?!)")

    def under(self, prefix: str, lines: list[str]) -> Self:
        rules = (line.rstrip().rstrip("/") for line in lines if not line.startswith("#"))
        names = {_loose_pattern(rule.removeprefix("!").rpartition("/")[2]) for rule in rules}
        either = re.compile("|".join([*names, self.names.pattern]), re.DOTALL)
        return type(self)(self.patterns.under(prefix, lines), either)


def _loose_pattern(glob: str) -> str:
    """A regular expression that matches at least the names that the glob does."""
    start, bracket, _ = re.sub(r"[\\]", "[", glob).partition("[")
    parts = re.split(r"[*?]+", start + "*" * bool(bracket))
    if parts == ["", ""] or len(parts) > 2:
        return f".*{re.escape(max(parts, key=len))}.*"
    return ".*".join(map(re.escape, parts))


@dataclass
class SourceScan:
    """The listing of a folder's source. What `walk` found stays, even if it ends in a refusal."""

    folder: Path
    options: ChecksFile
    settings: CheckSettings
    apart: Path
    """SCHOLAR_HOME, which may lie in the folder."""
    git_timeout: float
    files: dict[str, os.stat_result] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    installed: list[str] = field(default_factory=list)
    """The paths of the virtual environments and `node_modules` that were found."""

    def walk(self) -> None:
        """Lists the folder level by level, so the top's manifests are found however large it is."""
        pending, size, escaping = deque([("", _IgnoreRules(), False)]), 0, list[str]()
        try:
            while pending:
                prefix, ignoring, hidden = pending.popleft()
                size += self._list(prefix, ignoring, hidden, pending, escaping)
                self._check_limits(size)
        except OSError as error:
            raise self._unreadable(error) from None
        if escaping:
            name = printable(min(escaping))
            raise ScholarError(
                Code.LINK_ESCAPES, f"{name} is a link that leaves the folder. {_ADVICE}"
            )
        for name in (*self.files, *self.links, *self.links.values()):
            if not name.isascii() and printable(name) != name:
                raise ScholarError(
                    Code.FILE_UNUSABLE, f"the name {printable(name)} is not UTF-8. Rename the file."
                )

    def contents(self) -> Contents:
        root = f"{self.folder}/"
        found: dict[str, tuple[FileKind, str]] = {
            name: ("link", hashlib.sha256(target.encode()).hexdigest())
            for name, target in self.links.items()
        }
        try:
            for name, status in self.files.items():
                found[name] = kind_of(status), sha256_of(root + name, status.st_size)
        except OSError as error:
            raise self._unreadable(error) from None
        return found

    def _list(
        self,
        prefix: str,
        ignoring: _IgnoreRules,
        hidden: bool,
        pending: deque[tuple[str, _IgnoreRules, bool]],
        escaping: list[str],
    ) -> int:
        with os.scandir(f"{self.folder}/{prefix}") as found:
            entries = {entry.name: entry for entry in found}
        if (own := entries.get(".gitignore")) and own.is_file(follow_symlinks=False):
            text = Path(own).read_text("utf-8-sig", "surrogateescape")
            ignoring = ignoring.under(prefix, text.splitlines())
        size, options = 0, self.options
        for name, entry in entries.items():
            path, is_plain = prefix + name, entry.is_file(follow_symlinks=False)
            is_folder = not is_plain and os.path.isdir(entry)  # noqa: PTH112
            if name in _VERSION_CONTROL or (is_folder and self._is_apart(entry, path)):
                continue
            if options.outputs and self._outputs.fullmatch(path):
                continue
            left_out = bool(
                hidden
                or (ignoring.names.fullmatch(name) and ignoring.patterns.verdict(path, is_folder))
                or _UNLESS_TRACKED.fullmatch(name)
                or (is_folder and os.access(f"{entry.path}/CACHEDIR.TAG", os.F_OK))
            )
            if left_out and not self._is_wanted(path):
                continue
            if is_plain:
                self.files[path] = status = entry.stat(follow_symlinks=False)
                size += status.st_size
            elif entry.is_symlink():
                if (target := Path(os.path.realpath(entry))).is_relative_to(self.folder):
                    self.links[path] = os.path.relpath(target, Path(entry).parent)
                else:
                    escaping.append(path)
            elif is_folder:  # A FIFO, socket or device has no content.
                pending.append((f"{path}/", ignoring, left_out))
        return size

    def _is_apart(self, entry: os.DirEntry[str], path: str) -> bool:
        markers = (f"{entry.path}/{name}" for name in ("pyvenv.cfg", "conda-meta"))
        if entry.name == PACKAGES or any(os.access(marker, os.F_OK) for marker in markers):
            self.installed.append(path)
            return True
        return entry.path == str(self.apart)

    def _is_wanted(self, path: str) -> bool:
        is_cache = CACHES.fullmatch(path.rpartition("/")[2])
        return path in self._tracked or bool(not is_cache and self._included.fullmatch(path))

    @cached_property
    def _tracked(self) -> frozenset[str]:
        try:
            return Git(os.defpath, self.git_timeout).tracked(self.folder)
        except ScholarError as error:
            if error.code is Code.FILE_UNUSABLE:  # Checks need no repository, and publish nothing.
                return frozenset()
            raise

    @cached_property
    def _outputs(self) -> re.Pattern[str]:
        return glob_pattern(self.options.outputs)

    @cached_property
    def _included(self) -> re.Pattern[str]:
        """Matches the paths under `include`, the folders above them, and all that is below."""
        paths = (f"{glob}/**".split("/") for glob in self.options.include)
        return glob_pattern(p for parts in paths for p in accumulate(parts, "{}/{}".format))

    def _check_limits(self, size: int) -> None:
        limits, is_many = self.settings, len(self.files) + len(self.links) > self.settings.max_files
        if not is_many and size <= limits.max_total_size:
            return
        shares = Counter(dict.fromkeys((name.partition("/")[0] for name in self.links), 1))
        for name, status in self.files.items():
            shares[name.partition("/")[0]] += 1 if is_many else status.st_size
        limit = (
            f"{limits.max_files:,} files (`checks.max_files`)"
            if is_many
            else f"{limits.max_total_size.human_readable()} (`checks.max_total_size`)"
        )
        largest = printable(shares.most_common(1)[0][0])
        raise ScholarError(
            Code.LIMIT_EXCEEDED,
            f"the source is more than {limit}, and {largest} is the largest part. {_ADVICE}",
        )

    def _unreadable(self, error: OSError) -> ScholarError:
        name = printable(os.path.relpath(error.filename or self.folder, self.folder))
        return ScholarError(
            Code.FILE_UNUSABLE, f"{name} cannot be read: {error.strerror}. {_ADVICE}"
        )


def kind_of(status: os.stat_result) -> FileKind:
    return "executable" if status.st_mode & 0o100 else "file"


def sha256_of(path: str, size: int) -> str:
    """A file's SHA-256, following no link. `size` only spares a small file a second read."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        content = hashlib.sha256(first := os.read(descriptor, min(size + 1, _CHUNK)))
        if len(first) != size or size == _CHUNK:
            while chunk := os.read(descriptor, _CHUNK):
                content.update(chunk)
        return content.hexdigest()
    finally:
        os.close(descriptor)
