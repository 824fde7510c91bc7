"""Works out what a task needs beside the source: the caller's programs, and installed packages.

Nothing in the folder is run for this, not even its `.venv`: that would be outside the sandbox.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from activities.checks.scans import PACKAGES
from activities.files.environments import toolchain_of
from activities.installation.installation import Installation
from activities.portable.inspection.commands import PYTHON, ResolvedProgram
from activities.portable.inspection.paths import is_environment, normal_path, printable
from activities.portable.inspection.pythons import PythonInstall, inspect_python
from domain.checks.tasks import CheckTask
from domain.core.errors import ScholarError
from domain.study.sites import OwnCode

_PACKAGE_CACHES = {".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}


@dataclass
class CheckEnvironment:
    installation: Installation
    folder: Path
    search_path: str
    roots: list[Path] = field(default_factory=list)
    """The paths that the sandbox shows, read-only."""
    links: dict[str, str] = field(default_factory=dict)
    """The links in `node_modules` that lead into the source. Each copy gets them anew."""
    variables: dict[str, str] = field(default_factory=dict)
    environments: dict[str, str] = field(default_factory=dict)
    """The preferred virtual environment of each folder that holds one."""

    def __post_init__(self) -> None:
        entries = [normal_path(e) for e in self.search_path.split(os.pathsep) if e.startswith("/")]
        usable = (str(entry) for entry in entries if printable(str(entry)) == str(entry))
        self.search_path = os.pathsep.join(dict.fromkeys(usable))

    def add_installed(self, paths: Iterable[str]) -> None:
        active = self.search_path.split(os.pathsep)

        def preference(name: str) -> tuple[bool, bool, str]:
            return str(self.folder / name / "bin") not in active, Path(name).name != ".venv", name

        for name in sorted(paths, key=preference):
            if (path := self.folder / name).name != PACKAGES:
                self.environments.setdefault(str(Path(name).parent), str(path))
                self.roots += [path, *self._base_of(path)]
            elif path.is_dir() and path.resolve().name == PACKAGES:
                self._add_packages(path)

    def add_python(self) -> None:
        """Adds the Python on the PATH, past any shim, which would not work in the sandbox."""
        if (found := self.find("python3")) is None:
            return
        timeout = self.installation.settings.snapshot.program_timeout
        with suppress(ScholarError):
            python = inspect_python(found, self.folder, self._outside, timeout)
            self.roots += self._roots_of(python.executable, python)
            self.roots += map(Path, python.editable_outside(self.folder))
            self._unshim(found, python.executable)
            if python.user_base:
                self.variables["PYTHONUSERBASE"] = str(python.user_base)

    def add_programs(self, tasks: Sequence[CheckTask]) -> None:
        """Adds each folder of the PATH, and the whole installation of each named program."""
        if (node := self.find("node")) and (node.parent.name == "shims" or ".volta" in node.parts):
            with suppress(OSError, subprocess.SubprocessError):
                self._unshim(node, Path(self.ask(node, "-p", "process.execPath")))
        entries = self.search_path.split(os.pathsep)
        self.search_path = os.pathsep.join(e for e in entries if Path(e).name != "shims")
        self.roots += map(Path, filter(None, self._outside.split(os.pathsep)))
        text = " ".join(f"{task.command[0]} {task.script}" for task in tasks)
        for word in sorted({"node", *re.findall(r"[A-Za-z][\w.+-]*", text)}):
            if program := self.find(word):
                real = program.resolve()
                self.roots += [*self._roots_of(program), *self._base_of(real.parent.parent)]
                self.roots += [above for above in real.parents if above.name == PACKAGES][-1:]

    def find(self, program: str) -> Path | None:
        """Finds a program on the PATH, but never inside the checked folder."""
        found = shutil.which(program, path=self._outside) if self._outside else None
        return Path(found) if found and self.folder not in Path(found).resolve().parents else None

    def ask(self, program: Path, *arguments: str) -> str:
        return subprocess.run(
            [program, *arguments],
            cwd=self.folder if self.folder.is_dir() else "/",
            env={"PATH": self._outside, "HOME": str(Path.home())},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=self.installation.settings.snapshot.program_timeout,
            check=True,
        ).stdout.strip()

    @property
    def shown(self) -> tuple[str, ...]:
        """The `roots` that are safe to show: never the folder itself, nor a whole home folder."""
        whole = (self.folder, Path.home().resolve())
        safe = (r for r in self.roots if not any(p.is_relative_to(r.resolve()) for p in whole))
        return tuple(dict.fromkeys(str(root) for root in safe if root.exists()))

    @property
    def _outside(self) -> str:
        entries = filter(None, self.search_path.split(os.pathsep))
        places = ((entry, (Path(entry), Path(os.path.realpath(entry)))) for entry in entries)
        kept = (e for e, both in places if not any(p.is_relative_to(self.folder) for p in both))
        return os.pathsep.join(kept)

    def _unshim(self, found: Path, real: Path) -> None:
        entries = self.search_path.split(os.pathsep)
        if real.is_absolute() and found.parent != real.parent:
            entries.insert(entries.index(str(found.parent)), str(real.parent))
        self.search_path = os.pathsep.join(entries)

    def _roots_of(self, binary: Path, python: PythonInstall | None = None) -> list[Path]:
        program = ResolvedProgram(binary.name, "program", None, binary, python)
        return list(map(Path, toolchain_of(program, self.folder, OwnCode()).roots))

    def _base_of(self, environment: Path) -> Iterator[Path]:
        """The Python that a virtual environment was made from."""
        if not is_environment(environment):
            return
        pythons = [environment / "bin/python"]
        with suppress(OSError, ValueError):
            if home := re.search(r"(?m)^home *= *(/.*)", (environment / "pyvenv.cfg").read_text()):
                pythons.append(Path(home[1].strip()) / "python3")
        for python in pythons:
            if python.is_file() and PYTHON.fullmatch(python.resolve().name):
                yield from self._roots_of(python)

    def _add_packages(self, modules: Path) -> None:
        """Mounts each package by itself, which leaves `node_modules` writable for caches."""
        children = [c for c in sorted(modules.iterdir()) if c.name not in _PACKAGE_CACHES]
        most = self.installation.settings.checks.max_packages
        if modules.is_symlink() or len(self.roots) + len(children) > most:
            self.roots.append(modules)
            return
        for child in (child for child in children if printable(child.name) == child.name):
            target = Path(os.path.realpath(child))
            if child.is_symlink() and target.is_relative_to(self.folder):
                self.links[str(child.relative_to(self.folder))] = os.path.relpath(target, modules)
            elif not child.is_symlink() or (target / "package.json").is_file():
                self.roots.append(child)
