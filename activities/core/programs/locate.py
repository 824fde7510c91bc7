"""Finds the programs that we run: by setting, else on PATH, else as a download."""

import fcntl
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from activities.settings.programs import ProgramSettings
from domain.core.errors import Code, ScholarError

Program = Literal["temporal", "bwrap"]

_PACKAGES: dict[Program, str] = {
    "temporal": "temporalio-cli >=1.7,<2",
    "bwrap": "bubblewrap >=0.11",
}
_COMPLETE = "download-complete"


def installed_program(name: Program, settings: ProgramSettings) -> Path | None:
    """The program's path, if it is already on this machine. Never downloads."""
    if chosen := settings.temporal if name == "temporal" else settings.bwrap:
        if not (chosen.is_file() and os.access(chosen, os.X_OK)):
            raise ScholarError(
                Code.PROGRAM_MISSING,
                f"the setting `programs.{name}` names {chosen}, which is not a program. "
                "Correct it, or remove it to use the one on PATH or a download.",
            )
        return chosen
    if found := shutil.which(name):
        return Path(found).absolute()
    prefix = _prefix(name, settings)
    program = prefix / "bin" / name
    return program if (prefix / _COMPLETE).exists() and program.exists() else None


def find_program(name: Program, settings: ProgramSettings) -> Path:
    """The program's path, after a blocking download if need be, with progress on stderr."""
    if found := installed_program(name, settings):
        return found
    if name == "bwrap" and sys.platform != "linux":
        raise ScholarError(Code.PROGRAM_MISSING, "bubblewrap runs on Linux only.")
    prefix = _prefix(name, settings)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / f"{prefix.name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return installed_program(name, settings) or _download(name, settings, lock.fileno())
    except OSError as error:
        raise _failed(
            name, settings, f"cannot write to {prefix.parent}: {error.strerror}"
        ) from None


def _prefix(name: Program, settings: ProgramSettings) -> Path:
    folder = settings.folder or user_cache_path("durable-scholar") / "programs"
    # One user's cache folder may be mounted on machines of several kinds.
    return folder / f"{name}-{sys.platform}-{platform.machine()}"


def _download(name: Program, settings: ProgramSettings, lock: int) -> Path:
    prefix = _prefix(name, settings)
    shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted download left.
    fetch = [sys.executable, "-P", "-m", "activities.core.programs.fetch"]
    try:
        # The child shares the lock, so if we are killed nobody writes beside it.
        fetched = subprocess.run(
            [*fetch, settings.channel, _PACKAGES[name], str(prefix)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            pass_fds=[lock],
            timeout=settings.download_timeout,
        )
    except subprocess.TimeoutExpired:
        raise _failed(name, settings, "it took longer than `programs.download_timeout`") from None
    program = prefix / "bin" / name
    if fetched.returncode or not program.exists():
        reason = fetched.stdout.decode(errors="replace").strip().rstrip(".")
        shutil.rmtree(prefix, ignore_errors=True)
        raise _failed(name, settings, reason or "the download ended without the program")
    (prefix / _COMPLETE).touch()
    return program


def _failed(name: Program, settings: ProgramSettings, reason: str) -> ScholarError:
    return ScholarError(
        Code.DOWNLOAD_FAILED,
        f"could not download `{name}` from {settings.channel}: {reason}. Try again with a "
        f"connection, or install {_PACKAGES[name].split()[0]} yourself and put `{name}` on PATH "
        f"or in the setting `programs.{name}`.",
    )
