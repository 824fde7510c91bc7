"""Notes the paths that a job's Python asks about, which no kernel event reports.

A job runs this file from its `sitecustomize`, in the researcher's Python. Each note is a letter,
the number of a watched folder, a slash and a path, and ends in a NUL. All processes share one file.
"""
# ruff: noqa: PTH100, PTH101, PTH118, PTH119 (pathlib would slow every job's start)

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

STARTED, BLIND, TOO_MANY, MODULE = "p", "x", "*", "m"
OPENED, MEASURED, SOUGHT, LISTED, SCANNED, SEARCHED = "o", "z", "e", "n", "s", "i"

_MOST_NOTES = 10_000
_TESTS = {"exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink"}
_TESTS |= {"realpath", "resolve"}
_IMPORTERS = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_meta")
_PATH_MODULES = ("genericpath", "posixpath", "pathlib")
_GIVE_ONLY_NAMES = ("glob", "os", "pathlib")
_DESCRIBE_THE_MACHINE = {"uname", "hostname", "nproc", "lscpu", "ldconfig", "fc-list", "git"}
_DESCRIBE_THE_MACHINE |= {"nvidia-smi", "rocm-smi"}
_CHANGES = {"rename", "link", "symlink", "remove", "rmdir", "truncate", "chmod", "utime"}
_CHANGES |= {"getxattr", "listxattr"}


def skips_startup_code(arguments: Any) -> bool:
    """Whether a Python with these arguments may ignore PYTHONPATH or `sitecustomize`."""
    for word in map(os.fsdecode, arguments):
        if word in ("-c", "-m") or word.endswith(".py"):
            break
        if word[:1] == "-" and word[1:2] not in "-WX" and set(word) & set("IES"):
            return True
    return False


