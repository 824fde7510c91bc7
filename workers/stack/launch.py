"""Starts a supervisor in the background, and stops a stack."""

import json
import os
import subprocess
import sys
from dataclasses import asdict

from activities.core.programs.locate import find_program
from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from outbox.disk import reporting_full_disk
from workers.profiles import load_settings
from workers.settings import StackSettings
from workers.stack.logs import log_file, process_failure
from workers.stack.ports import usual_ports
from workers.stack.processes import (
    Role,
    end_processes,
    role_holder,
    running_roles,
    stack_start_lock,
)
from workers.stack.state import StackState, profile_hash, read_state, state_file
from workers.stack.supervisor import ProcessPlan


def make_plan(home: Home, profile: str | None) -> ProcessPlan:
    """The supervisor's plan. It is made in the foreground, to show bad settings and downloads."""
    settings = load_settings(home, profile)
    temporal, usual = settings.temporal, usual_ports(home.root)
    return ProcessPlan(
        profile=settings.profile,
        profile_hash=profile_hash(home, settings.profile),
        program=None if temporal.address else str(find_program("temporal", settings.programs)),
        namespace=temporal.namespace,
        task_queue=temporal.task_queue,
        retention=temporal.retention,
        api_host=settings.api.host,
        ports=[
            settings.api.port or usual[0],
            temporal.port or usual[1],
            temporal.ui_port or usual[2],
            usual[3],
        ],
        max_log_size=settings.logging.max_file_size,
        **settings.stack.model_dump(),
    )


def launch(home: Home, plan: ProcessPlan, start_lock: int) -> StackState:
    """Replaces whatever is left of a stack with a new one, and returns when that is ready."""
    _end_all(home, plan.stop_timeout)
    log = log_file(home, "supervisor")
    with reporting_full_disk(), log.open("ab") as output:
        offset = output.tell()
        # The supervisor shares the start lock, so an interrupted command leaves no gap.
        report = subprocess.run(
            [sys.executable, "-P", "-m", "workers.stack.supervisor", str(start_lock)],
            input=json.dumps(asdict(plan)).encode(),
            stdout=subprocess.PIPE,
            stderr=output,
            pass_fds=[start_lock],
            start_new_session=True,
            cwd="/",
            env={**os.environ, "SCHOLAR_HOME": str(home.root)},
        ).stdout
    if not report:
        raise process_failure(home, "supervisor", offset)
    outcome = json.loads(report)
    if "error" in outcome:
        raise ScholarError(Code(outcome["error"]), outcome["message"])
    return StackState(**outcome)


def stop_stack(home: Home) -> dict[Role, int]:
    """Stops the stack's own processes and says which they were. Jobs go on."""
    if not home.run.is_dir():
        return {}
    state = read_state(home)
    try:
        patience = load_settings(home, state.profile if state else None).stack.stop_timeout
    except ScholarError:  # A broken profile must not keep the stack alive.
        patience = StackSettings().stop_timeout
    stopped = running_roles(home)
    _end_supervisor(home, patience)  # One that is still starting holds the lock.
    with stack_start_lock(home):
        _end_all(home, patience)
    return stopped


def _end_supervisor(home: Home, patience: float) -> None:
    # It needs its own patience for its children first.
    end_processes(lambda: list(filter(None, [role_holder(home, "supervisor")])), 2 * patience)


def _end_all(home: Home, patience: float) -> None:
    _end_supervisor(home, patience)
    state = read_state(home)
    # Orphans. A worker can stop cleanly only while its server still answers.
    end_processes(
        lambda: [pid for role, pid in running_roles(home).items() if pid and role != "temporal"],
        patience,
        ask_first="temporal" in running_roles(home) or not (state and state.temporal),
    )
    end_processes(
        lambda: list(filter(None, running_roles(home).values())), patience, ask_first=False
    )
    if left := running_roles(home):
        raise ScholarError(
            Code.STACK_UNAVAILABLE,
            f"the stack's {', '.join(left)} cannot be stopped from here. If it runs in another "
            "container, use it there or run `scholar down` there.",
        )
    state_file(home).unlink(missing_ok=True)
