"""A server process of a test's own, which the test may kill, pause and start again."""

import contextlib
import socket
import subprocess

import psutil

from tests.lab import eventually
from workers.stack.ports import LOOPBACK, free_ports


def free_port():
    return free_ports([(LOOPBACK, 0)])[0]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Daemon:
    def __init__(self, command, log, is_ready=lambda: True, **options):
        self.command, self.log, self.is_ready, self.options = command, log, is_ready, options
        self.process = None

    def __enter__(self):
        return self.start().ready()

    def __exit__(self, *_):
        self.kill(family=True)

    def start(self):
        with self.log.open("ab") as log:
            self.log_offset = log.tell()
            self.process = psutil.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )
        return self

    def ready(self):
        eventually(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        return self

    def kill(self, family=False):
        if self.process and self.process.poll() is None:
            self.process.suspend()  # So that it starts no other child.
            children = self.process.children(recursive=True) if family else []
            for member in (self.process, *children):
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            self.process.wait()
            eventually(lambda: not any(map(_lives, children)))


def _lives(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
