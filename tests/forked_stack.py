"""Starts a home's stack with the real supervisor, whose worker and API are forks of it.

Run it through `tests.forks`, where all that they need is imported already. Commands find, kill
and replace it as any stack. `tests/workers/test_stack.py` covers the usual start.
"""

import multiprocessing
import os
import signal
import sys

from activities.portable.home import Home
from tests.forks import execute
from workers.stack.folder import prepare_home
from workers.stack.launch import make_plan
from workers.stack.logs import log_file
from workers.stack.processes import claim_role, lock_file, role_holder, wait_until
from workers.stack.readings import profile_summary
from workers.stack.supervisor import Supervisor, _Child
from workers.stack.temporal import TemporalServer


class Fork(multiprocessing.get_context("fork").Process):
    """As much of a `Popen` as the supervisor uses."""

    def poll(self):
        return self.exitcode

    returncode = property(poll)


def write_to(log):
    with log.open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)


class RoomyTemporal(TemporalServer):
    """It collects its garbage seldom, which costs memory and saves CPU."""

    @property
    def environment(self):
        return super().environment | {"GOGC": "400"}


class ForkingSupervisor(Supervisor):
    @property
    def _server(self):
        return (server := super()._server) and RoomyTemporal(**vars(server))

    def _spawn(self, role):
        if role == "temporal":
            return super()._spawn(role)
        (log := log_file(self._home, role)).touch()
        earlier, process = self._children.get(role), Fork(target=self._become, args=[role])
        self._children[role] = _Child(
            process, log.stat().st_size, earlier.deaths if earlier else []
        )
        process.start()
        return wait_until(lambda: role_holder(self._home, role) or not process.is_alive(), 60)

    def _become(self, role):
        os.setsid()
        os.close(self._lock)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        write_to(log_file(self._home, role))
        claim_role(os.open(lock_file(self._home, role), os.O_WRONLY | os.O_CREAT, 0o600))
        os.environ["SCHOLAR_API__PORT"] = str(self._ports[0])
        verb = "serve" if role == "api" else "worker"
        sys.exit(execute("scholar", verb, "--profile", self._plan.profile))


def main():
    prepare_home(home := Home.locate())
    plan = make_plan(home, None)
    profile_summary(home, plan.profile)
    home.logs.mkdir(exist_ok=True)
    log, (ready, report) = log_file(home, "supervisor"), os.pipe()
    if os.fork():
        os.close(report)
        assert os.read(ready, 1), log.read_text()
        return
    try:
        os.setsid()
        write_to(log)
        supervisor = ForkingSupervisor(home, plan)
        signal.signal(signal.SIGTERM, supervisor.ask_to_stop)
        supervisor.run(lambda _: os.write(report, b"."))
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
