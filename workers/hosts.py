"""A worker's part in a lab: it joins the hosts, and polls the task queues of its jobs."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import structlog
from temporalio.client import Client
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from activities.installation.installation import Installation
from activities.installation.leases import HostLease
from domain.core.errors import Code, ScholarError
from domain.installation.hosts import host_queue_suffix, job_queue_suffix
from outbox.watch import LogWatch
from workers.failures import StoredFailures
from workers.settings import Settings

log = structlog.get_logger()


def take_lease(installation: Installation, roles: Sequence[str]) -> HostLease | None:
    if not installation.is_shared:
        if "jobs" in roles:
            message = "the role `jobs` is for a host of a lab, and needs `store.database`."
            raise ScholarError(Code.INVALID_SETTINGS, message)
        return None
    if set(roles) != {"jobs"}:
        installation.declare_key()
    lease = HostLease(installation)
    if takes_jobs(roles):
        lease.join()
    return lease


def takes_jobs(roles: Sequence[str]) -> bool:
    return "jobs" in roles or "activities" in roles


async def serve_queues(
    installation: Installation,
    lease: HostLease,
    watch: LogWatch,
    client: Client,
    activities: Sequence[Callable[..., Any]],
    settings: Settings,
) -> None:
    """Polls this lab host's task queues whenever it is admitted."""

    async def until_admitted(wanted: bool) -> None:
        is_told = not wanted
        while True:
            position = watch.position
            with suppress(ScholarError):  # The store is away, and so nothing has changed.
                if lease.host.may_run_jobs is wanted:
                    return
                if not is_told:
                    log.warning(f"this host takes no job until `scholar host admit {lease.id}`")
                    is_told = True
            await asyncio.sleep(1)
            await watch.past(position, 10)

    while True:
        await until_admitted(True)
        async with asyncio.TaskGroup() as group:
            pollers = [
                group.create_task(
                    Worker(
                        client,
                        task_queue=f"{settings.temporal.task_queue}/{queue}",
                        activities=activities,
                        interceptors=[StoredFailures(installation)],
                        # Each open poll of a host that hangs would hold a job for a heartbeat.
                        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
                        max_concurrent_activities=settings.workflows.activities_at_once,
                        graceful_shutdown_timeout=timedelta(
                            seconds=settings.workflows.drain_timeout
                        ),
                    ).run()
                )
                for queue in (
                    host_queue_suffix(lease.id),
                    *map(job_queue_suffix, dict.fromkeys(settings.host.queues)),
                )
            ]
            await until_admitted(False)
            for poller in pollers:
                poller.cancel()
