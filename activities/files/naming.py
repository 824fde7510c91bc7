"""Gives each path that a researcher typed a name that says nothing about this machine."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from activities.portable.inspection.paths import normal_path, printable
from domain.study.sites import HOME, STUDY, SYSTEM_PLACES, Site

_STARTS = r"(?<![^\s=:,;'\"\[(<>@])"
_TILDE = re.compile(r"(?<![^\s=:,])~(?=/)")
_PATH = re.compile(rf"(?:{_STARTS}|(?<=://))/[^/\s][^:,;'\"\[\]()<>{{}}*?$|&=\n]*")


class PathNames:
    """Replaces paths with tokens such as `{@data/x}`, the same ones on every capture of a study."""

    def __init__(self, folder: Path, home: Path, private: Iterable[str] = ()) -> None:
        """A path's placeholder never uses a `private` word, or the home folder's name."""
        self.folder, self._private = folder, {home.name, *private}
        self._always = {**SYSTEM_PLACES, HOME: str(home), STUDY: str(folder)}
        self.places = dict(self._always)
        self.sources: dict[str, str] = {}

    def locate(self, typed: str) -> Path:
        """Where a data path or mount is."""
        typed = re.sub(r"^~(?=/|$)", lambda _: self._always[HOME], typed)
        return self._with_real_folder(normal_path(self.folder / os.path.expanduser(typed)))  # noqa: PTH111

    def pinned(self, typed: str, kind: str) -> str:
        """The name of something that is pinned by content, and so may move without harm."""
        path = self.locate(typed)
        name = self._relative(typed) or self._token(f"{kind}/{self._word(path)}", path)
        self.sources[name] = str(path)
        return name

    def mounted(self, typed: str) -> str:
        path = self.locate(typed)
        name = self._relative(typed) or self.concealer([], [], [str(path)])(str(path))
        self.sources[name] = str(path)
        return name

    def concealer(
        self,
        data: Iterable[str],
        mounts: Iterable[str],
        texts: Iterable[str],
        in_image: bool = False,
    ) -> Callable[[str], str]:
        """A function that replaces the paths in one experiment's strings with tokens.

        What other experiments name does not change them.
        `in_image` says that a path which is nowhere in its data, mounts or home is a container's.
        """
        pinned = {name: self.places[name] for name in data if name in self.places}
        known = {name: self.places[name] for name in mounts if name in self.places}
        known = {**self._always, **known, **pinned}
        found: dict[str, str] = {}
        for path in (p for text in texts for p in _paths_in(self._expand(text))):
            below = next((t for t, place in pinned.items() if path in Path(place).parents), None)
            holders = [
                t for t, place in known.items() if place != "/" and path.is_relative_to(place)
            ]
            if below and str(path) not in known.values() and set(holders) <= {HOME}:
                # Named from the data, so that it can be found again wherever the data is.
                steps = len(Path(pinned[below]).relative_to(path).parts)
                found[f"{below[:-1]}{'/..' * steps}}}"] = str(path)
            elif not (holders or in_image):
                # Nothing else tells two unpinned paths apart, so the token depends on all of it.
                name = f"path/{self._word(path)}-{_fingerprint(path)}"
                found[self._token(name, path)] = str(path)
        self.places |= found
        site = Site(folder=str(self.folder), search_path="", places={**found, **known})
        return lambda text: site.conceal(self._expand(text))

    def _relative(self, typed: str) -> str | None:
        path = self.locate(typed)
        if path.is_relative_to(self.folder) or not typed.startswith(("/", "~")):
            return os.path.relpath(path, self.folder)
        return None

    def _token(self, name: str, path: Path) -> str:
        if self.places.setdefault(f"{{@{name}}}", str(path)) == str(path):
            return f"{{@{name}}}"
        return self._token(f"{name}-{_fingerprint(path)}", path)

    def _word(self, path: Path) -> str:
        """The last part of a path, unless that is the user's name."""
        if path.name in self._private:
            return "home"
        return re.sub(r"[^\w.-]+", "_", printable(path.name)).strip(".") or "_"

    def _expand(self, text: str) -> str:
        """Expands `~/`, since no shell runs a command, and spells the study folder one way."""
        text = _TILDE.sub(lambda _: self._always[HOME].rstrip("/"), text)
        for path in list(_paths_in(text)):
            text = text.replace(str(path), str(self._with_real_folder(path)))
        return text

    def _with_real_folder(self, path: Path) -> Path:
        """Spells the study folder as we do, when a path reaches it through a link."""
        for above in reversed((path, *path.parents)):
            if os.path.realpath(above) == str(self.folder):
                return self.folder / path.relative_to(above)
        return path


def _paths_in(text: str) -> Iterator[Path]:
    position = 0
    while match := _PATH.search(text, position):
        # A space may end the path or belong to it. The disk knows which.
        ends = [space.start() for space in re.finditer(r"\s|$", match[0])]
        found = match[0][: max((e for e in ends if os.path.lexists(match[0][:e])), default=ends[0])]
        position = match.start() + len(found)
        if text[position : position + 1] in set("{*?$[") and found.rfind("/") > 0:
            found = found[: found.rfind("/")]
        if found.count("/") > 1 or os.path.lexists(found):
            yield Path(found.partition("//")[0].partition("/./")[0])


def _fingerprint(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
