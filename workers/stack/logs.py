"""The stack's log files.

Processes append to them directly, not through the supervisor, so they outlive it unharmed.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from outbox.disk import disk_full
from workers.stack.processes import Role

_CODED = re.compile(rf"^error\[({'|'.join(Code)})\]: (.*)", re.MULTILINE)
_TAIL = 64 * 1024
_ALMOST_NO_SPACE = 2**20


def log_file(home: Home, role: Role) -> Path:
    return home.logs / f"{role}.log"


def rotate(log: Path, max_size: int) -> None:
    """Moves a long log's content to `NAME.1`. Its writer keeps the same open file."""
    with suppress(OSError):
        if log.stat().st_size > max_size:
            with suppress(OSError):
                shutil.copyfile(log, f"{log}.1")
            os.truncate(log, 0)


def process_failure(home: Home, role: Role, offset: int) -> ScholarError:
    """Why a process ended, from what it logged after `offset`."""
    log, text = log_file(home, role), ""
    with suppress(OSError), log.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(offset if offset <= size else 0, size - _TAIL))
        text = file.read().decode(errors="replace").strip()
    if coded := _CODED.findall(text):
        code, message = coded[-1]
        return ScholarError(Code(code), message)
    # On a full disk a process cannot even log why it ends.
    if home.root.exists() and shutil.disk_usage(home.root).free < _ALMOST_NO_SPACE:
        return disk_full()
    last_words = f": {text.splitlines()[-1][:300].rstrip('.')}" if text else ""
    advice = ""
    if role == "temporal":
        advice = f" If its store is damaged, delete {home.temporal}: no research is kept there."
    return ScholarError(
        Code.STACK_UNAVAILABLE, f"the stack's {role} process ended{last_words}. See {log}.{advice}"
    )
