"""Notes what a copy would lose of the study folder: file times, and what is left out."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from activities.files.ignoring import is_never_code
from activities.files.snapshots import CodeSnapshot
from activities.portable.inspection.paths import printable
from activities.portable.inspection.unfetched import unfetched_submodules
from domain.core.values import Tree
from domain.credentials.context import is_credential_name
from domain.credentials.files import is_credential_file, is_named_like_credentials
from domain.snapshots.absences import AbsentPath
from domain.snapshots.file_times import older_files
from domain.snapshots.pointers import LARGEST_POINTER, dvc_outputs, pointer_tool
from domain.snapshots.sources import SnapshotSources
from domain.study.sites import FolderFacts
from outbox.blobs import Blobs

_VARIABLES_FILE = re.compile(r"(?:.*/)?(?:\.env(?:rc|\.[^/]*)?|[^/]*\.env)")
_VARIABLE = re.compile(r"""^[ \t]*(?:export +)?(\w+) *= *["']?([^\s"'#]*)""", re.MULTILINE)
_NUMBER = re.compile(r"(?i)[-+]?[\d.]{1,12}(?:e[-+]?\d+)?|true|false")
_OF_AN_ACCOUNT = re.compile(
    r"(?i)(?:wandb|mlflow|comet|neptune|clearml|aws|kaggle|slack)_.*"
    r"|(?:.*_)?(?:key|user(?:name)?|login|email|account|org(?:anization)?|(?:key|client|org)_id)"
)
_TRACKERS = ("wandb", ".wandb", "mlruns", "lightning_logs", ".neptune", ".aim", ".dvc")
_MOST_IN_A_FOLDER = 300
_HEAD_BYTES = 8192
_MOST_ABSENCES = 10_000


def with_folder_facts(
    snapshot: CodeSnapshot, tree: Tree, commands: list[list[str]], blobs: Blobs
) -> tuple[Tree, FolderFacts]:
    """The tree with its files' order in time where that matters, and the folder's private facts."""

    def modified(name: str) -> int | None:
        with suppress(OSError, ValueError):
            return (snapshot.folder / name).stat().st_mtime_ns // 1000
        return None

    older = older_files(SnapshotSources(tree, blobs.read, commands), modified)
    times = {f.path: (f.sha256[:8], modified(f.path) or 0) for f in tree.files if not f.link}
    found = (*_pointers(snapshot, tree, blobs), *_ignored(snapshot), *_empty(snapshot, tree))

    empty = sorted(absence.path for absence in found if absence.cause == "empty")
    absences = sorted((_with_empty_parent(a, empty) for a in found), key=lambda a: bool(a.within))[
        :_MOST_ABSENCES
    ]
    return tree.but(older=older), FolderFacts(modified=times, absences=tuple(absences))


def _with_empty_parent(absence: AbsentPath, empty: list[str]) -> AbsentPath:
    """Notes the empty folder above an absent path, since a job's search would end there."""
    above = (name for name in empty if absence.path.startswith(name) and absence.path != name)
    return absence.but(within=next(above, absence.within))


def _pointers(snapshot: CodeSnapshot, tree: Tree, blobs: Blobs) -> Iterator[AbsentPath]:
    for file in (file for file in tree.files if file.size <= LARGEST_POINTER):
        content = blobs.read(file.blob)
        if tool := pointer_tool(content):
            yield AbsentPath(path=file.path, cause=tool)
        for output in dvc_outputs(content) if file.path.endswith(".dvc") else ():
            path = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), output))
            is_absent = not (
                path.startswith(("/", "..")) or os.path.lexists(snapshot.folder / path)
            )
            if is_absent and not snapshot.excludes(path, False):
                yield AbsentPath(path=path, cause="DVC")


def _ignored(snapshot: CodeSnapshot) -> Iterator[AbsentPath]:
    for name in snapshot.passed_over:
        if _VARIABLES_FILE.fullmatch(name):
            if variables := _variables_in(snapshot.folder / name):
                yield AbsentPath(path=name, cause="variables", variables=variables)
        elif _could_be_input(snapshot, name) and not _holds_credentials(snapshot.folder, name):
            yield AbsentPath(path=printable(name), cause="ignored")
            for inner in islice(_below(snapshot, name), _MOST_IN_A_FOLDER):
                yield AbsentPath(path=printable(inner), cause="ignored", within=printable(name))


def _could_be_input(snapshot: CodeSnapshot, name: str) -> bool:
    """Whether a job might need the path: not a credential, cache, environment or tracker's log."""
    path, is_folder = snapshot.folder / name, name.endswith("/")
    return not (
        path.name in _TRACKERS
        or path in snapshot.apart
        or is_named_like_credentials(name.rstrip("/"))
        or is_never_code(path, is_folder)
        or snapshot.excludes(name.rstrip("/"), is_folder)
    )


def _holds_credentials(folder: Path, name: str) -> bool:
    with suppress(OSError):
        if (folder / name).is_file():
            with (folder / name).open("rb") as file:
                return is_credential_file(name, file.read(_HEAD_BYTES))
    return False


def _below(snapshot: CodeSnapshot, top: str) -> Iterator[str]:
    """What an ignored folder holds, level by level."""
    pending = deque([top] if top.endswith("/") else [])
    while pending:
        folder = pending.popleft()
        with suppress(OSError), os.scandir(snapshot.folder / folder) as entries:
            names = [folder + e.name + "/" * e.is_dir() for e in islice(entries, _MOST_IN_A_FOLDER)]
            for name in sorted(name for name in names if _could_be_input(snapshot, name)):
                pending += [name] * name.endswith("/")
                yield name


def _empty(snapshot: CodeSnapshot, tree: Tree) -> Iterator[AbsentPath]:
    """Folders that a tree cannot hold, since none of its files is in them."""
    paths = (*(snapshot.folder / file.path for file in tree.files), *snapshot.apart)
    present = {
        above for folder in {path.parent for path in paths} for above in (folder, *folder.parents)
    }
    submodules = set(unfetched_submodules(snapshot.folder))
    for name in snapshot.folders:
        if (path := snapshot.folder / name) not in present and _could_be_input(snapshot, name):
            yield AbsentPath(
                path=printable(name), cause="submodule" if path in submodules else "empty"
            )


def _variables_in(path: Path) -> dict[str, bool]:
    try:
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
    except OSError:
        return {}  # Its owner's own runs cannot have read it.
    found = {
        name: bool(_NUMBER.fullmatch(value)) for name, value in _VARIABLE.findall(text) if value
    }
    return {
        name: is_number
        for name, is_number in found.items()
        if not (is_credential_name(name) or _OF_AN_ACCOUNT.fullmatch(name))
    }
