"""One connection to a cluster's login node: through the user's own `ssh`, or on this machine."""

import base64
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from activities.execution.slurm import shipping
from activities.portable.slurm.messages import ClusterInfo, ClusterOptions
from activities.settings.slurm import SlurmSettings
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob
from outbox.blobs import Blobs

# Nobody is there to type a password, and the rest is meant for a person's own logins.
_SSH = ("ssh", "-T", "-oBatchMode=yes", "-oRemoteCommand=none", "-oClearAllForwardings=yes")
_SSH_FAILED = 255
_SEND_BYTES = 1 << 16
_UPLOAD_BYTES = 4 * 2**20
_LONGEST_PAUSE = 10
"""The most polls between two logins. One that fails again and again gets its user banned."""


class ClusterConnection:
    def __init__(
        self, settings: SlurmSettings, blobs: Blobs, search_path: str | None = None
    ) -> None:
        """`search_path` is the PATH that `setup` starts from on this machine."""
        self.settings, self._blobs, self._search_path = settings, blobs, search_path
        self._lock = threading.Lock()
        self._channel: _ShellChannel | None = None
        self._greeting: ClusterInfo | None = None
        self._failures, self._failure, self._again_at = 0, "", 0.0

    @property
    def greeting(self) -> ClusterInfo:
        greeting: ClusterInfo = self._greeting or self._exchange("greet", {})["value"]
        return greeting

    def means(self, isolation: str, timeout: float, bwrap: str = "bwrap") -> ClusterOptions:
        engine = self.settings.container_engine
        return ClusterOptions(
            isolation=isolation,
            bwrap=bwrap,
            system_paths=list(map(str, self.settings.system_paths)),
            container_engine=list(engine) if engine else None,
            container_args=list(self.settings.container_args),
            timeout=timeout,
        )

    def ask(self, request: str, root: str = "", /, **arguments: object) -> Any:
        """Calls a method of the `LoginNodeServer`. Blobs that it lacks are sent to `root`."""
        while "lacking" in (reply := self._exchange(request, arguments)):
            for contents in self._uploads(reply["lacking"]):
                self.ask("keep", root=root, contents=contents)
        if "fault" in reply:
            raise ScholarError(Code(reply["fault"]["code"]), reply["fault"]["message"])
        return reply["value"]

    def refuse_if_resting(self) -> None:
        if time.monotonic() < self._again_at:
            raise ScholarError(Code.CLUSTER_UNREACHABLE, self._failure)

    def publishable(self, message: str) -> str:
        """The message without the cluster's host names and user, so that it can be recorded."""
        if greeting := self._greeting:
            host, target = greeting["host"], "".join(self.settings.ssh[-1:]).rpartition("@")[2]
            hosts = [host, host.partition(".")[0], *([target] if "." in target else [])]
            for name, word in (*((name, "<host>") for name in hosts), (greeting["user"], "<user>")):
                message = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", word, message)
        return message

    def close(self) -> None:
        if self._channel:
            self._channel.close()
            self._channel = None

    def _uploads(self, lacking: dict[str, int]) -> Iterator[list[str]]:
        contents, size = [], 0
        for sha256, length in lacking.items():
            content = self._blobs.read(Blob(sha256=sha256, size=length))
            contents.append(base64.b64encode(content).decode())
            if (size := size + length) >= _UPLOAD_BYTES:
                yield contents
                contents, size = [], 0
        yield contents

    def _exchange(self, request: str, arguments: dict[str, object]) -> dict[str, Any]:
        with self._lock:
            self.refuse_if_resting()
            if self._channel:
                with suppress(OSError):  # The server has left, or this machine has slept.
                    return self._channel.exchange([request, arguments])
            try:
                reply = self._connect().exchange([request, arguments])
            except OSError as error:
                self._back_off(
                    self._channel.complaint(error) if self._channel else _no_program(error)
                )
                raise ScholarError(Code.CLUSTER_UNREACHABLE, self._failure) from None
            self._failures = 0
            return reply

    def _connect(self) -> "_ShellChannel":
        self.close()
        settings, env = self.settings, dict(os.environ)
        env |= {"PATH": self._search_path} if self._search_path and not settings.ssh else {}
        # A login shell has the cluster's modules. The user's own may be csh, so it gets no more.
        argv = (
            [*_SSH, *settings.ssh, "bash -ls"] if settings.ssh else ["/usr/bin/env", "bash", "-s"]
        )
        line = self._channel = _ShellChannel(argv, env, settings.timeout)
        line.send(_script(settings).encode())
        while line.receive().strip() != shipping.READY:
            pass
        hello = {"workdir": settings.workdir, "timeout": settings.timeout}
        line.send(
            json.dumps(hello | {"version": shipping.version(), "files": shipping.files()}).encode()
        )
        # The server waits on the descriptor, so nothing may follow until it has read that.
        line.receive()
        self._greeting = line.exchange(["greet", {}])["value"]
        return line

    def _back_off(self, failure: str) -> None:
        self.close()
        pause = self.settings.poll * min(2**self._failures / 4, _LONGEST_PAUSE)
        self._failures, self._failure = min(self._failures + 1, 16), failure
        self._again_at = time.monotonic() + pause


