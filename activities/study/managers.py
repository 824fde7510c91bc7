"""Turns `uv run ...` and `conda run ...` into a call of the environment's own program.

The manager is never started, since it may change the environment, which has to stay as pinned.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from domain.core.errors import Code, ScholarError

_CONDAS = ("conda", "mamba", "micromamba")
_CONDA_SWITCHES = {"--no-capture-output", "--live-stream", "-s", "-v", "--verbose"}
_CONDA_ROOTS = (".conda", "micromamba", ".local/share/mamba", "miniconda3", "miniforge3")
_UV_SWITCHES = {"--frozen", "--locked", "--no-sync", "--offline", "--no-progress", "--no-project"}
_UV_SWITCHES |= {"-q", "--quiet", "-v", "--verbose", "--no-dev", "--all-extras", "--all-groups"}
_UV_SWITCHES |= {"-m", "--module", "-s", "--script"}
_INLINE_METADATA = re.compile(rb"(?m)^# /// script\s*$")


def without_manager(command: Sequence[str], folder: Path, search_path: str) -> tuple[str, ...]:
    """The command that `uv run` or `conda run` stands for. Any other is returned as it is."""
    manager = Path(command[0]).name
    if manager not in ("uv", *_CONDAS) or tuple(command[1:2]) != ("run",):
        return tuple(command)
    if manager == "uv":
        options, words = _split(command, _UV_SWITCHES, {"--project", "--extra", "--group"})
        environment = _uv_environment(folder / options.get("--project", ""))
        if options.keys() & {"-m", "--module"}:
            words = ["python", "-m", *words]
        elif words[0].endswith(".py") or options.keys() & {"-s", "--script"}:
            _check_no_inline_metadata(folder / words[0])
            words = ["python", *words]
    else:
        options, words = _split(command, _CONDA_SWITCHES, {"-n", "--name", "-p", "--prefix"})
        if prefix := options.get("-p") or options.get("--prefix"):
            environment = folder / Path(prefix).expanduser()
        else:
            name = options.get("-n") or options.get("--name")
            environment = _conda_environment(name, command[0], search_path)
    program = Path(os.path.normpath(environment / "bin" / words[0]))
    if "/" in words[0] or not program.is_file():
        raise ScholarError(
            Code.PROGRAM_MISSING,
            f"the environment {environment.name} of `{manager} run` has no `{words[0]}`. Install "
            "it there. Or leave the manager out, and activate the environment for `scholar run`.",
        )
    inside = program.is_relative_to(folder)
    return (str(program.relative_to(folder) if inside else program), *words[1:])


def _split(
    command: Sequence[str], switches: Collection[str], valued: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """The manager's own options, and the words of the command that it runs."""
    options, words, manager = {}, list(command[2:]), Path(command[0]).name
    while words and words[0].startswith("-") and (word := words.pop(0)) != "--":
        option, equals, value = word.partition("=")
        if option in valued and not equals and words:
            value = words.pop(0)
        elif option not in (*switches, *valued):
            raise _refused(
                f"`{manager} run {option}` changes how the job runs in a way that cannot be "
                "pinned. Remove that option, and install what jobs need in the environment"
            )
        options[option] = value
    if not words:
        raise _refused(f"`{manager} run` is given nothing to run")
    return options, words


def _uv_environment(start: Path) -> Path:
    """The `.venv` of the nearest project, or of the workspace that it belongs to."""
    start, in_project = Path(os.path.normpath(start)), False
    for folder in (start, *start.parents):
        project = _content(folder / "pyproject.toml")
        if (folder / ".venv/pyvenv.cfg").is_file() and (
            not in_project or b"[tool.uv.workspace]" in project
        ):
            return folder / ".venv"
        in_project |= bool(project)
    raise _refused(
        '`uv run` has no environment here yet. `uv sync` makes one, whose ".venv/bin/python" is '
        "then pinned"
    )


def _check_no_inline_metadata(script: Path) -> None:
    if _INLINE_METADATA.search(_content(script)):
        raise _refused(
            f"{script.name} lists its own packages, so `uv run` would make an environment for "
            "each run. Install them in `.venv`, and write `python` before the script"
        )


def _conda_environment(name: str | None, manager: str, search_path: str) -> Path:
    if name is None:  # The active one, which is first on PATH.
        found = [Path(entry).parent for entry in search_path.split(os.pathsep) if entry]
    else:
        found = list(_named_environments(name, manager, search_path))
    if environment := next((path for path in found if (path / "conda-meta").is_dir()), None):
        return environment
    raise _refused(
        f"no conda environment is {f'named `{name}`' if name else 'active'}. Give its folder with "
        '`-p`, or write "python" with the environment activated when you use `scholar run`'
    )


def _named_environments(name: str, manager: str, search_path: str) -> Iterator[Path]:
    """The folders in which an environment of that name may be, in the order that conda looks."""
    program = shutil.which(manager, path=search_path)
    roots = [Path(program).resolve().parent.parent] if program else []
    roots += [Path.home() / root for root in _CONDA_ROOTS]
    yield from (root if name == "base" else root / "envs" / name for root in roots)
    listed = os.fsdecode(_content(Path.home() / ".conda/environments.txt")).splitlines()
    yield from (Path(line) for line in listed if Path(line).name == name)


def _content(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return b""


def _refused(why: str) -> ScholarError:
    return ScholarError(Code.INVALID_STUDY, f"{why}.")
