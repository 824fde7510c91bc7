"""Writes that survive a crash, and a full disk as a coded error."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from domain.core.errors import Code, ScholarError


def disk_full() -> ScholarError:
    return ScholarError(
        Code.DISK_FULL,
        "the disk that holds SCHOLAR_HOME is full. Nothing recorded is lost: free some space "
        "(`scholar gc` can help), then try again.",
    )


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def has_space(folder: Path, least: int) -> bool:
    return shutil.disk_usage(folder).free >= least


def require_space(folder: Path, least: int) -> None:
    """Refuses new work while there is still room to record that it was refused."""
    if not has_space(folder, least):
        raise disk_full()


@contextmanager
def reporting_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise disk_full() from error
        raise


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(path: Path, content: bytes, *, replace: bool = True) -> None:
    """Writes a file that only its owner can read. Without `replace`, the first writer wins."""
    with reporting_full_disk():
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".writing-")
        draft = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)
            if replace:
                draft.replace(path)
            else:
                os.link(draft, path)
        except FileExistsError:
            pass
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(path.parent)
