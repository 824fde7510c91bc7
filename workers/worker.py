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

from activities.assignments import AssignmentActivities
from activities.checks.activity import CheckActivities
from activities.definitions import Pace
from activities.home import Home
from activities.hosts.post import Post
from activities.installation import Installation
from activities.jobs import JobActivities
from activities.projects import ProjectActivities
from activities.side_process import SideProcess
from activities.steps import StepActivities
from domain.rules.guards import refuse_unknown
from outbox.projections import PROJECTIONS
from outbox.relay import relay
from outbox.watch import Watch
from workers.engine import connect
from workers.failures import StoredFailures
from workers.hosts import serve_queues, take_post, takes_jobs
from workers.live import live_outside
from workers.messages import Messenger
from workers.notifier import Notifier
from workers.reconciler import Reconciler
from workers.settings import Settings
from workers.stack.addresses import console_url
from workflows.agents import AgentWorkflow
from workflows.assignments import AssignmentWorkflow
from workflows.checks import ChecksWorkflow
from workflows.jobs import JobWorkflow
from workflows.projects import ProjectWorkflow
from workflows.tracing import CommandTracing

log = structlog.get_logger()

USUAL_ROLES = ("workflows", "activities", "relay")
ROLES = (*USUAL_ROLES, "jobs")
WORKFLOWS = (ProjectWorkflow, JobWorkflow, AssignmentWorkflow, AgentWorkflow, ChecksWorkflow)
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
    post = take_post(installation, roles)
    watch = Watch(installation.record, interval=0.1 if post else 1.0)
    messenger = Messenger(await connect(home, settings), settings.temporal.task_queue)
    side = SideProcess(settings.workflows.step_processes, settings.workflows.step_process_idle)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopping.set)

    chores: list[Coroutine[Any, Any, object]] = [stopping.wait()]
    if "relay" in roles:
        chores += _relay(installation, watch, messenger, settings, post)
    jobs: list[Callable[..., Any]] = [
        StepActivities(installation, side).take_step,
        JobActivities(installation, watch, settings.workflows.watch_slice, post).run_job,
    ]
    polling: list[Coroutine[Any, Any, object]] = []
    if "workflows" in roles or "activities" in roles:
        polling.append(_worker(installation, watch, messenger, jobs, settings, roles).run())
    if post and takes_jobs(roles):
        chores.append(post.keep())
        polling.append(serve_queues(installation, post, watch, messenger.client, jobs, settings))
    # Starting a job is hundreds of system calls, and after each its thread waits this long for a
    # busy one. A full collection over all that has been imported would stall it too.
    sys.setswitchinterval(0.0005)
    gc.freeze()
    log.info("working", roles=list(roles))
    pollers, others = ([asyncio.create_task(work) for work in kind] for kind in (polling, chores))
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
    watch: Watch,
    messenger: Messenger,
    settings: Settings,
    post: Post | None,
) -> list[Coroutine[Any, Any, object]]:
    database, reconciler = installation.record.database, Reconciler(installation, messenger)
    home = installation.home
    notifier = Notifier(
        installation, live_outside(home, settings), lambda: console_url(home, settings), post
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
    watch: Watch,
    messenger: Messenger,
    jobs: Sequence[Callable[..., Any]],
    settings: Settings,
    roles: Sequence[str],
) -> Worker:
    pace = Pace.model_validate(settings.workflows.model_dump(include=set(Pace.model_fields)))
    projects = ProjectActivities(installation, pace)
    assignments = AssignmentActivities(
        installation, live_outside(installation.home, settings), watch
    )
    checks = CheckActivities(installation, pace.watch_slice)
    return Worker(
        messenger.client,
        task_queue=settings.temporal.task_queue,
        workflows=WORKFLOWS if "workflows" in roles else (),
        activities=[
            projects.commit_order,
            projects.read_project,
            projects.read_pace,
            projects.report_fault,
            *jobs,
            assignments.advance_assignment,
            assignments.end_assignment,
            assignments.ask_model,
            assignments.use_tool,
            checks.run_checks,
            checks.abort_checks,
        ],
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
