"""Decides whether a job went without something that it would have used in the study folder.

What earlier runs by hand left there does not count: a job may look for its own outputs, so long as
it goes on to make them.
"""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from domain.snapshots.absences import AbsentPath, ObservedPaths
from domain.snapshots.mentions import Mention, Use
from domain.snapshots.pointers import FETCH_COMMANDS
from domain.snapshots.sources import COMMAND, SnapshotSources

_LOOKUPS: tuple[Use, ...] = ("tests", "lists", "reads")
_SETTINGS = re.compile(r"(?i)conf|setting|param|local|override")
_SETTINGS_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".py", ".sh", ".mk")
_LOGS = (".log", ".out", ".err", ".bak", ".orig", ".tmp")
_OUTPUTS = (*_LOGS, ".pt", ".pth", ".ckpt", ".safetensors", ".png", ".jpg", ".pdf", ".svg")
_FILL_FIELDS_FROM_VARIABLES = {
    "BaseSettings",
    "Dynaconf",
    "auto_envvar_prefix",
    "auto_env_var_prefix",
}
"""Signs of a library that reads `APP_WIDTH` as `width`, so the code never spells the variable."""
_WRITTEN_BY_BUILDS = ("_version.py", "version.py", "__version__.py")


@dataclass(frozen=True)
class JobNeeds:
    """Works out which absent paths one finished job needed."""

    absences: Sequence[AbsentPath]
    seen: ObservedPaths
    sources: SnapshotSources
    variables: Collection[str]
    """The names of the environment variables that the job was given."""
    has_failed: bool

    def unmet(self) -> list[AbsentPath]:
        absent = (a for a in self.absences if a.is_pointer == (a.path in self.sources.files))
        found = [absence for absence in absent if self._is_needed(absence)]
        holders = {absence.within for absence in found}
        return [absence for absence in found if absence.path not in holders]

    def explanation(self) -> str | None:
        """What the job lacked and how to mend that, to follow its name. None if nothing."""
        if not (unmet := self.unmet()):
            return None
        first, path = unmet[0], unmet[0].path
        others = [absence.path for absence in unmet[1:]]
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        also = f" It also lacked {', '.join(others[:3])}{more}." if others else ""
        without = f'If jobs should do without it, say so in study.toml: `exclude = ["/{path}"]`.'
        match first.cause:
            case "ignored":
                cause = f"it looked for {path}, which git ignores, so its copy of the code lacks it"
                way = f'`exclude = ["!/{path}"]` takes it in and publishes it.'
                way += " Or list it under `data`"
            case "variables":
                names = ", ".join(self._settings_in(first)[:5])
                cause = f"it looked for {path}, which sets {names} and is never part of the code"
                way = "Put such settings under `env`, and keys under `secrets`"
            case "empty":
                cause = f"it looked for the folder {path}, which holds no code and so is not copied"
                way = "Put a file such as .gitkeep in it, or let the script make it"
            case "submodule":
                cause = f"it looked for {path}, a git submodule that has not been fetched"
                way = f"Use `{FETCH_COMMANDS['submodule']}`"
            case tool:
                cause = f"it needs {path}, of which the folder has only a {tool} pointer"
                way = f"Fetch it with `{FETCH_COMMANDS[tool]}`, and list it under `data`"
        return f"{cause}.{also} {way}. {without} Then use `scholar run --amend`."

    def _is_needed(self, absence: AbsentPath) -> bool:
        path = absence.path.rstrip("/")
        if absence.is_pointer:
            if self.seen.read is None or self.sources.files[path].link:
                return bool(self._uses(absence, *_LOOKUPS)) or self._is_argument(absence)
            return path in self.seen.read and path not in self.seen.made
        if path in self.seen.made:
            # A script that writes its default settings where it finds none has missed the author's.
            is_settings = path.endswith(_SETTINGS_SUFFIXES) and _SETTINGS.search(
                absence.within or path
            )
            is_kept = not self._uses(absence, "removes")
            return bool(is_settings and is_kept and self._uses(absence, "tests"))
        if absence.cause == "variables":
            return self._was_sought(absence) and bool(self._settings_in(absence))
        if absence.cause == "submodule" and self._is_imported_package(path):
            return True
        return self._was_sought(absence) or self._was_listed(absence) or self._was_imported(absence)

    def _was_sought(self, absence: AbsentPath) -> bool:
        missed, path = self.seen.missed, absence.path.rstrip("/")
        if missed is None:
            return self._seems_sought(absence)
        top = (absence.within or "").rstrip("/")
        ended_above = bool(top) and top not in self.seen.made
        if (top if ended_above else path) not in missed or self._uses(absence, "removes"):
            return False
        if self._uses(absence, *_LOOKUPS) or (self.has_failed and not ended_above):
            return True
        if self._uses(absence, "writes"):
            return False
        if ended_above:  # Which file it wanted in the missing folder, only the text can tell.
            return bool(self._uses(absence, "names"))
        if absence.path.endswith("/"):
            # Libraries look for folders of their own, and a look for a file inside is that file's.
            looks_inside = (m.pattern.startswith(absence.path) for m in self._all(*_LOOKUPS))
            return bool(self._uses(absence, "names")) and not any(looks_inside)
        return True

    def _seems_sought(self, absence: AbsentPath) -> bool:
        """Whether the code's text suggests a look for the path. A plain read would fail."""
        is_folder = absence.path.endswith("/")
        looks: list[Use] = ["tests", "reads"] if self.has_failed else ["tests"]
        if not (self._uses(absence, *looks) or (self._is_argument(absence) and not is_folder)):
            return False
        is_output = (is_folder or absence.path.endswith(_OUTPUTS)) and self._uses(absence, "writes")
        return not (is_output or self._uses(absence, "removes"))

    def _was_listed(self, absence: AbsentPath) -> bool:
        path = absence.path.rstrip("/")
        folder, listed = posixpath.dirname(path), self.seen.listed
        if path.endswith(_LOGS) or posixpath.basename(path).startswith("."):
            return False
        # Python lists each folder that it imports from, once.
        is_imported = folder in self._folders_with_modules
        is_new = absence.within is not None
        if not is_new and listed is not None and listed.get(folder, 0) <= is_imported:
            return False
        if (
            is_new
            and self.seen.missed is not None
            and str(absence.within)[:-1] not in self.seen.made
        ):
            return False
        is_shared = is_imported or not folder
        # Scripts list the Python files beside them to save a copy of their own code.
        is_beside = not folder and absence.path.endswith(("/", ".py"))
        if is_beside or (is_shared and path.endswith(_OUTPUTS)):
            return False
        globs = [m for m in self._all("lists") if m.is_anchored or not (is_shared or is_new)]
        globs = [m for m in globs if folder or not re.fullmatch(r"[./*]+", m.pattern)]
        if listed is None:
            globs = [m for m in globs if m.is_anchored or not m.is_vague]
        if matching := [mention for mention in globs if mention.matches(path)]:
            is_output = any(m.matches(made) for m in matching for made in self.seen.made)
            return not (is_output or self._uses(absence, "writes", "removes"))
        if listed is None or is_shared or is_new:
            return False
        is_filtered = any(
            m.pattern.startswith((f"{folder}/", f"*/{folder}/", "*/*.")) for m in globs
        )
        return not (is_filtered or folder in map(posixpath.dirname, self.seen.made))

    def _was_imported(self, absence: AbsentPath) -> bool:
        name = posixpath.basename(absence.path)
        if not name.endswith((".py", ".so")) or name in _WRITTEN_BY_BUILDS:
            return False
        uses: list[Use] = ["imports", "may import"] if self.has_failed else ["imports"]
        return bool(self._uses(absence, *uses))

    def _is_imported_package(self, folder: str) -> bool:
        imports = (m._replace(pattern=m.pattern.removeprefix("**/")) for m in self._all("imports"))
        return any(mention.matches(f"{folder}/__init__.py") for mention in imports)

    def _settings_in(self, absence: AbsentPath) -> list[str]:
        """The variables of a `.env` file that the job lacks, and that its code seems to use."""
        words = set(re.findall(r"\w+", "\n".join(map(self.sources.text, self._files))))
        fields = words if words & _FILL_FIELDS_FROM_VARIABLES else set()
        return [
            name
            for name, is_number in (absence.variables or {}).items()
            if name not in self.variables
            and (
                name in words
                or (is_number and {name.lower(), name.lower().partition("_")[2]} & fields)
            )
        ]

    def _is_argument(self, absence: AbsentPath) -> bool:
        words = self.sources.mentions([COMMAND])
        return any(not m.is_vague and m.matches(absence.path) for m in words)

    def _uses(self, absence: AbsentPath, *uses: Use) -> list[Mention]:
        """The mentions of an absent path. `DIR/config.json` is not one in an ignored folder."""
        top = posixpath.basename(absence.within[:-1]) if absence.within else ""
        return [
            mention
            for mention in self._by_suffix(uses, posixpath.splitext(absence.path)[1])
            if (mention.is_anchored or top in mention.pattern) and mention.matches(absence.path)
        ]

    def _by_suffix(self, uses: tuple[Use, ...], suffix: str) -> list[Mention]:
        """The definite mentions that can match a path with that suffix."""
        if (uses, suffix) not in self._cache:
            fitting = (m for m in self._all(*uses) if m.pattern.endswith((suffix, "*", "/")))
            self._cache[uses, suffix] = [mention for mention in fitting if not mention.is_vague]
        return self._cache[uses, suffix]

    def _all(self, *uses: Use) -> list[Mention]:
        return [mention for use in uses for mention in self._mentions.get(use, ())]

    @cached_property
    def _cache(self) -> dict[tuple[tuple[Use, ...], str], list[Mention]]:
        return {}

    @cached_property
    def _mentions(self) -> dict[Use, list[Mention]]:
        found: dict[Use, list[Mention]] = {}
        for mention in dict.fromkeys(self.sources.mentions(self._files)):
            found.setdefault(mention.use, []).append(mention)
        return found

    @cached_property
    def _files(self) -> list[str]:
        """The files that the job read, or if that is unknown, those that it may have read."""
        return sorted(
            self.sources.reached if self.seen.read is None else {COMMAND, *self.seen.read}
        )

    @cached_property
    def _folders_with_modules(self) -> set[str]:
        parts = (name.split("/") for name in self._files if name.endswith(".py"))
        return {"/".join(path[:n]) for path in parts for n in range(len(path))}
