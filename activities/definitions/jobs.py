"""The activity that sees one job through: start or re-attach, watch, then record the result.

It keeps nothing in memory that matters. Each turn of its loop reads the log and the attempt's
folder, so it can be killed between any two lines, or run twice at once, and repeat no work.
"""

import asyncio
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path

from temporalio import activity

from activities.core import messages as m
from activities.core.failures import heartbeating, problem_of
from activities.execution.attempts import Attempt
from activities.execution.folders import AttemptState, attempt_state
from activities.execution.scores.shown import shown_metrics
from activities.execution.slurm.mirrors import seconds_run_before_requeue
from activities.execution.used_data import check_used_data
from activities.files.checks import check_unchanged
from activities.files.credentials.logs import LogMask
from activities.installation.folder_notes import current_site
from activities.installation.installation import Installation
from activities.installation.leases import HostLease
from activities.installation.outputs import share_log, unshare_log
from domain.core.errors import Code, ScholarError
from domain.core.signatures import sign
from domain.installation.hosts import host_queue_suffix, job_queue_suffix
from domain.process.commands import EndJob, LoseAttempt, StartAttempt
from domain.process.dispatch import NEXT_IN_LINE, active_jobs, may_start
from domain.process.manifests import manifest_of
from domain.process.project import Project
from domain.study.jobs import Job, JobResult
from outbox.disk import require_space
from outbox.watch import LogWatch

_SLOT_POLL = 1.0
"""A slot frees itself when its job dies, which no commit announces while no worker watches."""
_SHARE_EVERY = 2.0
_WAKES_A_SECOND = 300
_AT_ONCE = 8
"""Of launches, and of results being recorded. More would starve heartbeats and commands."""
_INTERRUPTS = (-signal.SIGINT, -signal.SIGTERM)
_HEAD_START = 0.1
"""For the next job's launch, which would otherwise share the CPU with closing this workflow."""


