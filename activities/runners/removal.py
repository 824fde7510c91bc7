"""Removes what a job has left."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path


def remove_tree(folder: Path) -> None:
    """Also removes what a job has made read-only. Follows no link."""
    try:
        shutil.rmtree(folder, ignore_errors=True)
        if os.path.lexists(folder):
            with suppress(OSError):
                _unlock(folder)
            shutil.rmtree(folder, ignore_errors=True)
    except RecursionError:  # A runaway loop has nested its folders deeper than Python goes.
        subprocess.run(["rm", "-rf", "--", folder], stderr=subprocess.DEVNULL)


def _unlock(folder: Path) -> None:
    pending = [] if folder.is_symlink() else [folder]
    while pending:
        (current := pending.pop()).chmod(0o700)
        with os.scandir(current) as entries:
            pending += [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
