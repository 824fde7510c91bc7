"""Runs Temporal, a worker and the API side by side, and restarts one that dies.

A command starts it with a `ProcessPlan` on standard input, and reads from standard output
how the start went. It lives as long as the stack, so it imports nothing heavy.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from outbox.disk import reporting_full_disk, write_atomically
from workers.stack import state as states
from workers.stack.logs import log_file, process_failure, rotate
from workers.stack.ports import LOOPBACK, free_ports, is_free, listen_failure, local_address
from workers.stack.processes import ROLES, Role, claim_role, end_processes, lock_file, wait_until
from workers.stack.proof import serves
from workers.stack.temporal import TemporalServer, has_store


@dataclass(frozen=True)
class ProcessPlan:
    """The settings that the supervisor needs, so that it does not load a profile itself."""

    profile: str
    profile_hash: str
    program: str | None
    """The Temporal CLI, unless the profile names an existing server."""
    namespace: str
    task_queue: str
    retention: float
    api_host: str
    ports: list[int]
    """The ports wanted for the API, Temporal, its UI and its HTTP API."""
    max_log_size: int
    start_timeout: float
    stop_timeout: float
    max_restarts: int
    restart_window: float
    max_restart_delay: float


@dataclass
class _Child:
    process: subprocess.Popen[bytes]
    log_offset: int
    deaths: list[float] = field(default_factory=list)
    restart_at: float | None = None


class Supervisor:
    def __init__(self, home: Home, plan: ProcessPlan) -> None:
        self._home = home
        self._plan = plan
        self._ports = plan.ports
        self._children: dict[Role, _Child] = {}
        self._code = states.this_code()
        self._started = time.time()
        self._asked_to_stop = False
        self._lock = os.open(lock_file(home, "supervisor"), os.O_WRONLY | os.O_CREAT, 0o600)
        claim_role(self._lock)

    def ask_to_stop(self, *_: object) -> None:
        self._asked_to_stop = True

    def run(self, on_ready: Callable[[states.StackState], None]) -> None:
        try:
            while not self._should_stop():
                try:
                    self._start_all()
                except ScholarError:
                    # Another program may have taken a port between our choice and its use.
                    # Temporal picks some of its own, which we cannot check.
                    dead = self._dead()
                    if "temporal" not in dead and not ("api" in dead and self._lost_port("api")):
                        raise
                    self._stop_all()
                    self._start_all()
                on_ready(self._publish(ready=True))
                while not self._should_stop() and self._tend_children():
                    time.sleep(0.2)
                if not self._should_stop():
                    self._publish(ready=False)
                self._stop_all()
        finally:
            self._stop_all()
            if self._asked_to_stop:  # A state that stays behind tells of a crash.
                states.state_file(self._home).unlink(missing_ok=True)

    def _should_stop(self) -> bool:
        """Whether to stop: when asked, or when the home is gone, as no command could find us."""
        try:
            on_disk = lock_file(self._home, "supervisor").stat()
        except OSError:
            return True
        return self._asked_to_stop or not os.path.samestat(on_disk, os.fstat(self._lock))

    @property
    def _server(self) -> TemporalServer | None:
        plan, (_, port, ui_port, http_port) = self._plan, self._ports
        if plan.program is None:
            return None
        ports = (port, ui_port, http_port)
        folder = self._home.temporal
        return TemporalServer(Path(plan.program), folder, *ports, plan.namespace, plan.retention)

    @property
    def _sockets(self) -> list[tuple[str, int]]:
        return list(zip([self._plan.api_host, *[LOOPBACK] * 3], self._ports, strict=True))

    def _start_all(self) -> None:
        plan = self._plan
        try:
            self._ports = free_ports(self._sockets)
        except OSError as error:
            raise ScholarError(
                Code.INVALID_SETTINGS,
                f"cannot listen on {plan.api_host}: {listen_failure(error)}. Check `api.host`.",
            ) from None
        api, server = self._publish(ready=False).api, self._server
        if server:
            server.prepare_store()
            self._spawn("temporal")
        self._spawn("worker")
        self._spawn("api")
        deadline = time.monotonic() + plan.start_timeout
        if server:
            self._await("temporal", server.finish_setup, deadline)
        self._await("api", lambda: serves(self._home, api), deadline)
        if server:
            self._await("worker", lambda: server.is_polled(plan.task_queue), deadline)

    def _await(self, role: Role, is_ready: Callable[[], bool], deadline: float) -> None:
        left = deadline - time.monotonic()
        in_time = wait_until(lambda: self._should_stop() or self._dead() or is_ready(), left)
        if self._should_stop():
            raise ScholarError(Code.STACK_UNAVAILABLE, "the stack was stopped while it started.")
        if dead := self._dead():
            raise process_failure(self._home, dead[0], self._children[dead[0]].log_offset)
        if not in_time:
            raise ScholarError(
                Code.STACK_UNAVAILABLE,
                f"the stack's {role} process was not ready within `stack.start_timeout`. "
                f"See {log_file(self._home, role)}.",
            )

    def _dead(self) -> list[Role]:
        return [role for role, child in self._children.items() if child.process.poll() is not None]

    def _spawn(self, role: Role) -> None:
        if role == "temporal" and (server := self._server):
            command, folder, environment = server.command, server.folder, server.environment
        else:
            # With -P and a folder of no study's, a user's `domain.py` cannot stand in for ours.
            verb = "serve" if role == "api" else "worker"
            command = [sys.executable, "-P", "-m", "scholar", verb, "--profile", self._plan.profile]
            folder = Path("/")
            environment = {**os.environ, "SCHOLAR_API__PORT": str(self._ports[0])}
        self._home.logs.mkdir(exist_ok=True)
        with (
            log_file(self._home, role).open("ab") as log,
            lock_file(self._home, role).open("ab") as lock,
        ):
            offset = log.tell()
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                pass_fds=[lock.fileno()],
                preexec_fn=lambda: claim_role(lock.fileno()),
            )
        earlier = self._children.get(role)
        self._children[role] = _Child(process, offset, earlier.deaths if earlier else [])
        _log("info", "started", role=role, pid=process.pid)

    def _tend_children(self) -> bool:
        """Rotates logs and restarts dead children. False if the stack must start afresh."""
        for role in ROLES:
            rotate(log_file(self._home, role), self._plan.max_log_size)
        if (server := self._server) and not has_store(server.folder):
            _log("warning", "Temporal's store is gone")
            return False
        for role in self._dead():
            child = self._children[role]
            if child.restart_at is None:
                child.restart_at = time.monotonic() + self._pause_after_death(role, child)
            if time.monotonic() >= child.restart_at:
                if self._lost_port(role):
                    _log("warning", "another program has taken a port", role=role)
                    return False
                self._spawn(role)
                with suppress(ScholarError):  # A full disk: only the pids would have changed.
                    self._publish(ready=True)
        return True

    def _lost_port(self, dead: Role) -> bool:
        sockets = {"api": self._sockets[:1], "temporal": self._sockets[1:]}.get(dead, [])
        return not all(is_free(*socket) for socket in sockets)

    def _pause_after_death(self, role: Role, child: _Child) -> float:
        plan, now = self._plan, time.monotonic()
        child.deaths = [*(at for at in child.deaths if now - at < plan.restart_window), now]
        _log("warning", "died", role=role, status=child.process.returncode)
        if len(child.deaths) > plan.max_restarts:
            raise process_failure(self._home, role, child.log_offset)
        return min(0.1 * 2.0 ** min(len(child.deaths) - 1, 30), plan.max_restart_delay)

    def _stop_all(self) -> None:
        def alive(*roles: Role) -> list[int]:
            processes = (self._children[r].process for r in roles if r in self._children)
            return [process.pid for process in processes if process.poll() is None]

        # A worker can stop cleanly only while its server still answers.
        can_ask = "temporal" not in self._dead()
        end_processes(lambda: alive("worker", "api"), self._plan.stop_timeout, ask_first=can_ask)
        # Temporal takes seconds to stop when asked, and its store is safe without that.
        end_processes(lambda: alive("temporal"), self._plan.stop_timeout, ask_first=False)
        self._children.clear()

    def _publish(self, *, ready: bool) -> states.StackState:
        server = self._server
        pids = {str(role): child.process.pid for role, child in self._children.items()}
        state = states.StackState(
            installation=states.this_installation(),
            code=self._code,
            profile=self._plan.profile,
            profile_hash=self._plan.profile_hash,
            variables=states.setting_variables(),
            started=self._started,
            ready=ready,
            pids={"supervisor": os.getpid(), **pids},
            api=local_address(*self._sockets[0]),
            temporal=server.address if server else None,
            temporal_ui=server.ui_url if server else None,
            environment={name: states.fingerprint(value) for name, value in os.environ.items()},
        )
        write_atomically(states.state_file(self._home), states.encode(state))
        return state


def _log(level: str, event: str, **facts: object) -> None:
    line = {"event": event, **facts, "level": level, "timestamp": datetime.now(UTC).isoformat()}
    with suppress(OSError):
        os.write(2, f"{json.dumps(line)}\n".encode())


def main(start_lock: int) -> None:
    plan = ProcessPlan(**json.load(sys.stdin))
    if os.fork():  # From here on we are no child of the command, whatever becomes of it.
        os._exit(0)
    os.setsid()

    def report(outcome: object) -> None:
        """Tells the waiting command how the start went. Later reports go nowhere."""
        with suppress(BrokenPipeError):
            os.write(1, json.dumps(outcome).encode())
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)

    def on_ready(state: states.StackState) -> None:
        _log("info", "ready", api=state.url, temporal=state.temporal)
        fcntl.flock(start_lock, fcntl.LOCK_UN)
        report(asdict(state))

    try:
        with reporting_full_disk():
            supervisor = Supervisor(Home.locate(), plan)
            signal.signal(signal.SIGTERM, supervisor.ask_to_stop)
            signal.signal(signal.SIGINT, supervisor.ask_to_stop)
            supervisor.run(on_ready)
        _log("info", "stopped")
    except ScholarError as error:
        _log("error", "gave up", code=error.code, reason=error.message)
        report({"error": error.code, "message": error.message})


if __name__ == "__main__":
    main(int(sys.argv[1]))