@dataclass(frozen=True)
class JobActivities:
    installation: Installation
    watch: LogWatch
    watch_slice: float
    lease: HostLease | None = None
    """Where several hosts share the record."""
    _launches: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))
    _results: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))
    _latest: dict[str, tuple[int, Project]] = field(default_factory=dict)

    @activity.defn
    async def run_job(self, ref: m.JobRef) -> m.JobProgress:
        async with heartbeating():
            work = asyncio.create_task(self._see_through(ref))
            draining = asyncio.create_task(activity.wait_for_worker_shutdown())
            try:
                await asyncio.wait([work, draining], return_when=asyncio.FIRST_COMPLETED)
                # A host that drains may not come back, so it stays with its jobs while it can.
                if work.done() or self._holds(ref):
                    return await work
                return m.JobProgress(status="open")
            finally:
                work.cancel()
                draining.cancel()

    async def _see_through(self, ref: m.JobRef) -> m.JobProgress:
        deadline = time.monotonic() + self.watch_slice
        # A worker that has just started may have a long stream to fold.
        await asyncio.to_thread(self.installation.project, ref.project)
        self._latest.pop(ref.project, None)
        while (left := deadline - time.monotonic()) > 0:
            position = self.watch.position
            p = self._project(ref.project)
            job = p.jobs.get(ref.job)
            if job is None or not job.is_open:
                return m.JobProgress(status="over", note=job.status if job else "no such job")
            if job.status == "running" and self.lease and not self.lease.holds(p.id, job):
                if not await asyncio.to_thread(self.lease.is_lost, job.host or ""):
                    return self._onward(host_queue_suffix(str(job.host)))
                await asyncio.to_thread(self._record_loss, p, job)
            elif job.status == "running":
                await self._attend(p, job, position, left)
            elif ref.job not in active_jobs(p):
                return m.JobProgress(status="deferred", note="waiting for the project")
            elif not may_start(p, ref.job):
                await self._next_commit(p, position, left)
            elif self.lease:
                queue = p.design_of(job.spec).queue
                takes = self.lease.takes(queue) and not activity.is_worker_shutdown()
                if not (takes and await self._try_launch(p, job)):
                    await self.watch.past(position, _SLOT_POLL * takes)
                    return self._onward(job_queue_suffix(queue))  # Another host may have room.
            elif not await self._try_launch(p, job):
                await self.watch.past(position, _SLOT_POLL)
        return m.JobProgress(status="open")

    def _project(self, id: str) -> Project:
        """The project's state, read once for all the jobs that one commit has woken."""
        position = self.watch.position
        if id not in self._latest or self._latest[id][0] != position:
            self._latest[id] = position, self.installation.project(id)
        return self._latest[id][1]

    async def _try_launch(self, p: Project, job: Job) -> bool:
        async with self._launches:
            has_launched = await asyncio.to_thread(self._launch, p, job)
        self._latest.pop(p.id, None)
        return has_launched

    def _holds(self, ref: m.JobRef) -> bool:
        job = self.installation.project(ref.project).jobs[ref.job]
        return self.lease is not None and self.lease.holds(ref.project, job)

    def _onward(self, queue: str) -> m.JobProgress:
        patience = self.installation.settings.host.lease / 4
        return m.JobProgress(status="open", route=m.Route(queue=queue, patience=patience))

    async def _attend(self, p: Project, job: Job, position: int, left: float) -> None:
        folder = self._folder(p, job, job.attempt)
        match attempt_state(folder):
            case AttemptState.RUNNING:
                if job.cancelling:
                    await asyncio.to_thread(self.installation.runner.cancel, folder)
                if self.lease:
                    await asyncio.to_thread(share_log, self.installation, p.id, job)
                await self._until_change(p, folder, position, _SHARE_EVERY if self.lease else left)
            case AttemptState.ENDED:
                async with self._results:
                    await asyncio.to_thread(self._record_result, p, job)
                if p.queue or p.pilot_queue:
                    await asyncio.sleep(_HEAD_START)
                await asyncio.to_thread(self.installation.runner.tidy, folder)
            case AttemptState.LOST:
                await asyncio.to_thread(self._record_loss, p, job)
            case AttemptState.ABSENT if job.cancelling:
                await asyncio.to_thread(self.installation.runner.cancel, folder)
            case AttemptState.ABSENT:
                if not await self._try_launch(p, job):
                    await self.watch.past(position, _SLOT_POLL)

    async def _next_commit(self, p: Project, position: int, left: float) -> None:
        """Every job of a project wakes at each commit, so among very many each pauses first."""
        if len(p.running) > NEXT_IN_LINE:
            await asyncio.sleep(len(p.running) / _WAKES_A_SECOND)
        await self.watch.past(position, left)

    async def _until_change(self, p: Project, folder: Path, position: int, left: float) -> None:
        waits = [
            asyncio.create_task(self.installation.runner.wait(folder, left)),
            asyncio.create_task(self._next_commit(p, position, left)),
        ]
        try:
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for wait in waits:
                wait.cancel()

    def _launch(self, p: Project, job: Job) -> bool:
        """Commits the attempt, then starts it. Returns False if it has to wait."""
        installation, id = self.installation, job.spec.id
        number = job.attempt if job.status == "running" else job.attempt + 1
        attempt, latest = self._attempt(p, job, number), job.attempt
        slot = None
        try:
            if not attempt.design.within and self._cancel_stale_attempts(p, job, number):
                return False
            require_space(installation.home.root, installation.settings.jobs.min_free_space)
            check_unchanged(attempt.design, attempt.site, installation.home, installation.blobs)
            if (slot := installation.runner.reserve(attempt.design)) is None:
                return False
            start = StartAttempt(job=id, attempt=number, host=self.lease.id if self.lease else None)
            if job.status == "running" or installation.report(p.id, start, f"start/{id}/{number}"):
                latest = number
                installation.runner.start(attempt, slot)
        except ScholarError as error:
            if error.code is Code.CLUSTER_UNREACHABLE:
                return False
            if error.code in (Code.RECORD_BUSY, Code.STORE_UNREACHABLE):
                raise
            failed = EndJob(job=id, attempt=latest, outcome="failed", problem=problem_of(error))
            installation.report(p.id, failed, f"refuse/{id}/{latest}/{p.epoch}")
        finally:
            if slot:
                slot.release()
        return True

    def _cancel_stale_attempts(self, p: Project, job: Job, number: int) -> bool:
        """Cancels earlier attempts that still run and would share the checkpoint. True if any."""
        earlier = (self._folder(p, job, n) for n in range(1, number))
        for folder in (stale := [f for f in earlier if attempt_state(f) is AttemptState.RUNNING]):
            self.installation.runner.cancel(folder)
        return bool(stale)

    def _record_result(self, p: Project, job: Job) -> None:
        installation = self.installation
        attempt = self._attempt(p, job, job.attempt)
        run = installation.runner.collect(attempt)
        if job.attempt > 1 and (attempt.design.within or any(attempt.checkpoint.glob("*"))):
            run = run.but(footprint=None)  # It may have resumed from what an earlier attempt read.
        if run.outcome == "succeeded":
            try:
                # Data is read in place all through a run, so the manifest must hold at its end too.
                check_used_data(attempt, run, installation.home, installation.blobs)
            except ScholarError as error:
                if error.code is Code.STORE_UNREACHABLE:
                    raise
                run = run.but(outcome="failed", problem=problem_of(error))
        manifest = manifest_of(p, job, run)
        signed = (
            self.lease.sign(manifest)
            if self.lease
            else sign("manifest", manifest, installation.key)
        )
        if signed is None:
            self._record_loss(p, job)
            return
        result = JobResult(
            manifest=installation.blobs.put_value(signed),
            log=run.log,
            footprint=run.footprint,
            values=run.values,
            readings=run.readings,
            seconds=run.seconds + seconds_run_before_requeue(attempt.folder),
        )
        if run.outcome != "succeeded":
            written = installation.blobs.read(run.metrics) if run.metrics else None
            log = installation.blobs.read(run.log)
            was_killed = run.problem is not None and run.problem.code is Code.JOB_FAILED
            result = result.but(
                shown=_shown(p, job, attempt.folder, written, log),
                interrupted=(was_killed and run.exit_status in _INTERRUPTS) or None,
            )
        ended = EndJob(
            job=job.spec.id,
            attempt=job.attempt,
            outcome=run.outcome,
            problem=run.problem,
            result=result,
        )
        installation.report(p.id, ended, f"end/{job.spec.id}/{job.attempt}")
        unshare_log(installation, p.id, job)

    def _record_loss(self, p: Project, job: Job) -> None:
        folder, id = self._folder(p, job, job.attempt), job.spec.id
        cleared = self.installation.runner.clear_lost(folder)
        lost = LoseAttempt(
            job=id,
            attempt=job.attempt,
            seconds=cleared.seconds,
            preempted=cleared.preempted or None,
            most_attempts=self.installation.settings.jobs.attempts,
        )
        if (folder / "log").exists():
            site = current_site(self.installation, p.id, p.origin(job.spec)[1])
            log = LogMask.of(site).apply((folder / "log").read_bytes())
            lost = lost.but(
                log=self.installation.blobs.put(log), shown=_shown(p, job, folder, None, log)
            )
        self.installation.report(p.id, lost, f"end/{id}/{job.attempt}")
        if attempt_state(folder) is AttemptState.RUNNING:  # This host has been dismissed.
            self.installation.runner.cancel(folder)
        self.installation.runner.tidy(folder)
        unshare_log(self.installation, p.id, job)

    def _folder(self, p: Project, job: Job, number: int) -> Path:
        return self.installation.attempt_folder(p.id, job.spec.id, number)

    def _attempt(self, p: Project, job: Job, number: int) -> Attempt:
        spec = job.spec
        plan, site = p.origin(spec)
        design = plan.design(spec.experiment)
        return Attempt(
            folder=self._folder(p, job, number),
            checkpoint=self.installation.job_folder(p.id, spec.id) / "checkpoint",
            design=design,
            code=plan.code,
            site=current_site(self.installation, p.id, site),
            condition=spec.condition,
            arm=spec.arm,
            seed=spec.seed,
            secrets=self.installation.secrets(p.id, design.secrets),
        )


def _shown(
    p: Project, job: Job, folder: Path, written: bytes | None, log: bytes
) -> tuple[str, ...]:
    """The metrics of which an attempt that gave no result had printed or logged a value."""
    design = p.design_of(job.spec)
    shown = shown_metrics(design.metrics, written, log)
    if not any(metric.file for metric in design.metrics):
        return shown
    from activities.execution.series.attempts import logged_so_far  # It imports numpy.

    logged = logged_so_far(folder, design, job.spec)
    return tuple(m.name for m in design.metrics if m.name in shown or m.source in logged)
