"""Knows which project is a folder's: the one that its study.toml names, else the one it ran."""

import hashlib
import itertools
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from activities.files.folder_identity import FolderIdentity
from activities.installation.folder_notes import all_notes, read_note, write_note
from activities.installation.installation import Installation
from activities.study.study_file import named_project
from domain.core.errors import Code, ScholarError
from domain.core.values import slug
from domain.process.project import Project
from domain.study.study_file import STUDY_FILE
from outbox.disk import write_atomically


def project_ids(installation: Installation, folder: Path) -> tuple[str | None, str]:
    """The folder's latest project, if it has one, and the id that its next would get.

    If the folder has moved, that is noted, so that the project's jobs find it from now on.
    """
    ids, following = _projects_of(installation, folder)
    for id in ids:
        if (note := read_note(installation.home, id)) is None or note.path != folder:
            with suppress(OSError, ScholarError):  # On a full disk the project is still found.
                write_note(installation.home, id, folder)
    return (ids[-1] if ids else None), following


def remember_folder(installation: Installation, project: str, folder: Path) -> None:
    """Notes the folder, as it is now, for the project that takes it in and for its earlier ones."""
    for id in {project, *_projects_of(installation, folder)[0]}:
        write_note(installation.home, id, folder)


def _projects_of(installation: Installation, folder: Path) -> tuple[list[str], str]:
    """The projects that this very folder ran, wherever it was, else those of its path. The oldest
    is first. With them comes the id that its next would get."""
    home, identity = installation.home, FolderIdentity.of(folder)
    notes, (begun_here, following) = dict(all_notes(home)), _ids_of_path(installation, folder)
    own = {id: n for id, n in notes.items() if id in begun_here or not (home.joined / id).exists()}
    unnoted = [id for id in begun_here if id not in notes]

    def oldest_first(ids: Iterable[str]) -> list[str]:
        projects = (p for p in map(installation.project, ids) if p.exists)
        return [p.id for p in sorted(projects, key=lambda p: (p.created_at, p.id))]

    same = oldest_first(id for id, n in own.items() if identity and n.is_of(folder, identity))
    at_path = (id for id, note in own.items() if note.path == folder)
    return same or oldest_first([*at_path, *unnoted]), following


def _ids_of_path(installation: Installation, folder: Path) -> tuple[list[str], str]:
    """The projects that began at this path, and the id that the next would get.

    An id follows from the folder's path, so two commands that race name the same project. It is
    keyed, so that a published id does not give the path away.
    """
    ids = []
    for generation in itertools.count():
        mark = installation.key.sign(b"folder %d " % generation + os.fsencode(folder))
        id = f"{slug(folder.name, 'study')}-{hashlib.sha256(mark).hexdigest()[:8]}"
        if not installation.project(id).exists:
            break
        ids.append(id)
    return ids, id


def joined_project(installation: Installation, folder: Path) -> str | None:
    """The `project` of the folder's study.toml. While that is broken, the one that it last ran."""
    try:
        return named_project(folder, installation.settings.study)
    except ScholarError:
        marks = [m for m in installation.home.joined.glob("[!.]*") if _folder_in(m) == folder]
        return max(marks, key=lambda mark: mark.stat().st_mtime_ns).name if marks else None


def check_join(installation: Installation, p: Project, folder: Path) -> None:
    """Raises unless the folder may be the project's. It may move, but no copy may take over."""
    mark = installation.home.joined / p.id
    if not mark.exists():
        if not (p.opening or p.answers or project_ids(installation, folder)[0] == p.id):
            raise ScholarError(
                Code.INVALID_STUDY,
                f"study.toml: `project` names {p.id}, which began in another folder. Only one "
                "from `scholar new` can be joined. Remove that line to start a project here.",
            )
        return
    first = _folder_in(mark)
    has_study = os.path.lexists(first / STUDY_FILE)
    if first != folder and has_study and joined_project(installation, first) == p.id:
        raise ScholarError(
            Code.CONFLICT,
            f"{p.id} already has its folder, {first}. Remove the `project` line from this "
            "study.toml to start another project, or from that one to move the project here.",
        )


def join(installation: Installation, id: str, folder: Path) -> None:
    """Notes a project's folder beside the record, which itself holds no path of this machine."""
    write_atomically(installation.home.joined / id, os.fsencode(folder))


def _folder_in(mark: Path) -> Path:
    return Path(os.fsdecode(mark.read_bytes())).resolve()
