"""What a run did with its code and data, and which edits to them it could have noticed."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import accumulate

from domain.core.values import File, Tree, Value

_METADATA = (".dist-info", ".egg-info", ".egg", ".egg-link", ".pth")
_MODULES = ("", ".py", ".pyc", ".so")


class UsedPaths(Value):
    """The paths that a run used below one folder. The folder itself is the empty path."""

    read: tuple[str, ...] = ()
    """Opened, moved or removed, or asked for their size, time or mode."""
    sought: tuple[str, ...] = ()
    """Tested for or made. Of a path that was not there, its first missing part."""
    listed: tuple[str, ...] = ()
    """Folders whose names it saw."""
    scanned: tuple[str, ...] = ()
    """Folders whose files' sizes it may have seen too."""


class Footprint(Value):
    """All that a run used of its code and data. A run that was not wholly observed has none."""

    code: UsedPaths
    data: dict[str, UsedPaths] = {}
    """By data path. One that is not here counts as read, all of it."""
    modules: tuple[str, ...] = ()
    """The names that it tried to import, from anywhere that its code could supply them."""


def noticed_edits(
    before: Tree,
    after: Tree,
    used: UsedPaths,
    modules: Collection[str],
    is_named: Callable[[str], bool],
) -> Iterator[str]:
    """The paths that differ between two trees, and that the run could have noticed.

    `is_named` says whether the run's program spells a path out. Such a path counts whatever was
    observed, since a compiled library can look for it unseen.
    """
    old, new = ({file.path: file for file in tree.files} for tree in (before, after))
    old_paths, new_paths = with_folders(old), with_folders(new)
    read, scanned = set(used.read), set(used.scanned)
    asked, listed = {*read, *used.sought}, {*scanned, *used.listed}

    def is_noticed(path: str) -> bool:
        if any(file and file.link for file in (old.get(path), new.get(path))):
            return True  # An opened link is reported under the name of its target.
        if path in old and path in new:
            return path in read or posixpath.dirname(path) in scanned or is_named(path)
        others = new_paths if path in old else old_paths
        parts = [part for part in _parts(path) if part not in others]
        return not parts or any(
            part in asked
            or part in listed
            or posixpath.dirname(part) in listed
            or _is_importable(part, modules)
            or (part == path and is_named(part))
            for part in parts
        )

    return (path for path in edited_paths(old, new) if is_noticed(path))


def edited_paths(old: Mapping[str, File], new: Mapping[str, File]) -> list[str]:
    return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))


def with_folders(files: Collection[str]) -> set[str]:
    """The paths of the files, and of every folder above them."""
    return {"", *(part for path in files for part in _parts(path))}


def first_missing_part(path: str, present: Collection[str]) -> str:
    """Where a search for the path ends: at the first part that is not there, or at the path."""
    return next((part for part in _parts(path) if part not in present), path)


def _parts(path: str) -> Iterator[str]:
    return accumulate(path.split("/"), lambda above, name: f"{above}/{name}")


def _is_importable(path: str, modules: Collection[str]) -> bool:
    """Whether Python may have looked for the path. Any folder may have been on its search path."""
    folder, name = posixpath.split(path)
    if name.startswith("__init__."):
        return posixpath.basename(folder) in modules
    is_module = name.partition(".")[0] in modules and posixpath.splitext(name)[1] in _MODULES
    return is_module or name.lower().endswith(_METADATA)
