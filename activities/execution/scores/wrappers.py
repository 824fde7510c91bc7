"""Keeps `witness` loaded behind a wrapper script that sets its own PYTHONPATH."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from domain.core.values import Tree
from domain.scores.wrappers import is_shell_file
from outbox.blobs import Blobs

SHIMS = "bin"
"""The folder, beside a job's `sitecustomize`, that comes first on a wrapper's PATH."""

_LAUNCHERS = ("python", "python3", "torchrun", "accelerate", "deepspeed")
_LARGEST_SCRIPT = 2**18
_SHIM = """#!/bin/sh
# Puts Scholar's startup code back on PYTHONPATH, and runs the next program of this name on PATH.
shims=${0%/*} rest=:$PATH:
case $rest in *":$shims:"*) rest=${rest%%":$shims:"*}:${rest#*":$shims:"} ;; esac
rest=${rest#:}
export PATH="${rest%:}" PYTHONPATH="${shims%/*}${PYTHONPATH:+:$PYTHONPATH}"
exec "${0##*/}" "$@"
"""


def shell_scripts(command: Sequence[str], code: Tree, blobs: Blobs) -> dict[str, str]:
    """The text of a snapshot's shell files by path, and of the command itself under ""."""
    named = {word.removeprefix("./") for word in command[:2] if not word.endswith(".py")}
    return {"": " ".join(command)} | {
        file.path: blobs.read(file.blob).decode(errors="replace")
        for file in code.files
        if (is_shell_file(file.path) or file.path in named)
        if not file.link and file.size <= _LARGEST_SCRIPT
    }


def write_shims(hook: Path, search_path: str) -> None:
    """Writes a stand-in for each program on `search_path` that starts a Python."""
    (hook / SHIMS).mkdir(exist_ok=True)
    for name in (name for name in _LAUNCHERS if shutil.which(name, path=search_path)):
        (hook / SHIMS / name).write_text(_SHIM, "utf-8")
        (hook / SHIMS / name).chmod(0o755)
