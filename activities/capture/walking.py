"""The files that a person sees in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from activities.capture.ignoring import is_never_code
from activities.capture.paths import printable


def visible_files(root: Path, home: Path | None, links: list[str]) -> Iterator[tuple[str, Path]]:
    """Hidden files are left out, since that is where keys are kept.

    No link is followed. Those that leave the folder are added to `links`.
    """
    folders = [root]
    while folders:
        for path in sorted(folders.pop().iterdir()):
            if path.name.startswith(".") or path == home:
                continue
            inside = printable(path.relative_to(root).as_posix())
            if path.is_symlink():
                if not Path(os.path.realpath(path)).is_relative_to(root):
                    links.append(inside)
            elif is_never_code(path, path.is_dir()):
                continue
            elif path.is_dir():
                folders.append(path)
            elif path.is_file():
                yield inside, path
