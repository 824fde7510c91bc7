"""Decides which files of a study folder a snapshot must not hold."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from activities.files.credentials.files import CredentialScreen, Objection, refusal
from domain.core.values import Tree
from domain.credentials.files import is_named_like_credentials, is_source

_README = re.compile(r"(?:^|/)readme[^/]*$", re.IGNORECASE)
"""A `setup.py` names it, yet no job needs it."""


@dataclass(frozen=True)
class SnapshotScreen:
    """Leaves out files of credentials, and refuses a key in a file that jobs cannot do without."""

    screen: CredentialScreen = field(default_factory=CredentialScreen)
    words: Sequence[str] = ()
    """The study's commands, arms and variables, which may name a file."""
    recorded: Tree | None = None
    """The project's last snapshot. One that an earlier release took may hold credentials. It stands
    until the code is edited, so that no run is outdated, and the bundle withholds those files."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Filled by `publishable`: the reason for each file, by its name."""

    def publishable(self, folder: Path, names: Sequence[str]) -> list[str]:
        links = [name for name in names if (folder / name).is_symlink()]
        files = sorted({*names} - {*links})
        found = (self.screen.objection(name, (folder / name).read_bytes()) for name in files)
        objections = [objection for objection in found if objection]
        self.left_out.update((objection.path, objection.reason) for objection in objections)
        if objections and self._is_as_recorded(folder, files):
            return list(names)
        if refused := list(self._needed(folder, files, objections)):
            raise refusal(refused)
        for name in links:
            target = os.path.relpath(os.path.realpath(folder / name), folder)
            if target in self.left_out or self._is_named(name) or self._is_named(target):
                self.left_out[name] = "a link to credentials"
        return [name for name in names if name not in self.left_out]

    def note_ignored(self, names: Iterable[str]) -> None:
        """Adds the credentials that other rules had left out already, such as `.env`."""
        for name in (name.rstrip("/") for name in names):
            if self._is_named(name) and not is_source(name, b""):
                self.left_out[name] = "a file of credentials"

    def _is_as_recorded(self, folder: Path, files: Sequence[str]) -> bool:
        hashes = {file.path: file.sha256 for file in self.recorded.files} if self.recorded else {}
        return all(
            name in hashes
            and hashes[name] == hashlib.sha256((folder / name).read_bytes()).hexdigest()
            for name in files
        )

    def _is_named(self, name: str) -> bool:
        return is_named_like_credentials(name) and not self.screen.allows(name)

    def _needed(
        self, folder: Path, files: Sequence[str], objections: Sequence[Objection]
    ) -> Iterator[Objection]:
        """The files that jobs cannot do without: source code, and settings that the code names."""
        yield from (objection for objection in objections if objection.is_source)
        others = (o for o in objections if not (o.is_source or o.is_whole))
        if settings := [o for o in others if not _README.search(o.path)]:
            code = ((folder / name).read_bytes() for name in files if is_source(name, b""))
            named = set[bytes]()
            for text in (" ".join(self.words).encode(), *code):
                named.update(re.findall(rb"[\w.+-]+", text))
            for objection in settings:
                if PurePosixPath(objection.path).name.encode() in named:
                    yield objection
