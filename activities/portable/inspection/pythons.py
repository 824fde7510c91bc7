"""Asks a researcher's Python where it lives and what it can import."""

import base64
import hashlib
import importlib.metadata
import json
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from activities.portable.inspection.json_types import PackageJson
from activities.portable.inspection.paths import is_environment
from activities.portable.trees import walk
from domain.core.errors import Code, ScholarError

# Runs in any Python from 3.6 on, and imports nothing from the folder that it starts in.
_PROBE_SCRIPT = """
import sys
sys.path[:] = filter(None, sys.path)
import json, os, platform, site
modules, opaque = {}, []
for name, module in list(sys.modules.items()):
    if name.startswith("__editable___"):
        modules.update(getattr(module, "MAPPING", {}))
for finder in sys.meta_path:
    name = getattr(finder, "__module__", "")
    if name.startswith("editables."):
        for module, file in finder._redirections.items():
            modules[module] = os.path.splitext(file)[0].replace("/__init__", "")
    elif name.endswith(("_editable", "_editable_loader")):
        opaque.append(name.rsplit("_editable", 1)[0].strip("_"))
sites = getattr(site, "getsitepackages", list)() + [site.USER_SITE] * bool(site.ENABLE_USER_SITE)
print("\\n" + json.dumps(dict(
    executable=sys.executable, version=platform.python_version(),
    implementation=platform.python_implementation(), prefix=sys.prefix, base=sys.base_prefix,
    library=os.path.dirname(os.__file__), sites=sites, modules=modules, opaque=opaque,
    path=[entry for entry in sys.path if os.path.exists(entry)],
    user_base=site.USER_BASE if site.ENABLE_USER_SITE else None,
)))
"""
_NOT_ITS_CODE = {"tests", "test", "docs", "setup", "conftest", "noxfile", "__pycache__"}


@dataclass(frozen=True)
class PythonInstall:
    executable: Path
    version: str
    implementation: str
    prefix: Path
    base: Path
    library: Path
    """The standard library."""
    sites: tuple[Path, ...]
    path: tuple[Path, ...]
    modules: dict[str, Path]
    """Editable installs that work through an import hook."""
    opaque: tuple[str, ...]
    """Editable installs whose hooks we cannot read, such as those that rebuild on import."""
    user_base: Path | None

    @classmethod
    def of(cls, answer: dict[str, Any]) -> "PythonInstall":
        answer |= {key: Path(answer[key]) for key in ("executable", "prefix", "base", "library")}
        answer |= {key: tuple(map(Path, answer[key])) for key in ("sites", "path")}
        answer["modules"] = {name: Path(place) for name, place in answer["modules"].items()}
        answer["opaque"] = tuple(answer["opaque"])
        answer["user_base"] = answer["user_base"] and Path(answer["user_base"])
        return cls(**answer)

    @property
    def kind(self) -> str:
        if (self.prefix / "conda-meta").is_dir():
            return "conda"
        return "venv" if is_environment(self.prefix) else "no virtual environment"

    @property
    def editable_folders(self) -> list[Path]:
        """What `.pth` files add to the import path from outside the installation."""
        inside = (self.library.resolve(), *(site.resolve() for site in self.sites))
        return [
            entry
            for entry in self.path
            if entry.is_dir() and not any(map(entry.resolve().is_relative_to, inside))
        ]

    def editable_outside(self, folder: Path) -> tuple[str, ...]:
        places = (*self.editable_folders, *self.modules.values())
        return tuple(str(place) for place in places if not place.resolve().is_relative_to(folder))

    def packages(self) -> dict[str, PackageJson]:
        found: dict[str, PackageJson] = {}
        editable = self.editable_folders
        folders = [str(entry) for entry in self.path if entry not in editable]
        for installed in importlib.metadata.distributions(path=folders):
            try:
                metadata = installed.metadata
            except (OSError, ValueError, TypeError):
                continue  # What a broken uninstall left behind.
            if "Name" in metadata and "Version" in metadata:
                name = re.sub(r"[-_.]+", "-", metadata["Name"]).lower()
                files, edited = _files_hash(installed), dict(_edited(installed)) or None
                found.setdefault(
                    name, PackageJson(version=metadata["Version"], files=files, edited=edited)
                )
        return found


