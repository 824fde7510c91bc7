"""Hands an attempt to a supervisor, which is forked since booting one is the slowest step."""

import marshal
import os
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from activities.portable.supervisor.watch import SupervisorOrder

_PROGRAM = (
    f"import sys; sys.path.append({str(Path(__file__).parents[3])!a}); "
    "from activities.portable.supervisor.watch import main; main()"
)


class _ForkServer:
    """A process that forks a supervisor for each socket that it is sent. It leaves when we do."""

    def __init__(self) -> None:
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", "-c", _PROGRAM],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env={name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}},
                start_new_session=True,
            )
        weakref.finalize(self, _stop_server, self.channel, self.process)


class SupervisorLauncher:
    def __init__(self) -> None:
        self._fork_server: _ForkServer | None = None
        self._booting = threading.Lock()

    def hand_over(self, order: SupervisorOrder, start_lock: int, slot_locks: Sequence[int]) -> str:
        """Gives the order to a new supervisor. Returns once it has started, or with its error."""
        with self._booting:
            if self._fork_server is None or self._fork_server.process.poll() is not None:
                self._fork_server = _ForkServer()
            server = self._fork_server
        ours, theirs = socket.socketpair()
        with suppress(ConnectionError), ours, ours.makefile("rb") as replies:
            with theirs:
                descriptors = [theirs.fileno(), start_lock, *slot_locks]
                socket.send_fds(server.channel, [b"."], descriptors)
            ours.sendall(marshal.dumps(vars(order)))
            ours.shutdown(socket.SHUT_WR)
            return replies.read().decode(errors="replace")
        return "it was killed"


def _stop_server(channel: socket.socket, process: "subprocess.Popen[bytes]") -> None:
    channel.close()
    process.kill()  # The supervisors that it forked are not touched.
    process.wait()
