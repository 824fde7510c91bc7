"""Files that hand a job's variables to its sandbox, out of other users' sight."""

import os
from pathlib import Path


def write_private(path: Path, text: str) -> Path:
    """Writes a file that only this user can read, and returns its path."""
    path.touch(0o600)
    path.write_bytes(os.fsencode(text))
    return path