def inspect_python(
    executable: Path,
    folder: Path,
    search_path: str,
    timeout: float,
    variables: Mapping[str, str] | None = None,
) -> PythonInstall:
    """Starts a Python to learn its paths. A version manager's shim looks in `folder`."""
    usual = {"PATH": search_path, "HOME": str(Path.home()), "PYTHONUTF8": "1"}
    try:
        answer = subprocess.run(
            [executable, "-B", "-c", _PROBE_SCRIPT],
            cwd=folder,
            env={**(variables or {}), **usual},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
        if lines := [line for line in answer.stdout.splitlines() if line.startswith(b'{"exec')]:
            return PythonInstall.of(json.loads(lines[-1]))
        said = answer.stderr.decode(errors="replace").strip()[-300:]
        reason = said or f"it ended with status {answer.returncode} and no answer"
    except subprocess.TimeoutExpired:
        reason = "it took longer than `snapshot.program_timeout`"
    except OSError as error:
        reason = str(error.strerror)
    raise ScholarError(
        Code.PROGRAM_MISSING,
        f"`{executable.name}` does not start as Python 3: {reason.rstrip('.')}. Activate an "
        "environment that works, or name its python in `command`.",
    )


def importable(folder: Path) -> list[Path]:
    """The packages and modules in an entry of the import path, which may be a whole repository."""
    children = [
        child
        for child in sorted(folder.iterdir())
        if (name := child.name.partition(".")[0]).isidentifier() and name not in _NOT_ITS_CODE
    ]
    modules = [child for child in children if child.suffix in (".py", ".so") and child.is_file()]
    folders = [
        c for c in children if c.name.isidentifier() and c.is_dir() and not is_environment(c)
    ]
    regular = [child for child in folders if (child / "__init__.py").exists()]
    is_repository = any((folder / name).exists() for name in ("pyproject.toml", "setup.py"))
    if is_repository and regular:
        return modules + regular
    return modules + [child for child in folders if _holds_python(child)]


def _holds_python(folder: Path) -> bool:
    return any(found.base.endswith(".py") for found in walk(folder, lenient=True))


def files_of(module: Path) -> Iterator[Path]:
    """What an import hook would load for a location that has no suffix."""
    if module.is_dir():
        yield module
    elif module.parent.is_dir():
        yield from (f for f in importable(module.parent) if f.name.startswith(f"{module.name}."))


def _files_hash(installed: importlib.metadata.Distribution) -> str | None:
    """A hash of a package's files that is the same for every installer and folder."""
    rows = sorted(
        row
        for row in (installed.read_text("RECORD") or "").splitlines()
        if ",sha256=" in row and not re.search(r"^\.\./|\.dist-info/|editable|\.(pth|pyc),", row)
    )
    return hashlib.sha256("\n".join(rows).encode()).hexdigest() if rows else None


def _edited(installed: importlib.metadata.Distribution) -> Iterator[tuple[str, str]]:
    """The Python files that differ from the installer's record and are newer, with hashes."""
    record = installed.read_text("RECORD") or ""
    own = re.search(r"^[^/\n]+\.dist-info/RECORD(?=,)", record, re.MULTILINE)
    # Conda writes its own folder into files, and leaves the record as it was.
    if own is None or (installed.read_text("INSTALLER") or "").strip() == "conda":
        return
    site = Path(str(installed.locate_file("")))
    with suppress(OSError):
        recorded_at = (site / own[0]).stat().st_mtime_ns
        for name, was in re.findall(
            r"^((?:(?!tests/)\w+/)*\w+\.py),sha256=([\w-]+)", record, re.MULTILINE
        ):
            with suppress(OSError):
                if (site / name).stat().st_mtime_ns > recorded_at:
                    now = hashlib.sha256((site / name).read_bytes())
                    in_base64 = base64.urlsafe_b64encode(now.digest()).decode()[:-1]
                    if was not in (in_base64, now.hexdigest()):
                        yield name, now.hexdigest()
