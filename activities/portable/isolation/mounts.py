"""The file system of a sandbox, as bubblewrap's arguments.

Mounts are made at real paths, and the links that lead to them are made anew. Paths are kept as
text: this runs for every job, and pathlib made it the slowest step.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Mounts:
    shown: dict[str, bool] = field(default_factory=dict)
    """What appears as it is outside, and whether it is writable."""
    replaced: dict[str, Path | None] = field(default_factory=dict)
    """What appears in place of a folder: another, or nothing."""
    links: dict[str, str] = field(default_factory=dict)

    def copy(self) -> "Mounts":
        return Mounts(dict(self.shown), dict(self.replaced), dict(self.links))

    def show(self, path: Path, writable: bool = False) -> None:
        real = self._follow(path)
        self.shown[real] = writable and self.shown.get(real, True)
        self.replaced.pop(real, None)

    def stand_in(self, place: Path, source: Path) -> None:
        real = self._follow(place)
        self.shown.pop(real, None)
        self.replaced[real] = source

    def hide(self, path: Path) -> None:
        if self._holder(real := os.path.realpath(path)) in self.shown:
            self.replaced[real] = None

    def arguments(self) -> Iterator[str]:
        mounted = sorted({*self.shown, *self.replaced})  # A folder comes before what is in it.
        for path in mounted:
            if path not in self.shown:
                source = self.replaced[path]
                yield from ("--bind", str(source), path) if source else ("--tmpfs", path)
            elif self.shown.get(self._holder(path)) != self.shown[path]:
                yield from ("--bind" if self.shown[path] else "--ro-bind", path, path)
        taken = {folder for path in mounted for folder in (path, *_above(path))}
        for path, target in self.links.items():
            holder = self._holder(path)
            source = self.replaced.get(holder)
            exists = holder in self.shown or (
                source and os.path.lexists(f"{source}{path.removeprefix(holder)}")
            )
            if not (exists or path in taken or self.links.keys() & _above(path)):
                yield from ("--symlink", target, path)

    def _holder(self, path: str) -> str:
        """The nearest mount above a path."""
        return next((p for p in _above(path) if p in self.shown or p in self.replaced), "/")

    def _follow(self, path: Path) -> str:
        """The real path. Each link on the way is noted."""
        if (real := os.path.realpath(path)) == str(path):
            return real
        here = Path("/")
        for part in path.parts[1:]:
            here = here.parent if part == ".." else here / part
            if here.is_symlink():
                if str(here) not in self.links:
                    self.links[str(here)] = str(here.readlink())
                    self._follow(here.parent / here.readlink())
                here = Path(os.path.realpath(here))
        return real


def _above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
