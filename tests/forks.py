"""Runs the product in forks of one process that has imported it, which saves seconds each time.

A fork is a process like any other, with its own pid, folder, variables and output. Only its
start differs, so a test of the start itself, or of what is imported, needs a fresh Python.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

# Not `scholar.cli`, which notes when it was imported, and is quick.
PRELOADED = (
    "workers.worker",
    "workers.stack.launch",
    "scholar.api.server",
    "activities.definitions.moves",
    "activities.bundles.verify",
    "pydantic_ai.models.openai",
    "openai.resources.chat",
    "typer",
)
_starting = threading.Lock()


def run(module, *arguments, env, cwd, encoding=None, timeout=300):
    """As `subprocess.run` of `python -m MODULE ARGUMENTS`, with no input and its output kept."""
    command = [module, *map(os.fspath, arguments)]
    with _starting:
        address = _server()
    with (
        tempfile.TemporaryFile("w+" if encoding else "w+b", encoding=encoding) as stdout,
        tempfile.TemporaryFile("w+" if encoding else "w+b", encoding=encoding) as stderr,
        socket.socket(socket.AF_UNIX) as line,
    ):
        line.settimeout(timeout)
        line.connect(address)
        socket.send_fds(line, [b"."], [stdout.fileno(), stderr.fileno()])
        line.sendall(json.dumps([command, env, os.fspath(cwd)], default=os.fspath).encode() + b"\n")
        with line.makefile() as answers:
            pid = int(answers.readline())
            try:
                status = int(answers.readline() or -signal.SIGKILL)
            except BaseException:
                os.kill(pid, signal.SIGKILL)
                raise
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())


def execute(module, *arguments):
    """Runs a module as the program of this process. Returns its exit status."""
    sys.argv[:] = [module, *arguments]
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
        return 0
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()


@functools.cache
def _server():
    """Its address. It answers once it has imported everything, and ends when this process does."""
    folder = tempfile.TemporaryDirectory()
    address = f"{folder.name}/forks"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            cwd=Path(__file__).parents[1],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # A fork loses other threads.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
    atexit.register(lambda: (server.kill(), server.wait(), folder.cleanup()))
    return address


class _Fork(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.socket.close()
        for number, stream in enumerate(socket.recv_fds(self.request, 1, 2)[1], start=1):
            os.dup2(stream, number)
            os.close(stream)
        command, env, cwd = json.loads(self.rfile.readline())
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        self.wfile.write(b"%d\n" % os.getpid())
        self.wfile.write(b"%d\n" % execute(*command))


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    parent = os.getppid()

    def service_actions(self):
        super().service_actions()
        if os.getppid() != self.parent:
            os._exit(0)


def _serve(listener):
    from activities.files.credentials.scanner import find_credentials

    gc.disable()
    for name in PRELOADED:
        importlib.import_module(name)
    find_credentials(b"The first scan loads the rules.")
    gc.freeze()
    gc.enable()
    assert "workers.stack.client" not in sys.modules and threading.active_count() == 1
    forking = _Server("", _Fork, bind_and_activate=False)
    forking.socket = listener
    forking.serve_forever()


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
