"""Knows which project is a folder's: the one that its study.toml names, else its path's."""

import hashlib
import itertools
import os
from pathlib import Path

from activities.installation.installation import Installation
from activities.study.study_file import named_project
from domain.core.errors import Code, ScholarError
from domain.core.values import slug
from domain.process.project import Project
from domain.study.study_file import STUDY_FILE
from outbox.disk import write_atomically


def project_ids(installation: Installation, folder: Path) -> tuple[str | None, str]:
    """The latest project of the folder's path, if it has one, and the id that its next would get.

    An id follows from the folder's path, so two commands that race name the same project. It is
    keyed, so that a published id does not give the path away.
    """
    latest = None
    for generation in itertools.count():
        mark = installation.key.sign(b"folder %d " % generation + os.fsencode(folder))
        id = f"{slug(folder.name, 'study')}-{hashlib.sha256(mark).hexdigest()[:8]}"
        if not installation.project(id).exists:
            break
        latest = id
    return latest, id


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
