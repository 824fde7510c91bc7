"""Describes a program and what is installed beside it, and says what a job needs to run it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from activities.capture.commands import Program, Start
from activities.capture.data import sha256_of
from activities.capture.ignoring import is_environment
from activities.capture.pythons import Package, Python, files_of, importable
from activities.capture.stamps import Stamp
from domain.errors import Code, ScholarError
from domain.places import OwnCode, Toolchain
from domain.values import Tree, Value

_TRACES = (".dist-info", ".egg-info", ".egg-link", ".egg", ".pth", "_finder.py", ".json")
_SHARED_PARTS = ("lib", "lib64", "libexec")


class Installed(Value):
    """All that can change in an environment. It holds no path or URL, so it can be published."""

    binary: str | None = None
    """The hash of a program that is not Python."""
    python: str | None = None
    implementation: str | None = None
    packages: dict[str, Package] = {}
    conda: dict[str, Package] = {}

    @classmethod
    def now(cls, binary: Path | None, python: Python | None) -> "Installed":
        try:
            return cls(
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

    def differences(self, now: "Installed") -> list[str]:
        found = []
        if self.binary != now.binary:
            found.append("the program's file is another")
        if (self.implementation, self.python) != (now.implementation, now.python):
            found.append(
                f"{self.implementation} {self.python} is now {now.implementation} {now.python}"
            )
        for before, after in ((self.packages, now.packages), (self.conda, now.conda)):
            for name in sorted(before.keys() | after.keys()):
                if name not in after:
                    found.append(f"{name} {before[name].version} is missing")
                elif name not in before:
                    found.append(f"{name} {after[name].version} was added")
                elif before[name].version != after[name].version:
                    found.append(f"{name} {before[name].version} is now {after[name].version}")
                elif before[name] != after[name]:
                    found.append(f"{name} {before[name].version} is another build")
        return found


class Description(Value):
    """The blob behind `Environment.description`."""

    format: Literal[1] = 1
    program: str
    start: Start
    in_study: bool
    """Whether the command's first word is a file of the study's own."""
    interpreter: str | None = None
    """The program that runs such a file, when that is not Python."""
    installed: Installed
    own: OwnCode = OwnCode()
    local_environment: str | None = None
    """Where in the study folder the environment lies, if a shell script may look for it there."""


def describe(program: Program, folder: Path, own: OwnCode) -> Description:
    python = program.python
    local = None
    if python and program.start == "program" and python.prefix.is_relative_to(folder):
        local = str(python.prefix.relative_to(folder))
    return Description(
        program=program.name,
        start=program.start,
        in_study=program.launch is None,
        interpreter=program.binary.name if program.binary and not program.launch else None,
        installed=Installed.now(program.binary, python),
        own=own,
        local_environment=local,
    )


def summary(program: Program, installed: Installed) -> str:
    if program.python is None:
        return f"{program.name}, pinned by its hash"
    count = len(installed.conda.keys() | installed.packages.keys())
    python = (
        f"Python {installed.python} ({program.python.kind}), {count} package{'s' * (count != 1)}"
    )
    return python if program.start == "python" else f"{program.name} with {python}"


def editables(python: Python | None, folder: Path, code: Tree) -> tuple[OwnCode, list[Path]]:
    """What editable installs import from the snapshot, and the files that they import in place."""
    if python is None:
        return OwnCode(), []
    if python.opaque:
        raise ScholarError(
            Code.INVALID_STUDY,
            f"the editable install of `{python.opaque[0]}` has an import hook of its own, so "
            "what it imports cannot be pinned. Install it without `-e`.",
        )
    frozen = {
        folder / p for file in code.files for p in (Path(file.path), *Path(file.path).parents)
    }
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
    return OwnCode(folders=tuple(folders), modules=modules), others


def toolchain_of(program: Program, folder: Path, own: OwnCode) -> Toolchain:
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
    return Toolchain(
        launch=str(program.launch) if program.launch else None,
        binary=str(program.binary) if program.binary else None,
        python=str(python.executable) if python else None,
        roots=tuple(str(root) for root in dict.fromkeys(roots) if root.exists()),
        watched=tuple(map(str, watched)),
        editable=python.editable_outside(folder) if python else (),
        variables=variables,
        own=own,
    )


def traces(toolchain: Toolchain) -> Iterator[tuple[str, Stamp]]:
    """The stamps that change when anything is installed, removed or upgraded."""
    paths = [path for path in (toolchain.binary, toolchain.python) if path]
    if venv := toolchain.variables.get("VIRTUAL_ENV"):
        paths.append(f"{venv}/pyvenv.cfg")
    for folder in toolchain.watched:
        with suppress(OSError):
            names = sorted(name for name in os.listdir(folder) if name.endswith(_TRACES))  # noqa: PTH208
            paths += [f"{folder}/{n}{'/METADATA' * n.endswith('.dist-info')}" for n in names]
    for path in paths:
        with suppress(OSError):
            yield path, Stamp.of(os.stat(path))  # noqa: PTH116


def _prefixes(binary: Path | None, python: Python | None) -> list[Path]:
    found = [python.prefix, python.base] if python else []
    if binary and (real := binary.resolve()).parent.name == "bin":
        found.append(real.parent.parent)
    return list(dict.fromkeys(found))


def _needed_parts(prefix: Path) -> list[Path]:
    """A program in `~/bin` or `~/.cargo/bin` must not open the folder above it to jobs."""
    if Path.home().resolve().is_relative_to(prefix.resolve()) or prefix == Path.home() / ".local":
        return [prefix / part for part in _SHARED_PARTS]
    if is_environment(prefix):
        return [prefix]
    return [prefix / part for part in (*_SHARED_PARTS, "bin", "etc", "include", "share", "ssl")]


def _conda_packages(prefixes: list[Path]) -> Iterator[tuple[str, Package]]:
    for prefix in reversed(prefixes):
        for record in (prefix / "conda-meta").glob("*-*-*.json"):
            name, version, build = record.stem.rsplit("-", 2)
            yield name, Package(version=f"{version} {build}")
