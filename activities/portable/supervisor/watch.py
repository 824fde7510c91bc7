"""Starts the job, ends it when it must, and writes down how it went.

Standard input brings, for each attempt, its locks and a socket. That carries the order, which holds
secrets and so is in no file. `activities.execution.folders` says what the attempt's files mean.
"""

import _socket
import marshal
import os
import select
import signal
import sys
import time
from pathlib import Path

from activities.portable.supervisor import descendants as family
from activities.portable.supervisor.log import JobLog
from activities.portable.supervisor.observer import FileAccessObserver
from activities.portable.supervisor.run_time import RunTime

_MEMORY_POLL = 0.25
_HEARTBEAT = 5.0


class SupervisorOrder:
    folder: str
    argv: list[str]
    cwd: str
    env: dict[str, str]
    wrapped: bool
    """Whether the first process is a wrapper, whose end would cut short the job's grace."""
    container: list[str]
    """The command of the container engine, then the container's name. Empty if there is none."""
    timeout: float
    grace: float
    memory: int | None
    log_limit: int
    masks: list[tuple[bytes, bytes]]
    copy: str
    absent: list[str] | None = None
    """The paths that the copy of the code lacks, if the job is to be observed."""
    data: list[str]
    """The data folders to observe with it."""


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So that no child has to be waited for.
    while descriptors := _receive():
        if not os.fork():
            _supervise(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _supervise(channel: int, start_lock: int, *slot_locks: int) -> None:
    for standard in (0, 2):
        os.dup2(channel, standard)
    os.close(channel)
    order = SupervisorOrder()
    vars(order).update(marshal.loads(sys.stdin.buffer.read()))
    if os.fork():
        os._exit(0)  # The child is now nobody's descendant, so no tree that is killed holds it.
    os.setsid()
    os.chdir(order.folder)
    for lock in (start_lock, *slot_locks):
        os.set_inheritable(lock, False)
    alive, cancel = os.open("alive", os.O_RDWR), os.open("cancel", os.O_RDWR)
    log = JobLog("log", order.log_limit, order.masks)
    Path("started.draft").rename("started")
    os.close(start_lock)
    for standard in (0, 2):  # Closing the socket tells the starter that we have taken over.
        os.dup2(1, standard)

    started = time.time()
    status, reason = JobSupervisor(order, log, cancel).run()
    ended = time.time()
    log.close()
    for lock in slot_locks:
        os.close(lock)
    _record(order.folder, started, ended, status, "disk" if log.broken else reason)
    os.write(alive, b".")
    os._exit(0)


def _receive() -> list[int]:
    """The descriptors of the next attempt, or none once the worker has left."""
    channel = _socket.socket(fileno=0)
    _, attached, _, _ = channel.recvmsg(1, 4096)
    channel.detach()
    return list(memoryview(attached[0][2]).cast("i")) if attached else []


class JobSupervisor:
    def __init__(
        self, order: SupervisorOrder, log: JobLog, cancel: int, own_group: bool = True
    ) -> None:
        self._order, self._log, self._cancel = order, log, cancel
        self._group = 0 if own_group else os.getpgrp()
        self._status: int | None = None
        self._job = 0
        self._output, self._job_output = os.pipe()
        self._woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._events = select.poll()
        for descriptor in (self._output, self._woken, cancel):
            self._events.register(descriptor, select.POLLIN)
        self._cancelled = False
        self._observer = None
        if order.absent is not None:
            is_confined = order.wrapped or bool(order.container)
            self._observer = FileAccessObserver(order.copy, order.absent, order.data, is_confined)
        if self._observer and self._observer.events >= 0:
            self._events.register(self._observer.events, select.POLLIN)

    def run(self) -> tuple[int | None, str]:
        if not self._order.container:  # Podman leaves helpers that other containers need too.
            family.adopt_orphans()
        try:
            self._spawn()
        except OSError as error:
            self._log.write(f"scholar: the program did not start: {error.strerror}\n".encode())
            return 127, "exit"
        reason = self._until_it_must_end()
        self._end_all()
        if self._order.container and self._status != 0:
            from activities.portable.supervisor.containers import remove_container

            remove_container(self._order.container, self._order.env)
        while self._poll(0):
            pass
        if self._observer:
            self._observer.report(self._order.folder)
        return self._status, reason

    def _spawn(self) -> None:
        os.chdir(self._order.cwd)
        self._job = os.posix_spawn(
            self._order.argv[0],
            self._order.argv,
            self._order.env,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_DUP2, self._job_output, 1),
                (os.POSIX_SPAWN_DUP2, self._job_output, 2),
            ],
            setpgroup=self._group,  # The Pythons that conda builds lack `setsid` here.
            setsigmask=(),
            setsigdef=signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP},
        )

    def _until_it_must_end(self) -> str:
        order = self._order
        measured = beaten = time.monotonic()
        run_time = RunTime(order.timeout, self._job)
        while self._reap() and self._status is None:
            now = time.monotonic()
            if self._cancelled:
                return "cancel"
            if self._log.broken:
                return "disk"
            if run_time.is_up():
                return "timeout"
            if order.memory and now - measured >= _MEMORY_POLL:
                measured = now
                if family.uses_more_than(order.memory, self._job):
                    family.send(signal.SIGKILL, self._job)
                    return "memory"
            if now - beaten >= _HEARTBEAT:
                beaten = now
                if self._observer:
                    self._observer.look()
                try:
                    os.utime(f"{order.folder}/started")
                except FileNotFoundError:
                    return "cancel"  # The home was deleted, so nobody wants the result.
                except OSError:
                    pass
            self._poll(
                min(run_time.until_next_step(), _MEMORY_POLL if order.memory else _HEARTBEAT)
            )
        return "exit"

    def _end_all(self) -> None:
        order = self._order
        if not self._anyone_left():
            return
        family.send(signal.SIGTERM, self._job, spare=self._job if order.wrapped else None)
        deadline = time.monotonic() + order.grace
        while self._anyone_left():
            if time.monotonic() >= deadline:
                family.send(signal.SIGKILL, self._job)
            self._poll(0.05)

    def _anyone_left(self) -> bool:
        if self._reap() or sys.platform == "linux":
            return self._reap()
        try:  # Orphans are not ours to wait for here, so the process group has to do.
            os.killpg(self._job, 0)
        except OSError:
            return False
        return True

    def _reap(self) -> bool:
        """Collects children that have ended, and says whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._job:
                    self._status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def _poll(self, seconds: float) -> bool:
        """Waits for something to happen, and says whether the job wrote."""
        ready = [descriptor for descriptor, _ in self._events.poll(seconds * 1000)]
        for descriptor in ready:
            chunk = os.read(descriptor, 1 << 16)
            if descriptor == self._output:
                self._log.write(chunk)
            elif self._observer and descriptor == self._observer.events:
                self._observer.hear(chunk)
        self._cancelled |= self._cancel in ready
        return self._output in ready


def _record(folder: str, started: float, ended: float, status: int | None, reason: str) -> None:
    """Writes the result over a file that got its space before the job could fill the disk."""
    result = (
        f'{{"format": 1, "started": {started}, "ended": {ended}, "reason": "{reason}", '
        f'"status": {"null" if status is None else status}}}'
    )
    while True:
        try:
            with Path(folder, "result.draft").open("r+b", buffering=0) as draft:
                draft.write(result.encode())
                os.fsync(draft.fileno())
            Path(folder, "result.draft").rename(f"{folder}/result")
        except FileNotFoundError:
            return
        except OSError:
            time.sleep(1)  # A copy-on-write disk needs free space even to overwrite.
        else:
            return