class _Witness:
    def __init__(self, log: str, folders: dict[str, int | None]) -> None:
        self._log = log
        self._known: set[tuple[str, str]] = set()
        names = {**{_real_path(f): n for f, n in folders.items()}, **folders}
        self._folders = sorted(((f + "/", n) for f, n in names.items()), reverse=True)
        self._counts = dict.fromkeys(folders.values(), 0)

    def write(self, note: str) -> None:
        try:
            log = os.open(self._log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                entry = os.fsencode(note) + b"\0"
                if os.write(log, entry) < len(entry):
                    raise OSError
            finally:
                os.close(log)
        except (OSError, ValueError):
            try:  # noqa: SIM105 (contextlib would slow every job's start)
                os.chmod(self._log, 0o400)  # This needs no space, and says that a note is lost.
            except OSError:
                pass

    def note(self, kind: str, path: Any, folder: int | None = None) -> None:
        try:
            if isinstance(path, int):
                if kind in (OPENED, MEASURED, SOUGHT):
                    return  # It was noted when it was opened.
                path, folder = ".", path
            path = os.fsdecode("." if path is None else path)
            if path == self._log:
                return
            if folder is not None:
                path = os.path.join(os.readlink(f"/proc/self/fd/{folder}"), path)  # noqa: PTH115
            whole = os.path.abspath(path)
        except (OSError, TypeError, ValueError):
            return  # The call itself fails for the same reason.
        is_listing = kind in (LISTED, SCANNED, SEARCHED)  # These are counted.
        if ((kind, whole) in self._known and not is_listing) or not (place := self._place(whole)):
            return
        self._counts[place[0]] += 1
        if self._counts[place[0]] == _MOST_NOTES:
            self.write(f"{TOO_MANY}{place[0]}/")
        elif self._counts[place[0]] < _MOST_NOTES and "\0" not in whole:
            self._known.add((kind, whole))
            for number, name in {place, self._place(_real_path(path)) or place}:
                self.write(f"{kind}{number}/{name}")

    def _place(self, path: str) -> tuple[int, str] | None:
        for folder, number in self._folders:
            if (path + "/").startswith(folder):
                return None if number is None else (number, path[len(folder) :])
        return None

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self.note(OPENED, arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            caller = str(sys._getframe(2).f_globals.get("__name__"))
            has_names = event == "os.listdir" or caller.partition(".")[0] in _GIVE_ONLY_NAMES
            kind = LISTED if has_names else SCANNED
            self.note(SEARCHED if caller.startswith(_IMPORTERS) else kind, arguments[0])
        elif event in ("os.mkdir", "os.chdir"):
            self.note(SOUGHT, arguments[0])
        elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn"):
            variables = os.environ if arguments[-1] is None else arguments[-1]
            if not self._is_followed(arguments[0], arguments[1], variables):
                self.write(BLIND)
        elif event in ("os.system", "os.spawn"):
            self.write(BLIND)
        else:
            for path in arguments[: 2 if event in ("os.rename", "os.link", "os.symlink") else 1]:
                self.note(MEASURED, path)

    def _is_followed(self, program: Any, words: Any, variables: Any) -> bool:
        """Whether a program that is started reports by itself, or has no use for the code."""
        name = os.path.basename(os.fsdecode(program))
        if name.rstrip("0123456789.") != "python":
            return name in _DESCRIBE_THE_MACHINE
        first = str(variables.get("PYTHONPATH", "")).partition(os.pathsep)[0]
        is_ours = bool(first) and self._log.startswith(first + "/steps/")
        return is_ours and not skips_startup_code(list(words)[1:])

    def find_spec(self, name: str, path: Any = None, target: object = None) -> None:
        """As the first of Python's finders, notes each import and leaves it to the others."""
        last = name.rpartition(".")[2]
        if (MODULE, last) not in self._known and (
            path is None or any(self._place(os.path.abspath(str(folder))) for folder in path)
        ):
            self._known.add((MODULE, last))
            self.write(MODULE + last)

    def invalidate_caches(self) -> None:
        """Python calls this on each finder."""


class _Noted:
    """One of `os`'s functions, which notes its path. Like the original, it binds as no method."""

    def __init__(self, function: Callable[..., Any], witness: _Witness) -> None:
        self.__wrapped__, self._witness, self.__doc__ = function, witness, function.__doc__
        self.__name__ = self.__qualname__ = function.__name__
        self.__module__ = "os"

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> Any:
        frame, kind = sys._getframe().f_back, MEASURED
        while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _PATH_MODULES:
            kind = SOUGHT if frame.f_code.co_name in _TESTS else kind
            frame = frame.f_back
        if not (frame and frame.f_code is _real_path.__code__):
            self._witness.note(kind, path, options.get("dir_fd"))
        return self.__wrapped__(path, *arguments, **options)


def _real_path(path: str) -> str:
    try:
        return os.path.realpath(path)
    except (OSError, ValueError):
        return path


def install(log: str, folders: dict[str, int | None]) -> None:
    """Starts taking notes. `folders` gives each folder's number, or None for one to pass over."""
    witness = _Witness(log, folders)
    witness.write(STARTED)
    # Before 3.9 there are too few audit events. Before 3.11, pathlib keeps the original `stat`.
    if sys.version_info < ((3, 11) if "pathlib" in sys.modules else (3, 9)):
        witness.write(BLIND)
        return
    witness.write("\0".join(MODULE + name for name in sys.modules if "." not in name))
    for name in ("stat", "lstat", "access"):
        original = getattr(os, name)
        setattr(os, name, noted := _Noted(original, witness))
        for kind in ("fd", "dir_fd", "follow_symlinks", "effective_ids"):
            if original in getattr(os, f"supports_{kind}"):
                getattr(os, f"supports_{kind}").add(noted)
    sys.meta_path.insert(0, witness)
    events = {"open", "subprocess.Popen", "sqlite3.connect", "ctypes.dlopen"}
    calls = ("listdir", "scandir", "mkdir", "chdir", "exec", "posix_spawn", "system", "spawn")
    events |= {f"os.{name}" for name in (*calls, *_CHANGES)}

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event in events:
            try:
                witness.hear(event, arguments)
            except Exception:  # An error here would become the job's.
                witness.write(BLIND)

    sys.addaudithook(hear)
