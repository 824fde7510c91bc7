"""Refuses data of which only a pointer of Git LFS, git-annex, DVC or a submodule is there."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from activities.portable.home import Home
from activities.portable.inspection.data import DataSource
from activities.portable.inspection.json_types import PinJson
from activities.portable.inspection.paths import printable
from activities.portable.inspection.stamps import cache_file
from activities.portable.trees import walk
from domain.core.errors import Code, ScholarError
from domain.snapshots import pointers
from outbox.disk import write_atomically


def check_fetched(data: DataSource, pin: PinJson, home: Home) -> None:
    """Raises DATA_MISSING if the data holds a pointer. Data that passed is not read again."""
    _check_submodules(data)
    if not pin["size"]:
        check_no_pointer(data)
    passed = cache_file(home, "fetched-1", pin["sha256"])
    if not passed.exists():
        if found := next(_pointers(data), None):
            raise _unfetched(data, *found)
        write_atomically(passed, b"")


def check_no_pointer(data: DataSource) -> None:
    """For data that is absent or empty: raises DATA_MISSING if a tool is known to hold it."""
    _check_submodules(data)
    if data.source.with_name(f"{data.source.name}.dvc").is_file():
        raise _unfetched(data, data.source, "DVC")
    inside = (found.path for found in walk(data.source, lenient=True) if found.is_link)
    for path in inside if data.source.is_dir() else [data.source]:
        is_broken = path.is_symlink() and not os.path.exists(path)  # noqa: PTH110 (it never raises)
        if is_broken and (tool := pointers.pointer_tool(os.fsencode(path.readlink()))):
            raise _unfetched(data, path, tool)


def unfetched_submodules(folder: Path) -> Iterator[Path]:
    """The empty folders that a `.gitmodules` in this folder, or above it, names."""
    for top in (folder, *folder.parents):
        with suppress(OSError):
            names = pointers.submodule_paths((top / ".gitmodules").read_bytes())
            yield from (
                top / n for n in names if (top / n).is_dir() and not any((top / n).iterdir())
            )


def _check_submodules(data: DataSource) -> None:
    for path in unfetched_submodules(data.source):
        if path.is_relative_to(data.source) or data.source.is_relative_to(path):
            raise _unfetched(data, path, "submodule")


def _pointers(data: DataSource) -> Iterator[tuple[Path, str]]:
    for name, stamp in data.stamps():
        if stamp.size <= pointers.LARGEST_POINTER:
            path = data.source / name
            content = path.read_bytes()
            if tool := pointers.pointer_tool(content):
                yield path, tool
            outputs = pointers.dvc_outputs(content) if path.suffix == ".dvc" else []
            yield from ((path.parent / o, "DVC") for o in outputs if not (path.parent / o).exists())


def _unfetched(data: DataSource, path: Path, tool: str) -> ScholarError:
    name = printable(os.path.normpath(Path(data.name, os.path.relpath(path, data.source))))
    return ScholarError(
        Code.DATA_MISSING,
        f"the data {name} has not been fetched: only a {tool} pointer to it is there. Use "
        f"`{pointers.FETCH_COMMANDS[tool]}`, or list under `data` only what jobs read.",
    )
