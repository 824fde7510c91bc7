"""Adds the bundle to a profile of DSH and takes it out, as pnpm would a linked package."""

import contextlib
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from domain.core.errors import Code, ScholarError
from outbox.disk import write_atomically

PACKAGE = "dsh-scholar"
BUNDLE = Path(__file__).with_name("bundle")
_INSTALLATION = "installation.json"
# One entry of a YAML list, up to the next line that is not indented.
_ENTRY = re.compile(r"(?m)^-[ \n].*\n?(?:[ \t].*\n?)*")
_OURS = re.compile(rf"""(?m)^(- |  |- \{{ ?)id: ["']?{PACKAGE}["']?\s*(,|$)""")


class DshProfile:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._package, self._link = folder / PACKAGE, folder / "node_modules" / PACKAGE
        self._manifest = _read_manifest(folder / "package.json")

    @property
    def token_id(self) -> str | None:
        with contextlib.suppress(OSError, ValueError, KeyError):
            return str(json.loads((self._package / _INSTALLATION).read_bytes())["token_id"])
        return None

    @property
    def has_plugin(self) -> bool:
        return PACKAGE in self._manifest.get("dependencies", {}) or self._package.exists()

    def add(self, home: Path, token_id: str, token: str) -> None:
        """Installs the plugin. The manifest comes last, so DSH never sees half a package."""
        self._remove_files()
        self._package.mkdir(mode=0o700)
        for file in BUNDLE.iterdir():
            shutil.copyfile(file, self._package / file.name)
        command = [sys.executable, "-P", "-m", "scholar"]
        installation = {"command": command, "home": str(home), "token_id": token_id, "token": token}
        write_atomically(self._package / _INSTALLATION, json.dumps(installation).encode())
        self._link.parent.mkdir(exist_ok=True)
        self._link.symlink_to(Path("..") / PACKAGE)
        self._manifest.setdefault("dependencies", {})[PACKAGE] = f"link:{PACKAGE}"
        if PACKAGE not in self._bundles:
            self._bundles.append(PACKAGE)
        self._save()

    def remove(self) -> None:
        self._manifest.get("dependencies", {}).pop(PACKAGE, None)
        self._bundles[:] = [name for name in self._bundles if name != PACKAGE]
        self._save()
        self._remove_settings()
        self._remove_files()

    @property
    def _bundles(self) -> list[str]:
        bundles: list[str] = self._manifest["dsh"]["profile"]["bundles"]
        return bundles

    def _save(self) -> None:
        text = json.dumps(self._manifest, indent=2, ensure_ascii=False) + "\n"
        _rewrite(self.folder / "package.json", text)

    def _remove_settings(self) -> None:
        """Removes the plugin's settings from the person's patch, and leaves its other lines."""
        patch = self.folder / "cordis.patch.yml"
        before = patch.read_text("utf-8") if patch.exists() else ""
        after = _ENTRY.sub(lambda entry: "" if _OURS.search(entry[0]) else entry[0], before)
        if after != before:
            _rewrite(patch, after if _ENTRY.search(after) else after + "[]\n")

    def _remove_files(self) -> None:
        self._link.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # It holds other packages.
            self._link.parent.rmdir()
        if self._package.exists():
            shutil.rmtree(self._package)


def _read_manifest(path: Path) -> dict[str, Any]:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if isinstance(manifest["dsh"]["profile"]["bundles"], list):
            return manifest
    raise ScholarError(Code.FILE_UNUSABLE, f"{path} is not JSON that lists `dsh.profile.bundles`.")


def _rewrite(path: Path, text: str) -> None:
    mode = path.stat().st_mode
    write_atomically(path.resolve(), text.encode())
    path.chmod(mode)
