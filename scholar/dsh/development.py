"""Starts DSH with the development overlay, whose tools let a model change the running host."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from domain.core.errors import Code, ScholarError
from scholar.dsh.runtime import dsh_command

OVERLAY = Path(__file__).with_name("development.patch.yml")
PROFILE = "web"


def check_conditions(own_home: Path, everyday_home: Path) -> None:
    if own_home.resolve() == everyday_home.resolve():
        fault = "needs a home of its own, and DSH_HOME names that one. Unset DSH_HOME."
    elif os.environ.get("DSH_PERMISSION_MODE") == "danger-full-access":
        fault = "needs approval set to ask. Unset DSH_PERMISSION_MODE."
    elif not sys.stdin.isatty():
        fault = "must be attended. Start it from a terminal."
    else:
        return
    raise ScholarError(Code.FORBIDDEN, f"the development overlay {fault}")


def start(own_home: Path, port: int) -> NoReturn:
    command = [*dsh_command(), "--profile", PROFILE, "--patch", str(OVERLAY)]
    command += ["--host", "127.0.0.1", "--port", str(port), "--no-open"]
    homes = dict.fromkeys(("DSH_HOME", "SCHOLAR_DSH_DEVELOPMENT"), str(own_home))
    os.execve(command[0], command, os.environ | homes)
