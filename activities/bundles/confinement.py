"""Checks a stranger's bundle in a process of its own, which is ended if it takes too much memory.

A few kilobytes of zip, JSON or PDF can swell to gigabytes in a parser. A limit on the process
covers every file and every parser, and the result is a coded error however the process dies.
"""

import pickle
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from typing import TYPE_CHECKING

import psutil

from activities.settings.bundles import BundleSettings
from domain.core.errors import Code, ScholarError

if TYPE_CHECKING:
    from activities.bundles.verify import Verification

_POLL_SECONDS = 0.01


def verify_confined(path: Path, settings: BundleSettings, key: str | None) -> "Verification":
    """The same as `verify_bundle`, but raises LIMIT_EXCEEDED past `bundle.max_memory`."""
    command = [sys.executable, "-P", "-m", __name__]
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as complaint:
        with Popen(command, stdin=PIPE, stdout=answer, stderr=complaint) as child:
            try:
                assert child.stdin is not None
                child.stdin.write(pickle.dumps((path, settings, key)))
                child.stdin.close()
                _wait_within(child, settings.max_memory)
            finally:
                child.kill()
        answer.seek(0)
        complaint.seek(0)
        if child.returncode == 0:
            outcome: Verification | ScholarError | OSError = pickle.load(answer)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        said = complaint.read().decode(errors="replace").strip()
    if child.returncode < 0 or "MemoryError" in said:
        raise ScholarError(
            Code.LIMIT_EXCEEDED,
            f"checking {path} takes more than {settings.max_memory.human_readable()} of memory, "
            "or more than this machine gives. If you trust its source, raise the setting "
            "`bundle.max_memory`.",
        )
    raise ScholarError(Code.INTERNAL, f"the check failed: {said.splitlines()[-1:]}.")


def _wait_within(process: Popen[bytes], memory: int) -> None:
    """Waits for the checking process, and ends it past the memory limit.

    Resident memory is watched, since BLAS reserves address space for each core of a machine.
    """
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(process.pid)
        while watched.memory_info().rss <= memory:
            with suppress(TimeoutExpired):
                process.wait(_POLL_SECONDS)
                return
        return
    process.wait()


def _answer() -> None:
    from activities.bundles.verify import verify_bundle

    path, settings, key = pickle.load(sys.stdin.buffer)
    outcome: Verification | Exception
    try:
        outcome = verify_bundle(path, settings, key=key)
    except (ScholarError, OSError) as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    _answer()
