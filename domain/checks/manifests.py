"""What the readers of all manifests share: the files, the entries that they find, and cycles."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from domain.checks.tasks import Purpose
from domain.core.errors import Code, ScholarError
from domain.core.validation import parse_toml


@dataclass(frozen=True)
class Files:
    """The source, whether it lies in a folder or in blobs."""

    paths: Collection[str]
    read: Callable[[str], bytes]

    def first(self, folder: str, *names: str) -> str | None:
        return next((path for name in names if (path := at(folder, name)) in self.paths), None)

    def text(self, path: str) -> str:
        content = self.read(path)
        if b"\0" in content:
            raise broken(path, "it is not UTF-8. Save it as that")
        return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def toml(self, path: str) -> dict[str, Any]:
        return parse_toml(self.read(path), path, Code.INVALID_MANIFEST)


@dataclass(frozen=True)
class DeclaredTask:
    """A script, target or recipe."""

    name: str
    command: tuple[str, ...]
    script: str = ""
    calls: tuple[str, ...] = ()
    """Entries of the same manifest that its own tool runs with it."""
    context: str = ""
    """All else that decides what it does, such as variables or a tool's options."""
    purpose: Purpose | None = None
    why_not: str | None = None
    listed: bool = True


@dataclass(frozen=True)
class BuildFile:
    kind: str
    path: str
    entries: tuple[DeclaredTask, ...]
    context: str = ""
    """What holds for all its entries."""


def at(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def broken(path: str, fault: str) -> ScholarError:
    return ScholarError(Code.INVALID_MANIFEST, f"{path} is broken: {fault.rstrip('.')}.")


def matcher(globs: Iterable[str]) -> re.Pattern[str]:
    """Its `fullmatch` takes a path from the root. `*` stays within a name, and `**` does not."""
    wild = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = (re.split(r"(\*\*/|\*\*|\*|\?)", posixpath.normpath(glob)) for glob in globs)
    each = ["".join(wild.get(part) or re.escape(part) for part in glob) for glob in parts]
    return re.compile("|".join(each) or "(?!)", re.DOTALL)


def in_order(before: Mapping[str, Iterable[str]], where: str) -> list[str]:
    """Each name after those that it lists. Names that may go either way keep their order."""
    sorter = TopologicalSorter({name: [n for n in before[name] if n in before] for name in before})
    try:
        sorter.prepare()
    except CycleError as error:
        circle = " → ".join(reversed(error.args[1]))
        raise ScholarError(
            Code.TASK_CYCLE, f"there is a cycle in {where}: {circle}. Remove one of its links."
        ) from None
    place = {name: number for number, name in enumerate(before)}
    ordered: list[str] = []
    while ready := sorted(sorter.get_ready(), key=place.__getitem__):
        ordered += ready
        sorter.done(*ready)
    return ordered


def reached(starts: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    """With the starts themselves."""
    found, pending = set[str](), list(starts)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += edges.get(name, ())
    return found
