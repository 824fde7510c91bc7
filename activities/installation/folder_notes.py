"""Notes where each project's study folder is, so that the project follows it when it moves.

The notes lie beside the record, which itself holds no path of this machine.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from activities.files.folder_identity import FolderIdentity
from activities.installation.installation import Installation
from activities.portable.home import Home
from domain.core.values import Blob, Value
from domain.study.sites import Site
from domain.study.study_file import STUDY_FILE
from outbox.disk import write_atomically


class FolderNote(Value):
    path: Path
    identity: FolderIdentity
    earlier: tuple[Path, ...] = ()
    """The paths that it has left, which the sites of older plans still name."""

    @property
    def has_left(self) -> bool:
        """Whether the folder is no longer at its path, though a link or another folder may be."""
        is_there = self.identity.is_same(FolderIdentity.of(self.path))
        return not is_there or self.path.resolve() != self.path

    def is_of(self, folder: Path, identity: FolderIdentity) -> bool:
        """Whether this is the very folder that was noted, at its old path or a new one."""
        if self.identity.is_same(identity):
            return folder == self.path or self.has_left
        is_like = self.identity.may_have_moved_to(identity)
        return is_like and self.has_left and not self.identity.find_near(self.path)


def read_note(home: Home, project: str) -> FolderNote | None:
    with suppress(FileNotFoundError, ValueError):
        return FolderNote.model_validate(json.loads((home.folders / project).read_bytes()))
    return None


def all_notes(home: Home) -> Iterator[tuple[str, FolderNote]]:
    for path in home.folders.glob("[!.]*"):
        if note := read_note(home, path.name):
            yield path.name, note


def write_note(home: Home, project: str, folder: Path) -> None:
    if (identity := FolderIdentity.of(folder)) is None:
        return
    before = read_note(home, project)
    earlier = before.earlier if before else ()
    if before and before.path != folder and before.has_left:
        earlier = tuple(dict.fromkeys([*earlier, before.path]))
    if (note := FolderNote(path=folder, identity=identity, earlier=earlier)) != before:
        # Python's own JSON also takes a path that is not UTF-8.
        text = json.dumps(note.model_dump(), default=_plain)
        write_atomically(home.folders / project, text.encode())


def _plain(value: Path | frozenset[str]) -> object:
    return str(value) if isinstance(value, Path) else sorted(value)


def current_site(installation: Installation, project: str, stored: Blob) -> Site:
    """A plan's site, with the paths that the study folder and what lies in it have now."""
    site, note = installation.blobs.read_value(stored, Site), read_note(installation.home, project)
    old = Path(site.folder)
    if note is None or old not in (note.path, *note.earlier):
        return site
    new = note.path
    if not os.path.lexists(new / STUDY_FILE) and note.has_left:
        new = note.identity.find_near(new) or new
    if new == old:
        return site
    while old.name == new.name and not os.path.lexists(old.parent):  # A folder above it has moved.
        old, new = old.parent, new.parent
    return site.moved(str(old), str(new))
