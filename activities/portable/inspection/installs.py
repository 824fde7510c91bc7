"""Finds what is installed beside a program, and what a job needs to run it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from activities.portable.inspection.commands import ResolvedProgram
from activities.portable.inspection.data import sha256_of
from activities.portable.inspection.json_types import (
    Inventory,
    OwnCodeJson,
    PackageJson,
    ToolchainJson,
)
from activities.portable.inspection.paths import is_environment
from activities.portable.inspection.pythons import PythonInstall, files_of, importable
from activities.portable.inspection.stamps import FileStamp
from activities.portable.trees import walk
from domain.core.errors import Code, ScholarError

_TRACES = (".dist-info", ".egg-info", ".egg-link", ".egg", ".pth", "_finder.py", ".json")
_MAY_HOLD_CODE = re.compile(r"(?!__pycache__$|tests$)\w+")
_SHARED_PARTS = ("lib", "lib64", "libexec")


def inventory(binary: Path | None, python: PythonInstall | None) -> Inventory:
    try:
        return Inventory(
            binary=sha256_of(binary) if binary else None,
            python=python.version if python else None,
            implementation=python.implementation if python else None,
            packages=python.packages() if python else {},
            conda=dict(_conda_packages(_prefixes(binary, python))),
        )
    except OSError as error:
        raise ScholarError(
            Code.PROGRAM_MISSING,
            f"{Path(error.filename or '').name} cannot be read: {error.strerror}.",
        ) from None


def differences(pinned: Inventory, now: Inventory, pins_edits: bool) -> Iterator[str]:
    """A phrase for each change in what is installed. `pinned` lacks keys whose value is None."""
    if pinned.get("binary") != now["binary"]:
        yield "the program's file is another"
    old, new = (f"{one.get('implementation')} {one.get('python')}" for one in (pinned, now))
    if old != new:
        yield f"{old} is now {new}"
    for before, after in ((pinned["packages"], now["packages"]), (pinned["conda"], now["conda"])):
        for name in sorted(before.keys() | after.keys()):
            if name not in before:
                yield f"{name} {after[name]['version']} was added"
                continue
            was = before[name]["version"]
            if name not in after:
                yield f"{name} {was} is missing"
            elif was != after[name]["version"]:
                yield f"{name} {was} is now {after[name]['version']}"
            elif before[name].get("files") != after[name]["files"]:
                yield f"{name} {was} is another build"
            elif pins_edits:
                edits = [set((one[name].get("edited") or {}).items()) for one in (before, after)]
                for path in sorted({path for path, _ in edits[0] ^ edits[1]}):
                    yield f"{path} of {name} {was} has changed"


def summary(program: ResolvedProgram, installed: Inventory) -> str:
    if program.python is None:
        return f"{program.name}, pinned by its hash"
    count = len(installed["conda"].keys() | installed["packages"].keys())
    packages = f"{count} package{'s' * (count != 1)}"
    python = f"Python {installed['python']} ({program.python.kind}), {packages}"
    return python if program.start == "python" else f"{program.name} with {python}"


def editables(
    python: PythonInstall | None, folder: Path, code: Iterable[str]
) -> tuple[OwnCodeJson, list[Path]]:
    """What editable installs import from the snapshot, and the files that they import in place."""
    if python is None:
        return OwnCodeJson(folders=[], modules={}), []
    if python.opaque:
        raise ScholarError(
            Code.INVALID_STUDY,
            f"the editable install of `{python.opaque[0]}` has an import hook of its own, so "
            "what it imports cannot be pinned. Install it without `-e`.",
        )
    frozen = {folder / p for file in code for p in (Path(file), *Path(file).parents)}
    folders, modules, others = [], {}, []
    for entry in python.editable_folders:
        if entry.resolve() in frozen:
            folders.append(os.path.relpath(entry.resolve(), folder))
        else:
            others += importable(entry)
    for name, location in python.modules.items():
        files = list(files_of(location))
        if any(file.resolve() in frozen for file in files):
            modules[name] = os.path.relpath(location.resolve(), folder)
        else:
            others += files
    others = [path for path in dict.fromkeys(others) if path.resolve() != folder]
    return OwnCodeJson(folders=folders, modules=modules), others


def toolchain_json(program: ResolvedProgram, folder: Path) -> ToolchainJson:
    python = program.python
    prefixes = _prefixes(program.binary, python)
    roots = [path for path in (program.launch, program.binary) if path]
    roots += [part for prefix in prefixes for part in _needed_parts(prefix)]
    watched = [prefix / "conda-meta" for prefix in prefixes]
    variables = {}
    if python:
        roots += [python.executable, python.library, *python.sites]
        watched += python.sites
        if python.user_base:
            variables["PYTHONUSERBASE"] = str(python.user_base)
        if active := {"venv": "VIRTUAL_ENV", "conda": "CONDA_PREFIX"}.get(python.kind):
            variables[active] = str(python.prefix)
    return ToolchainJson(
        launch=str(program.launch) if program.launch else None,
        binary=str(program.binary) if program.binary else None,
        python=str(python.executable) if python else None,
        roots=[str(root) for root in dict.fromkeys(roots) if root.exists()],
        watched=list(map(str, watched)),
        editable=list(python.editable_outside(folder)) if python else [],
        variables=variables,
    )


def install_stamps(tools: ToolchainJson) -> Iterator[tuple[str, FileStamp]]:
    """The stamps that change when anything is installed, removed or upgraded."""
    paths = [path for path in (tools["binary"], tools["python"]) if path]
    if venv := tools["variables"].get("VIRTUAL_ENV"):
        paths.append(f"{venv}/pyvenv.cfg")
    for folder in tools["watched"]:
        with suppress(OSError):
            names = sorted(name for name in os.listdir(folder) if name.endswith(_TRACES))  # noqa: PTH208
            paths += [f"{folder}/{n}{'/METADATA' * n.endswith('.dist-info')}" for n in names]
    for path in paths:
        with suppress(OSError):
            yield path, FileStamp.of(os.stat(path))  # noqa: PTH116


def python_files(tools: ToolchainJson) -> Iterator[tuple[str, FileStamp]]:
    """The stamps that change when an installed Python file is edited."""
    for folder in tools["watched"]:
        for found in walk(Path(folder), lenient=True):
            if found.base.endswith(".py"):
                with suppress(OSError):
                    yield f"{folder}/{found.name}", FileStamp.of(found.status(follow=True))
            elif found.is_folder:
                found.enter = bool(_MAY_HOLD_CODE.fullmatch(found.base))


def _prefixes(binary: Path | None, python: PythonInstall | None) -> list[Path]:
    found = [python.prefix, python.base] if python else []
    if binary and (real := binary.resolve()).parent.name == "bin":
        found.append(real.parent.parent)
    return list(dict.fromkeys(found))


def _needed_parts(prefix: Path) -> list[Path]:
    """What jobs need of an installation. For `~/bin` or `~/.cargo/bin`, never the folder above."""
    if Path.home().resolve().is_relative_to(prefix.resolve()) or prefix == Path.home() / ".local":
        return [prefix / part for part in _SHARED_PARTS]
    if is_environment(prefix):
        return [prefix]
    return [prefix / part for part in (*_SHARED_PARTS, "bin", "etc", "include", "share", "ssl")]


def _conda_packages(prefixes: list[Path]) -> Iterator[tuple[str, PackageJson]]:
    for prefix in reversed(prefixes):
        for record in (prefix / "conda-meta").glob("*-*-*.json"):
            name, version, build = record.stem.rsplit("-", 2)
            yield name, PackageJson(version=f"{version} {build}", files=None, edited=None)
