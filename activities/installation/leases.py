"""This machine's place among several: its key, its lease, and which jobs are its own."""

import asyncio
import time
from collections.abc import Iterator
from typing import NoReturn

import structlog

from activities.execution.folders import AttemptState, attempt_state
from activities.installation.installation import Installation, key_at
from domain.core.signatures import Signed, sign
from domain.installation.hosts import DEFAULT_QUEUE, LabHost, host_queue_suffix
from domain.installation.registry import SetHost
from domain.process.phases import due_step
from domain.process.project import Project
from domain.study.jobs import Job
from domain.study.runs import Manifest
from outbox.leases import hold_lease, seconds_since_renewal

log = structlog.get_logger()


class HostLease:
    def __init__(self, installation: Installation) -> None:
        self._installation, settings = installation, installation.settings.host
        self._key = key_at(installation.home.host_key)
        public, is_runner = self._key.public_key().public_bytes_raw(), not installation.holds_key
        self._own = LabHost(
            key=public.hex(), name=settings.name, queues=settings.queues, is_runner=is_runner
        )
        self.id, self.lease = self._own.id, settings.lease
        self._renewed = self._steady_since = float("-inf")

    def join(self) -> None:
        """Registers this machine as a lab host. Only a worker that takes jobs may call it."""
        self._installation.tell_registry(SetHost(host=self._own))
        self._renew()

    @property
    def host(self) -> LabHost:
        return self._installation.registry.hosts[self.id]

    def takes(self, queue: str | None) -> bool:
        """Whether this worker runs a queue's jobs, by its own settings and not the record's."""
        return self.host.may_run_jobs and (queue or DEFAULT_QUEUE) in self._own.queues

    def holds(self, project: str, job: Job) -> bool:
        if job.status != "running" or not self.host.may_run_jobs:
            return False
        if job.host is None:  # It began before the record moved to PostgreSQL.
            return self._installation.attempt_folder(project, job.spec.id, job.attempt).exists()
        return job.host == self.id

    def sign(self, manifest: Manifest) -> Signed | None:
        """Signs a job's manifest. Returns None once the owner has dismissed this lab host."""
        if not (host := self.host).is_runner:
            return sign("manifest", manifest, self._installation.key)
        signed = sign("manifest", manifest, self._key)
        return signed.but(endorsement=host.endorsement) if host.endorsement else None

    def is_lost(self, host: str) -> bool:
        """Whether a lab host is dismissed or silent past its lease. We must have been in touch for
        a whole lease to tell, since after an outage of the database everyone seems silent."""
        known = self._installation.registry.hosts.get(host)
        if known is None or not known.may_run_jobs:
            return True
        now = time.monotonic()
        if now - self._steady_since < self.lease or now - self._renewed > self.lease / 2:
            return False
        found = seconds_since_renewal(self._installation.record.database)
        return found.get(host_queue_suffix(host), float("inf")) > self.lease

    def leads(self, duty: str) -> bool:
        return hold_lease(self._installation.record.database, duty, self.id, self.lease)

    async def keep(self) -> NoReturn:
        while True:
            await asyncio.sleep(min(self.lease / 8, 10))
            try:
                await asyncio.to_thread(self._renew)
            except Exception as error:
                log.warning("the lease was not renewed", reason=str(error))

    def _renew(self) -> None:
        hold_lease(
            self._installation.record.database, host_queue_suffix(self.id), self.id, self.lease
        )
        now = time.monotonic()
        if now - self._renewed > self.lease / 2:
            self._steady_since = now
        self._renewed = now
        # Another host may record a loss just after this one has returned.
        if now - self._steady_since < self.lease / 2 or not self.host.may_run_jobs:
            self._end_stale_attempts()

    def _end_stale_attempts(self) -> None:
        """Cancels the attempts whose jobs moved while this lab host was away or dismissed."""
        for folder in self._installation.home.jobs.glob("*/*/attempt-*"):
            project, id, name = folder.parts[-3:]
            if attempt_state(folder) is AttemptState.RUNNING:
                job = self._installation.project(project).jobs.get(id)
                if job and (job.status, f"attempt-{job.attempt}") != ("running", name):
                    log.info("ending a stale attempt", project=project, job=id)
                    self._installation.runner.cancel(folder)


def waits_for_hosts(installation: Installation, p: Project) -> Iterator[str]:
    """Why a project is waiting for lab hosts, as sentences for its status."""
    heard = seconds_since_renewal(installation.record.database)
    doubt, hosts = installation.settings.host.lease / 2, installation.registry.hosts
    live = {
        id: host for id, host in hosts.items() if heard.get(host_queue_suffix(id), doubt) < doubt
    }
    for id in {p.jobs[job].host for job in p.running} & hosts.keys() - live.keys():
        yield f"the host {hosts[str(id)].name} is silent, and its jobs move after `host.lease`."
    served = {queue for host in live.values() if host.may_run_jobs for queue in host.queues}
    specs = [p.jobs[id].spec for id in (*p.unheld_queue[:1], *p.pilot_queue[:1])]
    wanted = {p.design_of(spec).queue for spec in specs}
    if due_step(p) == "preflight" and p.study.plan:
        wanted.add(p.study.plan.trial_queue)
    for queue in sorted({queue or DEFAULT_QUEUE for queue in wanted} - served):
        yield f"no host takes the queue `{queue}`. See `scholar host list`."
