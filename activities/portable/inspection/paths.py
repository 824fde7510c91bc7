"""What can be told of a path by itself."""

import errno
import os
import re
from pathlib import Path

_CLUTTER = re.compile(
    r"\.(git|hg|svn|bzr|jj|cache|ipynb_checkpoints|DS_Store)|__pycache__|Thumbs\.db"
    r"|\.env(rc|\..*)?|.*\.(env|sw[op])|\.nfs[0-9a-f]+"
)


def printable(name: str) -> str:
    """A file name with any bytes that are not UTF-8 written as escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def normal_path(path: str | Path) -> Path:
    """The path without `..`, and with no link followed."""
    return Path(os.path.normpath(path))


def mode_of(path: Path) -> int:
    """A path's mode, or 0 if it is absent. Unlike `is_dir` in Python 3.14, it hides no error."""
    try:
        return path.stat().st_mode
    except ValueError:  # No file has such a name: it holds a NUL, say.
        return 0
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return 0
        raise


def is_clutter(name: str) -> bool:
    """Whether a name is of version control, a cache or a `.env` file: neither code nor data."""
    return bool(_CLUTTER.fullmatch(name))


def is_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))
