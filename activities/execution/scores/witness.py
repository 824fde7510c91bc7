"""Has each Python process of a job record how it ended, and the scores that it printed.

A job runs this file's source as part of `sitecustomize`, in the researcher's Python from 3.7 on.
Each process writes one file, whose lines are Python literals. `portable.collection` reads them.
"""
# ruff: noqa: PTH113, PTH208 (pathlib and contextlib would slow every job's start)

from __future__ import annotations

import _thread
import atexit
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PARENT = "SCHOLAR_STEP"
_LONGEST_LINE = 2000
_MOST_BYTES = 1 << 20
_LINES_OF_A_THREAD = 20
_SIGTERM = 15


class _Witness:
    def __init__(self, folder: str, copy: str, words: list[str]) -> None:
        self._folder, self._copy, self._words = folder, os.path.realpath(copy), words
        self._pid = self._printer = os.getpid()
        self._path = self._new_path(self._pid)
        self._argv = list(getattr(sys, "argv", None) or [""])
        self._unfinished = ""
        self._this_thread = _thread._local()
        self._signalled: set[int] = set()
        self._is_nested = _PARENT in os.environ
        os.environ[_PARENT] = str(self._pid)

    def begin(self) -> None:
        is_worker = "--multiprocessing-fork" in self._argv
        self._note(self._path, **self._introduction(is_worker))
        for stream in (sys.stdout, sys.stderr) if self._words else ():
            stream.write = self._overhearing(stream.write)  # type: ignore[method-assign]
        atexit.register(self._end)
        for name in ("_exit", "execv", "execve"):  # These leave without calling `atexit`.
            _replace_in_os(name, self._ending_first)
        for name in ("wait", "waitpid"):
            _replace_in_os(name, self._reaping)
        _replace_in_os("kill", self._signalling)
        self._record_exit_status()

    def _introduction(self, is_worker: bool) -> dict[str, object]:
        return {
            "argv": self._argv,
            "began": time.time(),
            "is_nested": self._is_nested or is_worker,
            "is_worker": is_worker,
            "is_own": self._is_own(self._argv[0]),
        }

    def _new_path(self, pid: int) -> str:
        return f"{self._folder}/{time.time_ns()}-{pid}"

    def _is_own(self, script: str) -> bool:
        is_inside = os.path.realpath(script).startswith(self._copy + os.sep)
        is_tool = "-packages/" in script or script.startswith(sys.prefix + "/bin/")
        return is_inside and os.path.isfile(script) and not is_tool

    def _note(self, path: str, **facts: object) -> None:
        try:
            file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                if path.endswith(".lines") and os.fstat(file).st_size > _MOST_BYTES:
                    os.ftruncate(file, 0)
                os.write(file, f"{facts!a}\n".encode())
            finally:
                os.close(file)
        except OSError:
            pass

    def _end(self, status: int | None = None) -> None:
        if os.getpid() != self._pid:
            return
        facts: dict[str, object] = {"ended": time.time(), "status": status}
        # Other code sets `last_value` too, but only a crash comes from the outermost frame.
        frame = getattr(getattr(sys, "last_traceback", None), "tb_frame", None)
        if hasattr(sys, "last_value") and not (frame and frame.f_back):
            facts["error"] = type(sys.last_value).__name__
        if self._argv[0] == "-m" and sys.argv:
            script = sys.argv[0]
            facts.update(argv=[script, *self._argv[1:]], is_own=self._is_own(script))
        self._note(self._path, **facts)

    def _ending_first(self, leave: Callable[..., Any]) -> Callable[..., Any]:
        def ending(*arguments: Any, **options: Any) -> Any:
            self._end(arguments[0] if arguments and isinstance(arguments[0], int) else None)
            return leave(*arguments, **options)

        return ending

    def _signalling(self, kill: Callable[..., Any]) -> Callable[..., Any]:
        def signal(pid: int, number: int) -> Any:
            if number:
                self._signalled.add(pid)
            return kill(pid, number)

        return signal

    def _reaping(self, wait: Callable[..., Any]) -> Callable[..., Any]:
        """A killed worker cannot record its own end, so the parent that waits for it does."""

        def reap(*arguments: Any) -> Any:
            pid, status = wait(*arguments)
            if pid and status and pid not in self._signalled:
                self._record_child(pid, status, sys._getframe(1).f_globals.get("__name__", ""))
            self._signalled.discard(pid)
            return pid, status

        return reap

    def _record_child(self, pid: int, status: int, waiting_module: str) -> None:
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        # A fork server cannot know which of its children the program dismissed.
        if os.WIFSTOPPED(status) or (code == -_SIGTERM and waiting_module.endswith("forkserver")):
            return
        try:
            records = [name for name in os.listdir(self._folder) if name.endswith(f"-{pid}")]
        except OSError:
            return
        if records:
            self._note(f"{self._folder}/{max(records)}", reaped_with=code)
        elif waiting_module.startswith("multiprocessing."):
            self._note(self._new_path(pid), reaped_with=code, **self._introduction(is_worker=True))

    def _overhearing(self, write: Callable[[str], int]) -> Callable[[str], int]:
        def overhear(text: str) -> int:
            written = write(text)
            heard, _, rest = (self._unfinished + text).replace("\r", "\n").rpartition("\n")
            self._unfinished = rest[-_LONGEST_LINE:]
            if heard and any(map(heard.lower().__contains__, self._words)):
                self._record_line(heard[-_LONGEST_LINE:])
            # A thread that crashes prints this itself. Importing `threading` would upset gevent.
            if text == "Exception in thread " and getattr(self._this_thread, "lines", None):
                self._note(self._path, crashed_thread_lines=self._this_thread.lines)
                self._this_thread.lines = None
            return written

        return overhear

    def _record_line(self, line: str) -> None:
        earlier = getattr(self._this_thread, "lines", [])
        if earlier is None:  # The thread has crashed, and this is its traceback.
            return
        self._this_thread.lines = [*earlier[-_LINES_OF_A_THREAD:], line]
        if os.getpid() != self._printer:
            self._printer = os.getpid()
            self._path = self._new_path(self._printer)
            self._note(self._path, **self._introduction(is_worker=True))
        self._note(self._path + ".lines", line=line, printed_at=time.time())

    def _record_exit_status(self) -> None:
        """Python tells no hook the status of `sys.exit`. glibc does, to a function of C.

        `on_exit` calls it with the status and a pointer, which suits `fputc`.
        """
        try:
            import ctypes
            import fcntl

            libc = ctypes.CDLL(None)
            on_exit, libc.fdopen.restype = libc.on_exit, ctypes.c_void_p
            low = os.open(self._path + ".status", os.O_WRONLY | os.O_CREAT, 0o600)
            # A high number is not given to another file if the script closes all that are open.
            file = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, 250)
            os.close(low)
        except (ImportError, AttributeError, OSError):
            return
        stream = libc.fdopen(file, b"w")
        if stream:
            on_exit(libc.fputc, ctypes.c_void_p(stream))


def _replace_in_os(name: str, wrap: Callable[[Callable[..., Any]], Callable[..., Any]]) -> None:
    wrapped = wrap(getattr(os, name))
    wrapped.__module__, wrapped.__qualname__ = "os", name  # For pickle.
    setattr(os, name, wrapped)


def install(folder: str, copy: str, words: list[str]) -> None:
    """Starts recording. Only a line that holds one of `words`, from the patterns, is kept."""
    _Witness(folder, copy, words).begin()
