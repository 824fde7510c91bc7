"""The files that a person sees in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from activities.files.ignoring import is_never_code
from activities.portable.inspection.paths import printable
from activities.portable.trees import walk


def visible_files(root: Path, home: Path | None, links: list[str]) -> Iterator[tuple[str, Path]]:
    """Yields the name and path of each file below `root`, but not hidden ones, which may hold keys.

    No link is followed. Those that leave the folder are added to `links`.
    """
    for found in walk(root):
        path, inside = found.path, printable(found.name)
        if found.base.startswith(".") or path == home:
            found.enter = False
        elif found.is_link:
            if not Path(os.path.realpath(path)).is_relative_to(root):
                links.append(inside)
        elif is_never_code(path, found.is_folder):
            found.enter = False
        elif found.is_file:
            yield inside, path
