"""Reads a stranger's bundle in place, as a zip or as a folder. Nothing is unpacked."""

import hashlib
import io
import lzma
import re
import stat
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, cast

from activities.portable.trees import walk
from activities.settings.bundles import BundleSettings
from domain.bundles import layout
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob

_LANDMARKS = (layout.LISTING, layout.EVENTS, layout.KEY)
_CLUTTER = re.compile(r"(^|/)(\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*)$")
_ESCAPES = re.compile(r"^[/\\]|(^|[/\\])\.\.([/\\]|$)")
_UNREADABLE = (
    zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, ValueError,
)  # fmt: skip
_CHUNK = 1 << 20


class DamagedBundle(Exception):
    """A file of the bundle is missing or cannot be read. The message names it."""


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], IO[bytes]]


class Archive:
    """The files of a bundle by their paths within it, whatever folder a zip tool put on top."""

    def __init__(self, source: Path, members: Iterable[_Member], settings: BundleSettings) -> None:
        self._settings = settings
        found = _within_limits(source, members, settings)
        root = _root(source, [member.name for member in found])
        inside = [m for m in found if m.name.startswith(root)]
        self._members = {m.name.removeprefix(root): m for m in inside}
        self._outside = [m.name for m in found if not m.name.startswith(root)]
        counts = Counter(m.name.removeprefix(root) for m in inside)
        self.repeated = [path for path, count in counts.items() if count > 1]

    def others(self, paths: Iterable[str]) -> list[str]:
        """The files that it holds besides the given ones, apart from those that desktops leave."""
        rest = self._members.keys() - map(self._spelling, paths)
        return [path for path in sorted([*rest, *self._outside]) if not _CLUTTER.search(path)]

    def holds(self, path: str, blob: Blob) -> bool:
        if self._member(path).size != blob.size:
            return False
        content = hashlib.sha256()
        for chunk in self.chunks(path):
            content.update(chunk)
        return content.hexdigest() == blob.sha256

    def read(self, path: str) -> bytes:
        self._require_small(path)
        content = io.BytesIO()
        content.writelines(self.chunks(path))
        return content.getvalue()

    def lines(self, path: str) -> Iterator[bytes]:
        """A file's lines, each read on demand, so that a caller can stop at the first bad one."""
        self._require_small(path)
        with self._opened(path) as source:
            yield from io.BufferedReader(cast(io.RawIOBase, source), _CHUNK)

    def chunks(self, path: str) -> Iterator[bytes]:
        with self._opened(path) as source:
            yield from iter(partial(source.read, _CHUNK), b"")

    def _require_small(self, path: str) -> None:
        if self._member(path).size > self._settings.max_record_size:
            most = self._settings.max_record_size.human_readable()
            raise _over_limit(f"{path} is larger than {most}", "max_record_size")

    @contextmanager
    def _opened(self, path: str) -> Iterator[IO[bytes]]:
        member = self._member(path)
        try:
            with member.open() as source:
                yield source
        except _UNREADABLE as error:
            why = error.strerror if isinstance(error, OSError) and error.strerror else error
            raise DamagedBundle(f"{path} cannot be read: {why}.") from None

    def _member(self, path: str) -> _Member:
        if (member := self._members.get(self._spelling(path))) is None:
            raise DamagedBundle(f"{path} is missing.")
        return member

    def _spelling(self, path: str) -> str:
        """A path as the archive spells it. macOS takes accented letters apart as it unzips."""
        return path if path in self._members else unicodedata.normalize("NFD", path)


@contextmanager
def open_archive(path: Path, settings: BundleSettings) -> Iterator[Archive]:
    if path.is_dir():
        yield Archive(path, _in_folder(path), settings)
        return
    with _open_zip(path) as packed:
        yield Archive(path, _in_zip(packed), settings)


def _open_zip(path: Path) -> zipfile.ZipFile:
    if not path.exists():
        raise ScholarError(Code.FILE_MISSING, f"there is no file or folder {path}.")
    if not path.is_file():
        raise ScholarError(Code.FILE_UNUSABLE, f"{path} is a pipe or a device. Save it first.")
    try:
        # Zip tools on Linux and macOS write names in UTF-8 without setting the flag for it.
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except PermissionError:
        raise ScholarError(Code.FILE_UNUSABLE, f"{path} may not be read by this user.") from None
    except _UNREADABLE:
        with path.open("rb") as file:
            begun = file.read(2) == b"PK"
    why = (
        "is a zip that is cut short or damaged. Fetch it again"
        if begun
        else "is not a zip. Give the file that `scholar bundle` writes, or its unpacked folder"
    )
    raise ScholarError(Code.FILE_UNUSABLE, f"{path} {why}.")


def _in_zip(packed: zipfile.ZipFile) -> Iterator[_Member]:
    # Windows PowerShell separates folders with backslashes.
    separator = "/" if any("/" in name for name in packed.namelist()) else "\\"
    for info in packed.infolist():
        name = info.filename.replace(separator, "/").removeprefix("./")
        if _ESCAPES.search(name):
            raise ScholarError(
                Code.FILE_UNUSABLE,
                f"the zip's entry {name} leads outside its folder, which no bundle's does. Do not "
                "unpack it.",
            )
        if name and not name.endswith("/"):
            yield _Member(name, info.file_size, partial(packed.open, info))


def _in_folder(folder: Path) -> Iterator[_Member]:
    try:
        for found in walk(folder):
            if not found.is_folder:
                status = found.status()
                opener = partial(_open_plain, folder, found.name, status.st_mode)
                yield _Member(found.name, status.st_size, opener)
    except OSError as error:
        raise ScholarError(
            Code.FILE_UNUSABLE, f"{error.filename} cannot be read: {error.strerror}."
        ) from None


def _open_plain(folder: Path, name: str, mode: int) -> IO[bytes]:
    if not stat.S_ISREG(mode):
        raise ValueError("it is a link or a device, and a bundle holds only plain files")
    return (folder / name).open("rb")


def _within_limits(path: Path, members: Iterable[_Member], limits: BundleSettings) -> list[_Member]:
    found, size = [], 0
    for member in members:
        found.append(member)
        size += member.size
        if len(found) > limits.max_files:
            raise _over_limit(f"{path} has more than {limits.max_files:,} files", "max_files")
        if size > limits.max_size:
            most = limits.max_size.human_readable()
            raise _over_limit(f"{path} unpacks to more than {most}", "max_size")
    return found


def _root(source: Path, names: Iterable[str]) -> str:
    """The topmost folder that holds the record. A study's own code may have such names too."""
    folders = {n.removesuffix(m) for n in names for m in _LANDMARKS if n.split("/")[-1] == m}
    depth = min((folder.count("/") for folder in folders), default=0)
    match sorted(folder for folder in folders if folder.count("/") == depth):
        case [root]:
            return root
        case []:
            why = f"is not a Durable Scholar bundle: it has no {layout.LISTING}"
        case several:
            why = f"holds several bundles, such as {several[0]} and {several[1]}. Name one"
    raise ScholarError(Code.FILE_UNUSABLE, f"{source} {why}.")


def _over_limit(what: str, setting: str) -> ScholarError:
    return ScholarError(
        Code.LIMIT_EXCEEDED,
        f"{what}. If you trust its source, raise the setting `bundle.{setting}`.",
    )
