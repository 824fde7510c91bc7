"""Hands an attempt to a supervisor that has already booted, since booting is the slowest step."""

import marshal
import os
import socket
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from activities.runners.supervisor.watch import Order

_SPARES = 2
_PROGRAM = (
    f"import sys; sys.path.append({str(Path(__file__).parents[2])!a}); "
    "from activities.runners.supervisor.watch import main; main()"
)


class _Supervisor:
    """Waits for one order. It leaves when we do, unless it has got the whole of one."""

    def __init__(self) -> None:
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", "-c", _PROGRAM],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=theirs.fileno(),
                cwd="/",
                env={name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}},
                start_new_session=True,
            )
        weakref.finalize(self, _dismiss, self.channel, self.process)

    def give(self, order: Order, locks: Sequence[int]) -> str:
        with suppress(ConnectionError), self.channel.makefile("rb") as replies:
            socket.send_fds(self.channel, [b"."], locks)
            self.channel.sendall(marshal.dumps(vars(order)))
            self.channel.shutdown(socket.SHUT_WR)
            return replies.read().decode(errors="replace")
        return "it was killed"


class Supervisors:
    def __init__(self) -> None:
        self._spares: list[_Supervisor] = []

    def hand_over(self, order: Order, start_lock: int, slot_locks: Sequence[int]) -> str:
        """Returns when one has marked the attempt as started, or with its complaint."""
        complaint = self._take().give(order, [start_lock, *slot_locks])
        if len(self._spares) < _SPARES:
            self._spares.append(_Supervisor())
        return complaint

    def _take(self) -> _Supervisor:
        with suppress(IndexError):
            while (spare := self._spares.pop(0)).process.poll() is not None:
                pass
            return spare
        return _Supervisor()


def _dismiss(channel: socket.socket, process: "subprocess.Popen[bytes]") -> None:
    channel.close()
    process.kill()  # One that took an order has forked, and its child is not touched.
    process.wait()
