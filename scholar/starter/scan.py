"""Sorts what is in a folder into code, data, environments and the leftovers of earlier runs."""

import re
import shutil
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from scholar.starter.scripts import Script, read_script
from workers.settings import Settings

_DATA_FOLDER = re.compile(r"(.*[-_])?(data|datasets?|corpus|corpora)", re.IGNORECASE)
_DATA_SUFFIXES = {".csv", ".tsv", ".npy", ".npz", ".parquet", ".jsonl", ".h5", ".pkl", ".pt", ".gz"}
_LEFTOVERS = {"wandb", "mlruns", "lightning_logs", "multirun", "outputs", "runs"}
_TOOLING = {"__pycache__", "node_modules", "site-packages", "build", "dist"}


@dataclass
class FolderScan:
    """What `scholar init` found in a folder. Paths are relative, and the shallowest come first."""

    folder: Path
    files: list[PurePosixPath] = field(default_factory=list)
    scripts: list[Script] = field(default_factory=list)
    environments: list[PurePosixPath] = field(default_factory=list)
    data: list[PurePosixPath] = field(default_factory=list)
    leftovers: list[PurePosixPath] = field(default_factory=list)
    is_whole: bool = True

    def with_suffix(self, *suffixes: str) -> list[PurePosixPath]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    @property
    def python(self) -> str:
        """The Python of the folder's environment, `.venv` before any other, else that on PATH."""
        if not self.environments:
            return "python3" if shutil.which("python3") and not shutil.which("python") else "python"
        program = str(min(self.environments, key=lambda p: str(p) != ".venv") / "bin/python")
        return f"./{program}" if program.startswith(("-", "~")) else program

    def used_by(self, script: Script | None) -> "FolderScan":
        """The scan with only the Python files that a script may import, at any depth."""
        if script is None or script.uses_hydra or script.path.suffix != ".py":
            return self  # What is imported is not written in the script.
        used, wanted = {script.path: script}, set(script.imports)
        while more := [
            one
            for one in self.scripts
            if one.path not in used
            and (one.path.parent.name if one.path.stem == "__init__" else one.path.stem) in wanted
        ]:
            used |= {one.path: one for one in more}
            wanted.update(*(one.imports for one in more))
        return replace(self, scripts=list(used.values()))

    def imports(self, *modules: str) -> bool:
        """Whether any script imports one of these libraries. `datasets` is often a local name."""
        local = {
            part.removesuffix(".py") for path in self.with_suffix(".py") for part in path.parts
        }
        return any(script.libraries & (set(modules) - local) for script in self.scripts)

    def mentions(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for s in self.scripts for name in s.names)


def scan_folder(folder: Path, settings: Settings) -> FolderScan:
    found = FolderScan(folder)
    waiting = deque([folder])
    while waiting and len(found.files) < settings.init.max_files:
        with suppress(OSError):
            for entry in sorted(waiting.popleft().iterdir()):
                with suppress(OSError):
                    waiting += _add_entry(entry, found, settings)
    found.is_whole = not waiting
    # A data file is often ignored by git, and would then be missing from the snapshot.
    named = {name.rpartition("/")[2] for script in found.scripts for name in script.names}
    found.data += [path for path in found.with_suffix(*_DATA_SUFFIXES) if path.name in named]
    return found


def _add_entry(entry: Path, found: FolderScan, settings: Settings) -> list[Path]:
    """Adds one entry to the scan. Returns it if it is a folder to look into."""
    path, name = PurePosixPath(entry.relative_to(found.folder)), entry.name
    if not name.isprintable() or name != name.strip():  # No study.toml could name it.
        pass
    elif (entry / "pyvenv.cfg").is_file() or (entry / "conda-meta").is_dir():
        if (entry / "bin" / "python").exists():
            found.environments.append(path)
    elif name.startswith(".") or name in _TOOLING or not entry.exists():
        pass
    elif entry.is_dir() and name in _LEFTOVERS and len(path.parts) == 1 and not _has_code(entry):
        found.leftovers.append(path)
    elif entry.is_symlink():
        if not entry.resolve().is_relative_to(found.folder):
            found.data.append(path)
    elif entry.is_dir():
        if not _DATA_FOLDER.fullmatch(name) or _has_code(entry):
            return [entry]
        found.data.append(path)
    elif (size := entry.stat().st_size) > settings.snapshot.max_file_size:
        found.data.append(path)
    elif entry.is_file():
        found.files.append(path)
        if path.suffix == ".py" and size <= settings.init.max_script_size:
            found.scripts.append(read_script(found.folder, path))
    return []


def _has_code(folder: Path) -> bool:
    return any(folder.glob("*.py"))
