"""Finds DSH, and the folders in which it keeps a profile."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from domain.core.errors import Code, ScholarError


def dsh_command() -> list[str]:
    """The command of DSH: the `dsh` extra's, on which the plugin is tested, else PATH's."""
    if importlib.util.find_spec("deepseek_harness_runtime"):
        return [sys.executable, "-P", "-c", "from deepseek_harness_runtime import main; main()"]
    if found := shutil.which("dsh"):
        return [found]
    raise ScholarError(
        Code.PROGRAM_MISSING,
        'DeepSeek Harness is not installed. Run `pip install ".[dsh]"` in Scholar\'s source.',
    )


def profile_folder(dsh_home: Path, profile: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", profile):
        raise ScholarError(Code.INVALID_REQUEST, f"{profile!r:.80} is not the name of a profile.")
    return dsh_home / "profiles" / profile


def provide_profile(dsh_home: Path, profile: str) -> Path:
    """A DSH profile's folder. DSH makes a standard one if need be, and starts no runtime."""
    folder, command = profile_folder(dsh_home, profile), dsh_command()
    if not (folder / "package.json").exists():
        subprocess.run(
            [*command, "--profile", profile, "--dump-default-config"],
            env=os.environ | {"DSH_HOME": str(dsh_home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    if not (folder / "package.json").exists():
        raise ScholarError(
            Code.NOT_FOUND,
            f"DSH has no profile `{profile}` in {dsh_home}, and made none. Name one that exists, "
            "or a standard one such as `web` or `headless`.",
        )
    return folder
