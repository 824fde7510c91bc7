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
class SourceFiles:
    """A repository's source files, whether they lie in a folder or in blobs."""

    paths: Collection[str]
    read: Callable[[str], bytes]

    def first(self, folder: str, *names: str) -> str | None:
        return next((path for name in names if (path := path_in(folder, name)) in self.paths), None)

    def text(self, path: str) -> str:
        content = self.read(path)
        if b"\0" in content:
            raise broken_manifest(path, "it is not UTF-8. Save it as that")
        return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def toml(self, path: str) -> dict[str, Any]:
        return parse_toml(self.read(path), path, Code.INVALID_MANIFEST)


@dataclass(frozen=True)
class DeclaredTask:
    """A script, target or recipe as its manifest declares it."""

    name: str
    command: tuple[str, ...]
    script: str = ""
    calls: tuple[str, ...] = ()
    """The entries of the same manifest that run along with this one."""
    context: str = ""
    """What else decides the task's behaviour, such as variables or a tool's options."""
    purpose: Purpose | None = None
    why_not: str | None = None
    listed: bool = True


@dataclass(frozen=True)
class BuildFile:
    kind: str
    path: str
    entries: tuple[DeclaredTask, ...]
    context: str = ""
    """The variables and settings that apply to every entry of the file."""


def path_in(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def broken_manifest(path: str, fault: str) -> ScholarError:
    return ScholarError(Code.INVALID_MANIFEST, f"{path} is broken: {fault.rstrip('.')}.")


def glob_pattern(globs: Iterable[str]) -> re.Pattern[str]:
    """A pattern whose `fullmatch` tests a path against globs. Only `**` crosses folders."""
    wild = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = (re.split(r"(\*\*/|\*\*|\*|\?)", posixpath.normpath(glob)) for glob in globs)
    each = ["".join(wild.get(part) or re.escape(part) for part in glob) for glob in parts]
    return re.compile("|".join(each) or "(?!)", re.DOTALL)


def topological_order(before: Mapping[str, Iterable[str]], where: str) -> list[str]:
    """Sorts names so that each follows those it lists, and otherwise keeps their order."""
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


def reachable_from(starts: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    """The start nodes, and every node of a graph that can be reached from them."""
    found, pending = set[str](), list(starts)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += edges.get(name, ())
    return found
