"""Reads a harness's folder, and pins a task's inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from activities.files.visible import visible_files
from activities.installation.installation import Installation
from activities.portable.inspection.paths import printable
from activities.settings.harness import HarnessSettings
from domain.core.errors import Code, ScholarError
from domain.core.validation import decode
from domain.core.values import File, Tree
from domain.credentials.files import is_credential_file
from domain.harness.files import Harness, require_valid
from outbox.disk import reporting_full_disk


def read_harness(folder: Path, settings: HarnessSettings, *, scripts: bool) -> Harness:
    files, name = {}, printable(str(folder))
    with _reading(folder):
        for path, file in _listed(folder, None, settings.max_files, "harness.max_files"):
            with file.open("rb") as source:  # Line endings may double its size.
                content = source.read(2 * settings.max_file_size + 4)
            is_huge = len(content) > 2 * settings.max_file_size + 3
            text = decode(b"?" * len(content) if is_huge else content, path, Code.INVALID_HARNESS)
            files[path] = text
    harness = Harness.of(files)
    require_valid(harness, settings, name, scripts=scripts)
    return harness


def harness_for(role: str, settings: HarnessSettings) -> Harness:
    folder = next((path for name, path in settings.roles.items() if name == role), None)
    return read_harness(folder.expanduser(), settings, scripts=True) if folder else Harness()


def pin_inputs(installation: Installation, path: Path) -> Tree:
    """Stores one file, or a folder without its files of credentials. No .gitignore is read."""
    limits, home = installation.settings.snapshot, installation.home.root
    with reporting_full_disk(), _reading(path):
        if path.is_file():
            files = [(printable(path.name), path)]
        else:
            listed = _listed(path, home, limits.max_files, "snapshot.max_files")
            files = [(name, file) for name, file in listed if not _holds_credentials(name, file)]
        sizes = {name: file.stat().st_size for name, file in files}
        largest = max(sizes, key=sizes.__getitem__, default="")
        for size, setting in (
            (sizes.get(largest, 0), "max_file_size"),
            (sum(sizes.values()), "max_total_size"),
        ):
            if size > getattr(limits, setting):
                raise ScholarError(
                    Code.LIMIT_EXCEEDED,
                    f"the inputs are past `snapshot.{setting}`, and {largest} is the largest.",
                )
        stored = (
            File(
                path=name,
                **dict(installation.blobs.put_file(file)),
                executable=bool(file.stat().st_mode & 0o100),
            )
            for name, file in files
        )
        return Tree(files=tuple(stored))


def _holds_credentials(name: str, file: Path) -> bool:
    with file.open("rb") as source:
        return is_credential_file(name, source.read(2**16))


def _listed(folder: Path, home: Path | None, most: int, setting: str) -> list[tuple[str, Path]]:
    folder, links = folder.resolve(), list[str]()
    if home and (Path.home().resolve().is_relative_to(folder) or folder.is_relative_to(home)):
        raise ScholarError(Code.INVALID_REQUEST, "that is a home folder. Name the task's own.")
    files = sorted(islice(visible_files(folder, home, links), most + 1))
    if len(files) > most:
        raise ScholarError(
            Code.LIMIT_EXCEEDED, f"{printable(folder.name)} has over {most:,} files (`{setting}`)."
        )
    if links:
        raise ScholarError(
            Code.LINK_ESCAPES, f"{links[0]} is a link that leaves its folder. Put a copy there."
        )
    return files


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError):
        raise ScholarError(
            Code.FILE_MISSING, f"{printable(str(path))} does not exist, or is not a folder."
        ) from None
    except PermissionError as error:
        name = printable(str(error.filename))
        raise ScholarError(Code.FILE_UNUSABLE, f"{name} cannot be read.") from None
