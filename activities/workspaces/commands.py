"""Runs a shell command on a tree."""

import re
from collections.abc import Callable
from pathlib import Path

import psutil

from activities.execution.commands import CommandEnding, ExecutionEnvironment, SandboxCommand
from activities.execution.folders import remove_tree
from activities.installation.installation import Installation
from domain.core.clipping import clipped
from domain.core.values import Blob, digest

_QUIET = {"PAGER": "cat", "GIT_PAGER": "cat", "TERM": "dumb", "NO_COLOR": "1", "MPLBACKEND": "Agg"}
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def run_command(
    installation: Installation,
    environment: ExecutionEnvironment,
    files: Blob,
    line: str,
    timeout: float,
    step: Path,
    is_wanted: Callable[[], bool],
) -> CommandEnding:
    """Runs bash in a copy of `files`. The copy stays in `step`, so a repeat runs nothing."""
    folder = step / digest([files, line])[:16]
    command = SandboxCommand(
        folder, ("bash", "-c", line), files, environment, timeout, variables=_QUIET
    )
    ending = installation.commands.ending(command)
    if ending and ending.started_at.timestamp() + ending.seconds < psutil.boot_time():
        remove_tree(folder)  # The machine has restarted, perhaps before the copy reached the disk.
    return installation.commands.finish(command, is_wanted)


def readable_log(log: bytes, most: int) -> str:
    """A log as a terminal would leave it: no colours, and only a progress bar's last state."""
    lines = _ESCAPES.sub("", log.decode(errors="replace")).split("\n")
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
    return clipped(_CONTROLS.sub("\ufffd", text), most)