class _ShellChannel:
    def __init__(self, argv: list[str], env: dict[str, str], timeout: float) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(timeout)
        self._replies = self._socket.makefile("rb")
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                argv,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._errors,
                cwd=os.path.expanduser("~"),  # noqa: PTH111
                env=env,
                start_new_session=True,
            )
        self.close = weakref.finalize(
            self, _hang_up, self._process, self._replies, self._socket, self._errors
        )

    def send(self, line: bytes) -> None:
        content = memoryview(line + b"\n")
        for at in range(
            0, len(content), _SEND_BYTES
        ):  # The timeout is for silence, not for slowness.
            self._socket.sendall(content[at : at + _SEND_BYTES])

    def receive(self) -> bytes:
        if not (line := self._replies.readline()).endswith(b"\n"):
            raise ConnectionError
        return line

    def exchange(self, request: object) -> dict[str, Any]:
        self.send(json.dumps(request).encode())
        while not (line := self.receive().strip()):
            pass
        reply: dict[str, Any] = json.loads(line)
        return reply

    def complaint(self, error: OSError) -> str:
        if isinstance(error, TimeoutError):
            return "the cluster was silent for longer than the runner's `timeout`."
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").strip().splitlines()[-2:]
        said = " ".join(" ".join(lines).split())[-400:].rstrip(".") or "the connection was closed"
        if self._process.returncode in (_SSH_FAILED, None):
            return f"the cluster cannot be reached: {said}. `ssh` must log in without a prompt."
        advice = "Check the runner's `setup`, `python` and `workdir`."
        return f"nothing can start on the cluster: {said}. {advice}"


def _script(settings: SlurmSettings) -> str:
    """The script that runs `setup`, then Python. Bash reads no further, so Python gets the rest."""
    steps = ["export SCHOLAR_BEFORE_SETUP=$(env)"]
    for command in map(shlex.quote, (step.replace("\r\n", "\n") for step in settings.setup)):
        steps.append(f"eval {command} </dev/null >&2 || {{ echo {command} failed >&2; exit 1; }}")
    python = settings.python or ("python3" if settings.ssh else sys.executable)
    word = f'"$HOME"{shlex.quote(python[1:])}' if python.startswith("~/") else shlex.quote(python)
    if settings.python and "/" in python:
        steps.append(f'PATH="$(dirname {word}):$PATH"')
    steps.append(f"exec {word} -I -S -X utf8 -c {shlex.quote(shipping.BOOT)}")
    return "\n".join(["{", *steps, "}"])


def _no_program(error: OSError) -> str:
    return f"`{error.filename}` does not start: {error.strerror}."


def _hang_up(process: "subprocess.Popen[bytes]", *files: IO[bytes] | socket.socket) -> None:
    for file in files:
        file.close()
    process.terminate()
    process.wait()
