"""One worker process. This is the one place that wires activities, workflows and the relay."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

import structlog
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.core.messages import WorkflowLimits
from activities.core.side_process import SideProcess
from activities.definitions.agents import AgentActivities
from activities.definitions.checks import CheckActivities
from activities.definitions.jobs import JobActivities
from activities.definitions.projects import ProjectActivities
from activities.definitions.steps import StepActivities
from activities.installation.installation import Installation
from activities.installation.leases import HostLease
from activities.portable.home import Home
from domain.process.rules.guards import refuse_unknown
from outbox.projections import PROJECTIONS
from outbox.relay import relay
from outbox.watch import LogWatch
from workers.engine import connect
from workers.failures import StoredFailures
from workers.hosts import serve_queues, take_lease, takes_jobs
from workers.live import live_services
from workers.messages import Messenger
from workers.notifier import Notifier
from workers.reconciler import Reconciler
from workers.settings import Settings
from workers.stack.addresses import console_url
from workflows import agents, checks, experiments, harness, phases, projects
from workflows.tracing import CommandTracing

log = structlog.get_logger()

USUAL_ROLES = ("workflows", "activities", "relay")
ROLES = (*USUAL_ROLES, "jobs")
WORKFLOWS = [
    defined
    for module in (projects, phases, experiments, agents, harness, checks)
    for name, defined in vars(module).items()
    if name.endswith("Workflow")
]
# Our modules keep no state, and importing them afresh for each workflow would cost 100 ms.
WORKFLOW_RUNNER = SandboxedWorkflowRunner(
    restrictions=SandboxRestrictions.default.with_passthrough_modules(
        "activities", "domain", "workflows", "opentelemetry"
    )
)


async def run_worker(home: Home, settings: Settings, roles: Sequence[str]) -> None:
    """Drains and returns after SIGTERM or SIGINT. Jobs go on, and the next worker attaches."""
    refuse_unknown("role", roles, ROLES)
    roles = roles or USUAL_ROLES
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    # Hashing a large output holds a thread for minutes, and must not keep a commit waiting.
    loop.set_default_executor(ThreadPoolExecutor(32 + 2 * settings.jobs.at_once))
    installation = Installation(home, settings)
    lease = take_lease(installation, roles)
    watch = LogWatch(installation.record, interval=0.1 if lease else 1.0)
    messenger = Messenger(await connect(home, settings), settings.temporal.task_queue)
    side = SideProcess(settings.workflows.step_processes, settings.workflows.step_process_idle)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopping.set)

    background: list[Coroutine[Any, Any, object]] = [stopping.wait()]
    if "relay" in roles:
        background += _relay(installation, watch, messenger, settings, lease)
    steps = StepActivities(installation, side)
    jobs = JobActivities(installation, watch, settings.workflows.watch_slice, lease)
    polling: list[Coroutine[Any, Any, object]] = []
    if "workflows" in roles or "activities" in roles:
        await messenger.end_outdated()
        polling.append(
            _worker(installation, watch, messenger, [steps, jobs], settings, roles).run()
        )
    if lease and takes_jobs(roles):
        background.append(lease.keep())
        routed: list[Callable[..., Any]] = [steps.run_preflight, jobs.run_job]
        polling.append(serve_queues(installation, lease, watch, messenger.client, routed, settings))
    # Starting a job is hundreds of system calls, and after each its thread waits this long for a
    # busy one. A full collection over all that has been imported would stall it too.
    sys.setswitchinterval(0.0005)
    gc.freeze()
    log.info("working", roles=list(roles))
    pollers, others = (
        [asyncio.create_task(work) for work in kind] for kind in (polling, background)
    )
    try:
        done, _ = await asyncio.wait(pollers + others, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for tasks in (pollers, others):  # The lease is kept for as long as the pollers drain.
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        side.close()


def _relay(
    installation: Installation,
    watch: LogWatch,
    messenger: Messenger,
    settings: Settings,
    lease: HostLease | None,
) -> list[Coroutine[Any, Any, object]]:
    database, reconciler = installation.record.database, Reconciler(installation, messenger)
    home = installation.home
    notifier = Notifier(
        installation, live_services(home, settings), lambda: console_url(home, settings), lease
    )
    return [
        relay(database, watch, notifier.delivery, linger=1),
        reconciler.run(settings.workflows.reconcile_every),
        # None of these need hurry. A workflow hears of its own steps and jobs directly, and a
        # reader brings a view up to date itself.
        relay(database, watch, reconciler.waker, linger=0.3),
        relay(database, watch, reconciler.check_starter, linger=0.3),
        *(relay(database, watch, projection, linger=2) for projection in PROJECTIONS),
    ]


def _worker(
    installation: Installation,
    watch: LogWatch,
    messenger: Messenger,
    shared: Sequence[object],
    settings: Settings,
    roles: Sequence[str],
) -> Worker:
    limits = WorkflowLimits(**settings.workflows.model_dump(include={*WorkflowLimits.model_fields}))
    services = live_services(installation.home, settings)
    subjects = [
        *shared,
        ProjectActivities(installation, limits),
        AgentActivities(installation, services, watch, limits.watch_slice),
        CheckActivities(installation, limits.watch_slice),
    ]
    return Worker(
        messenger.client,
        task_queue=settings.temporal.task_queue,
        workflows=WORKFLOWS if "workflows" in roles else (),
        # Each public method of these classes is an activity.
        activities=[getattr(s, n) for s in subjects for n in _public_methods(type(s))],
        no_remote_activities="activities" not in roles,
        workflow_runner=WORKFLOW_RUNNER,
        interceptors=[CommandTracing(), StoredFailures(installation)],
        # A bug fails its workflow, which the reconciler starts afresh, and does not spin unseen.
        workflow_failure_exception_types=[Exception],
        max_concurrent_activities=settings.workflows.activities_at_once,
        graceful_shutdown_timeout=timedelta(seconds=settings.workflows.drain_timeout),
        # How long a workflow's task waits for the worker that had it last, which may be dead.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
    )


def _public_methods(cls: type) -> list[str]:
    return [name for name, member in vars(cls).items() if callable(member) and name[0] != "_"]
