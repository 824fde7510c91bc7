"""Puts together the command that runs one job of a script."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from domain.core.errors import Code, ScholarError
from scholar.starter.scan import FolderScan
from scholar.starter.scripts import Option, Script, read_script

_INTERPRETERS = {".r": "Rscript", ".jl": "julia", ".sh": "bash"}
_NO_SEED = 'make the script take its seed, from "{seed}" here or from $SCHOLAR_SEED'
_LENGTH = re.compile(
    r"(?:(max|total)|n|num|nb|train|training)?_?(?:train_)?"
    r"(?:(?:time|env_)?steps|epochs?|iters?|iterations|episodes|frames|updates|rounds)"
)


@dataclass(frozen=True)
class JobCommand:
    words: list[str]
    script: Script | None = None
    doubts: tuple[str, ...] = ()
    """What the person has to settle before it can run."""


def runnable_scripts(found: FolderScan) -> list[Script]:
    """Every script that could be the one to run. Those that take a seed come first."""
    imported = {name for script in found.scripts for name in script.imports}
    scripts = [
        script
        for script in found.scripts
        if script.acts
        and not script.is_tooling
        and ("__main__" in script.names or script.options or script.path.stem not in imported)
    ]
    others = [Script(path) for path in found.with_suffix(*_INTERPRETERS)]
    return sorted(scripts or others, key=lambda script: not script.takes_seed)


def named_script(found: FolderScan, typed: Path) -> Script:
    """The script at a path from the study folder, or else from the working folder."""
    for path in (found.folder / typed, typed.absolute()):
        if path.is_file() and (real := path.parent.resolve()).is_relative_to(found.folder):
            inside = PurePosixPath(real.relative_to(found.folder) / path.name)
            return read_script(found.folder, inside) if path.suffix == ".py" else Script(inside)
    known = ", ".join(str(script.path) for script in runnable_scripts(found)[:10]) or "none"
    raise ScholarError(
        Code.FILE_MISSING, f"{typed} is not a file in {found.folder}. Its scripts: {known}."
    )


def script_command(found: FolderScan, script: Script, arguments: Sequence[str] = ()) -> JobCommand:
    if interpreter := _INTERPRETERS.get(script.path.suffix.lower()):
        start = [interpreter, path_argument(script.path)]
    elif script.path.suffix == ".py":
        start = [found.python, *_target(found, script.path)]
    else:
        start = [f"./{script.path}"]
    return completed(found, script, [*start, *arguments])


def typed_command(found: FolderScan, words: Sequence[str]) -> JobCommand:
    """A command as the person gave it, with the seed added if its script says how."""
    paths = [PurePosixPath(word) for word in words]
    if "-m" in words[:-1]:
        module = words[words.index("-m") + 1].replace(".", "/")
        paths += [PurePosixPath(f"{top}{module}.py") for top in ("", "src/")]
    scripts = {script.path: script for script in found.scripts}
    return completed(found, next((scripts[p] for p in paths if p in scripts), None), words)


def completed(found: FolderScan, script: Script | None, given: Sequence[str]) -> JobCommand:
    """Adds what gives a job its seed, unless the words have it, and lists what else they lack."""
    words, doubts = list(given), []
    keys = {word.partition("=")[0].lstrip("+") for word in words}
    seed = script.seed_option if script else None
    if any("{seed}" in word for word in words):
        pass
    elif seed:
        words += [seed.flag, "{seed}"] if seed.flag.startswith("-") else ["{seed}"]
    elif script and script.uses_hydra:
        # Hydra refuses to override a key that its configuration lacks, and `+` adds one.
        has_seed = any(_sets_seed(found, path) for path in found.with_suffix(".yaml", ".yml"))
        words.append("seed={seed}" if has_seed else "+seed={seed}")
        doubts += [] if has_seed else ["make the script read `seed` from its configuration"]
    elif not (script and script.takes_seed):
        doubts.append(_NO_SEED)
    if script and script.uses_hydra and "hydra.run.dir" not in keys:
        words.append("hydra.run.dir={output}")
    required = [o.flag for o in (script.options if script else ()) if o.required and o != seed]
    if needed := [flag for flag in required if flag not in keys]:
        doubts.append(f"add what the script requires: {', '.join(needed)}")
    return JobCommand(words, script, tuple(doubts))


def bounding_option(options: Iterable[Option]) -> Option | None:
    """The option whose name says most plainly that it sets how long a run is."""
    ranked = [
        (not named[1], option)
        for option in options
        if (named := _LENGTH.fullmatch(option.flag.rpartition(".")[2].strip("-").replace("-", "_")))
    ]
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _sets_seed(found: FolderScan, path: PurePosixPath) -> bool:
    with suppress(OSError):
        return bool(re.search(rb"(?m)^(\xef\xbb\xbf)?seed\s*:", (found.folder / path).read_bytes()))
    return False


def _target(found: FolderScan, path: PurePosixPath) -> list[str]:
    """Python's arguments for a script: `-m` within a package, or its imports would fail."""
    module = [] if path.stem == "__main__" else [path.stem]
    package = path.parent
    while package.name and (package / "__init__.py") in found.files:
        module.insert(0, package.name)
        package = package.parent
    if package == path.parent or str(package) not in (".", "src"):
        return [path_argument(path)]
    return ["-m", ".".join(module)]


def path_argument(path: PurePosixPath) -> str:
    """A path that cannot be taken for an option or for a home folder."""
    return f"./{path}" if str(path).startswith(("-", "~")) else str(path)
