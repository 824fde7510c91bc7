"""Skips the tests of an optional program that is missing, or installed but unable to work."""

import subprocess
import tempfile

import pytest


def failure_of(*command, **options):
    """Why a command does not succeed here, or None if it does."""
    with tempfile.TemporaryDirectory() as scratch:
        options = {"cwd": scratch, "stdin": subprocess.DEVNULL, "timeout": 120} | options
        try:
            done = subprocess.run(command, capture_output=True, **options)
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
    said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
    return f"exit status {done.returncode}: {said[-200:]}" if done.returncode else None


def require(name, *command, **options):
    """Skips the running test unless the command succeeds."""
    if failure := failure_of(*command, **options):
        pytest.skip(f"{name} is missing or does not work: {failure}")


def needs_working(name, *commands):
    """A mark that skips tests unless each command succeeds."""
    failure = next(filter(None, (failure_of(*command) for command in commands)), None)
    return pytest.mark.skipif(
        bool(failure), reason=f"{name} is missing or does not work: {failure}"
    )
