"""Guesses the command that runs one job, and two arms for it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from scholar.starter.scan import FolderScan
from scholar.starter.scores import Score
from scholar.starter.scripts import Script

_INTERPRETERS = {".r": "Rscript", ".jl": "julia", ".sh": "bash"}
_NO_SEED = 'make the script take its seed, from "{seed}" here or from $SCHOLAR_SEED'


@dataclass(frozen=True)
class GuessedCommand:
    words: list[str]
    doubts: list[str]
    """What the person has to settle before it can run."""
    arms: tuple[list[str], list[str]] = ([], ["--your-option"])
    score: Score | None = None


def guess_command(found: FolderScan) -> GuessedCommand:
    python = (
        path_argument(found.environments[0] / "bin" / "python") if found.environments else "python"
    )
    script = max(found.scripts, key=lambda script: script.promise, default=None)
    if script is None or script.promise <= 0:
        for path in found.with_suffix(*_INTERPRETERS):
            return GuessedCommand(
                [_INTERPRETERS[path.suffix.lower()], path_argument(path)], [_NO_SEED]
            )
        return GuessedCommand([python, "train.py", "--seed", "{seed}"], ["name the script to run"])
    start = [python, *_target(found, script.path)]
    if "hydra" in script.imports and not script.seed_option:
        return _with_hydra(found, script, start)
    return _with_options(script, start)


def _with_options(script: Script, start: list[str]) -> GuessedCommand:
    seed, words, doubts = script.seed_option, [*start], []
    if seed:
        words += [seed.flag, "{seed}"] if seed.flag.startswith("-") else ["{seed}"]
    elif "SCHOLAR_SEED" not in script.names:
        doubts.append(_NO_SEED)
    # A switch or a choice is more often the thing under study than a number is.
    options = sorted(script.options, key=lambda option: not (option.is_switch or option.choices))
    varied = next((option for option in options if option.arms), None)
    if needed := [o.flag for o in script.options if o.required and o not in (seed, varied)]:
        doubts.append(f"add what the script requires: {', '.join(needed)}")
    if varied and varied.arms:
        return GuessedCommand(words, doubts, varied.arms, script.score)
    return GuessedCommand(words, doubts, score=script.score)


def _with_hydra(found: FolderScan, script: Script, start: list[str]) -> GuessedCommand:
    # Hydra refuses to override a key that its configuration lacks, and `+` adds one.
    has_seed = any(_sets_seed(found, path) for path in found.with_suffix(".yaml", ".yml"))
    words = [*start, "seed={seed}" if has_seed else "+seed={seed}", "hydra.run.dir={output}"]
    doubts = [] if has_seed else ["make the script read `seed` from its configuration"]
    return GuessedCommand(words, doubts, ([], ["your.option=value"]), script.score)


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
