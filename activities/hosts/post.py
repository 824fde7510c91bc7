"""This machine's place among several: its key, its lease, and which jobs are its own."""

import asyncio
import time
from collections.abc import Iterator
from typing import NoReturn

import structlog

from activities.installation import Installation, key_at
from activities.runners.attempts import Presence, look
from domain.hosts import DEFAULT_QUEUE, Host, of_host
from domain.progress import due_step
from domain.project import Project
from domain.registry import SetHost
from domain.runs import Manifest
from domain.signatures import Signed, sign
from outbox.leases import hold, silences

log = structlog.get_logger()


class Post:
    def __init__(self, installation: Installation, *, is_runner: bool) -> None:
        self._installation, settings = installation, installation.settings.host
        self._key = key_at(installation.home.host_key)
        public = self._key.public_key().public_bytes_raw().hex()
        host = Host(key=public, name=settings.name, queues=settings.queues, is_runner=is_runner)
        installation.tell_registry(SetHost(host=host))
        self.id, self.lease = host.id, settings.lease
        self._renewed = self._steady_since = float("-inf")
        self._renew()

    @property
    def host(self) -> Host:
        return self._installation.registry.hosts[self.id]

    def takes(self, queue: str | None) -> bool:
        return (host := self.host).may_run_jobs and (queue or DEFAULT_QUEUE) in host.queues

    def sign(self, manifest: Manifest) -> Signed | None:
        """None once the owner has dismissed this host."""
        if not (host := self.host).is_runner:
            return sign("manifest", manifest, self._installation.key)
        signed = sign("manifest", manifest, self._key)
        return signed.but(endorsement=host.endorsement) if host.endorsement else None

    def is_lost(self, host: str) -> bool:
        """Only a host that has itself been in touch for a whole lease can tell. After an outage of
        the database, everyone seems to have been silent."""
        known = self._installation.registry.hosts.get(host)
        if known is None or not known.may_run_jobs:
            return True
        now = time.monotonic()
        if now - self._steady_since < self.lease or now - self._renewed > self.lease / 2:
            return False
        found = silences(self._installation.record.database)
        return found.get(of_host(host), float("inf")) > self.lease

    def leads(self, duty: str) -> bool:
        return hold(self._installation.record.database, duty, self.id, self.lease)

    async def keep(self) -> NoReturn:
        while True:
            await asyncio.sleep(min(self.lease / 8, 10))
            try:
                await asyncio.to_thread(self._renew)
            except Exception as error:
                log.warning("the lease was not renewed", reason=str(error))

    def _renew(self) -> None:
        hold(self._installation.record.database, of_host(self.id), self.id, self.lease)
        now = time.monotonic()
        if now - self._renewed > self.lease / 2:
            self._end_stale_attempts()
            self._steady_since = now
        self._renewed = now

    def _end_stale_attempts(self) -> None:
        """Those that went elsewhere while this host was away."""
        for folder in self._installation.home.jobs.glob("*/*/attempt-*"):
            project, id, name = folder.parts[-3:]
            if look(folder) is Presence.RUNNING:
                job = self._installation.project(project).jobs.get(id)
                if job and (job.status, f"attempt-{job.attempt}") != ("running", name):
                    log.info("ending a stale attempt", project=project, job=id)
                    self._installation.runner.cancel(folder)


def waits_for_hosts(installation: Installation, p: Project) -> Iterator[str]:
    """What a person should know of a project that is at work, and does not move."""
    heard = silences(installation.record.database)
    doubt, hosts = installation.settings.host.lease / 2, installation.registry.hosts
    live = {id: host for id, host in hosts.items() if heard.get(of_host(id), doubt) < doubt}
    for id in {p.jobs[job].host for job in p.running} & hosts.keys() - live.keys():
        yield f"the host {hosts[str(id)].name} is silent, and its jobs move after `host.lease`."
    served = {queue for host in live.values() if host.may_run_jobs for queue in host.queues}
    specs = [p.jobs[id].spec for id in (*p.queue[:1], *p.pilot_queue[:1])]
    wanted = {p.origin(spec)[0].design(spec.experiment).queue for spec in specs}
    if due_step(p) == "preflight" and p.study.plan:
        wanted.add(p.study.plan.trial_queue)
    for queue in sorted({queue or DEFAULT_QUEUE for queue in wanted} - served):
        yield f"no host takes the queue `{queue}`. See `scholar host list`."
