"""Removes what a job has left."""

import os
import shutil
import subprocess
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from activities.portable.trees import walk


def remove_tree(folder: Path) -> None:
    """Removes a folder, even one that is read-only or deeply nested. Follows no link."""
    if folder.is_symlink():
        return
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if os.path.isdir(folder):  # noqa: PTH112 (it never raises)
        deque(walk(folder, unlock=True, lenient=True), maxlen=0)
        subprocess.run(
            [shutil.which("rm") or "/bin/rm", "-rf", "--", folder], stderr=subprocess.DEVNULL
        )


def remove_large_files(folder: Path, least: int, dry_run: bool) -> Iterator[tuple[str, int]]:
    """Removes each file of at least `least` bytes, and yields its name and size."""
    if not folder.is_symlink():
        for found in walk(folder, unlock=not dry_run, lenient=True):
            with suppress(PermissionError):
                if not found.is_folder and (size := found.status().st_size) >= least:
                    if not dry_run:
                        found.unlink()
                    yield found.name, size
