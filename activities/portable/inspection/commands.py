"""Works out what a command really starts, and names what is missing before any job does."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from activities.portable.inspection import pythons
from activities.portable.inspection.paths import is_environment, normal_path
from activities.portable.inspection.pythons import PythonInstall
from domain.core.errors import Code, ScholarError

Start = Literal["python", "python-script", "program"]
PYTHON = re.compile(r"(python|pypy)[\d.]*t?")

_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish", "make"}
_MANAGERS = {
    "uv",
    "uvx",
    "conda",
    "mamba",
    "micromamba",
    "poetry",
    "pipenv",
    "pdm",
    "hatch",
    "pixi",
}
_SCRIPTS = (".py", ".sh", ".R", ".r", ".jl", ".js", ".rb", ".pl", ".lua")
_MANAGED = re.compile(rf"\b(?:{'|'.join(_MANAGERS)}) (?:run|activate|sync)\b")
_LOCAL_ENVIRONMENT = re.compile(r"(?<![\w./-])([\w./-]+)/bin/(?:activate|python)")


@dataclass(frozen=True)
class ResolvedProgram:
    name: str
    start: Start
    launch: Path | None
    """What the first word stands for. None when it is in the study folder."""
    binary: Path | None
    python: PythonInstall | None


@dataclass(frozen=True)
class ProgramLookup:
    folder: Path
    search_path: str
    reaches_jobs: Callable[[Path], bool]
    """Whether a path in the study folder is in the snapshot, the data or a mount."""
    timeout: float
    copy: Path | None = None
    """Where the snapshot's files are, if not in the study folder."""
    variables: Mapping[str, str] | None = None

    def program(self, argv: Sequence[str]) -> ResolvedProgram:
        name = Path(argv[0]).name
        if name in _MANAGERS:
            raise _unpinnable(f"`{name}`")
        path = self._find(argv[0])
        if PYTHON.fullmatch(name):
            found = self._ask(path)
            return ResolvedProgram(name, "python", found.executable, None, found)
        if path.parent.name == "shims" and (path.parent / "python").exists():
            beside = self._ask(path.parent / "python").executable.with_name(name)
            path = beside if beside.exists() else path
        is_ours = path.is_relative_to(self.folder) and not is_environment(path.parent.parent)
        if is_ours and not self.reaches_jobs(path):
            raise self._left_out(path)
        if is_ours and "/" not in argv[0]:
            raise ScholarError(
                Code.PROGRAM_MISSING,
                f"`{name}` is in the study folder, so write ./{path.relative_to(self.folder)}",
            )
        launch = None if is_ours else path
        interpreter = self._interpreter(path)
        if interpreter and PYTHON.fullmatch(interpreter.name):
            found = self._ask(interpreter)
            installed = is_ours or path.is_relative_to(found.user_base or found.prefix)
            return ResolvedProgram(
                name, "python-script", launch, None if installed else path, found
            )
        called = self._called_python(argv, (interpreter or path).name in _SHELLS)
        binary = interpreter if is_ours else path
        return ResolvedProgram(
            name, "program", launch, binary, self._ask(called) if called else None
        )

    def check_script(self, argv: Sequence[str]) -> None:
        """Raises unless jobs get the command's first script. Later ones may be outputs."""
        for at, word in enumerate(argv[1:]):
            before = argv[at]
            if before in ("-c", "-e"):
                return
            if before == "-m":
                module = self.folder / word.replace(".", "/")
                for path in (Path(f"{module}.py"), module / "__main__.py"):
                    if os.path.lexists(path) and not self.reaches_jobs(path):
                        raise self._left_out(path)
                return
            if word.endswith(_SCRIPTS) and not re.search(r"^-|[={]", word):
                path = normal_path(self.folder / word)
                if not os.path.exists(self._file(path)):  # noqa: PTH110
                    if word.endswith(".py") or before == argv[0]:
                        raise ScholarError(
                            Code.FILE_MISSING,
                            f"`command` runs {word}, which is not in the study folder. Jobs start "
                            "in that folder, so write the path from there.",
                        )
                elif not self.reaches_jobs(path):
                    raise self._left_out(path)
                return

    def _find(self, word: str) -> Path:
        if "/" not in word:
            if found := shutil.which(word, path=self.search_path):
                return Path(found)
            advice = "Install it, or activate the environment that has it, then run again."
            if word == "python" and shutil.which("python3", path=self.search_path):
                advice = "`python3` is, so write that in `command`, or activate an environment."
            elif os.path.lexists(self._file(self.folder / word)):
                advice = (
                    f"For the file in the study folder, write ./{word} or name its interpreter."
                )
            elif " " in word:
                advice = 'No shell splits a command, so list its words: ["python", "train.py"].'
            raise ScholarError(Code.PROGRAM_MISSING, f"`{word}` is not on your PATH. {advice}")
        path = normal_path(self.folder / word)
        if not os.path.isfile(self._file(path)):  # noqa: PTH113
            raise ScholarError(
                Code.PROGRAM_MISSING, f"the program {word} does not exist. Correct `command`."
            )
        if not os.access(self._file(path), os.X_OK):
            raise ScholarError(
                Code.PROGRAM_MISSING,
                f"{word} is not executable. Run `chmod +x` on it, or put its interpreter first.",
            )
        return path

    def _interpreter(self, script: Path) -> Path | None:
        head = _head(self._file(script), 1024)
        if not head.startswith("#!"):
            return None
        line = head[2:].partition("\n")[0]
        if line.endswith("\r"):
            raise _windows_lines(script)
        # Installers write this when the interpreter's path is long or has a space.
        if quoted := re.search(r"\n'''exec' (['\"]?)(.+?)\1 \"\$0\"", head):
            return (
                self._find(quoted[2]) if quoted[2].startswith("/") else script.with_name("python")
            )
        words = [w for w in line.split() if Path(w).name != "env" and not re.search("^-|=", w)]
        return self._find(words[0]) if words else None

    def _called_python(self, argv: Sequence[str], is_shell: bool) -> Path | None:
        """The Python that a wrapper such as `bash run.sh` or `nice python` will reach."""
        if named := next((word for word in argv[1:] if PYTHON.fullmatch(Path(word).name)), None):
            return self._find(named)
        if not is_shell and not any(w in _SHELLS or w.endswith((".py", ".sh")) for w in argv[1:]):
            return None
        text = " ".join(argv)
        for script in (self.folder / w for w in argv if w.endswith(".sh") or w == argv[0]):
            if "\0" not in (content := _head(self._file(script), 1 << 16)):
                if "\r\n" in content:
                    raise _windows_lines(script)
                text += "\n" + re.sub(r"(?m)^\s*#.*", "", content)
        if managed := _MANAGED.search(text):
            raise _unpinnable(f"`{managed[0]}`, which the command uses,")
        for mention in _LOCAL_ENVIRONMENT.findall(text):
            after_variable = mention.removeprefix("HOME/").lstrip("/")
            places = (
                self.folder / mention,
                self.folder / after_variable,
                Path.home() / after_variable,
            )
            for environment in places:
                if os.access(python := normal_path(environment / "bin/python"), os.X_OK):
                    return python
        # Of the two names, the one that comes first on PATH is the active environment's.
        for entry in self.search_path.split(os.pathsep):
            if found := shutil.which("python3", path=entry) or shutil.which("python", path=entry):
                return Path(found)
        return None

    def _ask(self, executable: Path) -> PythonInstall:
        return pythons.inspect_python(
            executable, self.folder, self.search_path, self.timeout, self.variables
        )

    def _file(self, path: Path) -> Path:
        if self.copy and path.is_relative_to(self.folder):
            copied = self.copy / path.relative_to(self.folder)
            return copied if os.path.lexists(copied) else path
        return path

    def _left_out(self, path: Path) -> ScholarError:
        name = os.path.relpath(path, self.folder)
        if not path.is_relative_to(self.folder):
            why = "is outside the study folder. Move it in, or list it under `data`"
        else:
            why = f'is ignored or excluded. Keep it in the snapshot with `exclude = ["!{name}"]`'
        return ScholarError(Code.FILE_MISSING, f"`command` runs {name}, which {why}.")


def _head(path: Path, size: int) -> str:
    if not (os.access(path, os.R_OK) and path.is_file()):
        return ""
    with path.open("rb") as file:
        return os.fsdecode(file.read(size))


def _windows_lines(script: Path) -> ScholarError:
    return ScholarError(
        Code.FILE_UNUSABLE,
        f"{script.name} has Windows line endings, which a shell takes for part of each command. "
        "Save it with LF line endings.",
    )


def _unpinnable(what: str) -> ScholarError:
    return ScholarError(
        Code.INVALID_STUDY,
        f"{what} chooses or changes an environment as it runs, so it cannot be pinned. Make the "
        'environment first, then call its Python: ".venv/bin/python", or "python" with the '
        "environment activated when you use `scholar run`.",
    )
