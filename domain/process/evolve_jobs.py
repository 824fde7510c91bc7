"""Folds an event about jobs into a project, and keeps its indexes of them true."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import assert_never

from domain.process import events as e
from domain.process.project import Project
from domain.study.jobs import FailedAttempt, Job

JobEvent = (
    e.JobsQueued
    | e.JobsWithdrawn
    | e.AttemptStarted
    | e.AttemptLost
    | e.JobCancelRequested
    | e.JobEnded
    | e.JobDropped
)


def evolve_jobs(p: Project, event: JobEvent) -> Project:
    match event:
        case e.JobsQueued():
            return _with_queued_jobs(p, event)
        case e.JobsWithdrawn():
            return _with_jobs(p, *(_withdrawn(p.jobs[id]) for id in event.jobs))
        case e.AttemptStarted():
            job = p.jobs[event.job]
            return _with_jobs(
                p,
                job.but(
                    status="running", attempt=event.attempt, started_at=event.at, host=event.host
                ),
            )
        case e.AttemptLost():
            return _with_lost_attempt(p, event)
        case e.JobCancelRequested():
            return _with_jobs(p, p.jobs[event.job].but(cancelling=True))
        case e.JobEnded():
            return _with_ended_job(p, event)
        case e.JobDropped():
            return _with_jobs(p, p.jobs[event.job].but(dropped=event.reason))
        case _:
            assert_never(event)


def _with_queued_jobs(p: Project, event: e.JobsQueued) -> Project:
    queued = {}
    for spec in event.jobs:
        before = p.jobs.get(spec.id) or Job(spec=spec)
        queued[spec.id] = Job(
            spec=spec, attempt=before.attempt, failed_attempts=before.failed_attempts
        )
    p = replace(p, jobs=p.jobs | queued)
    named = {spec.id for spec in event.jobs}
    pilots = [spec.id for spec in event.jobs if spec.pilot]
    others = [spec.id for spec in event.jobs if not spec.pilot]
    others += [id for id in p.queue if id not in named]
    return replace(
        p,
        queue=_controls_first(p, others),
        pilot_queue=(*p.pilot_queue, *pilots),
        troubled=tuple(id for id in p.troubled if id not in named),
    )


def _withdrawn(job: Job) -> Job:
    status = "cancelled" if job.status == "queued" else job.status
    return job.but(withdrawn=True, status=status, cancelling=status == "running")


def _with_time_spent(p: Project, job: Job, seconds: float) -> Project:
    return p if job.spec.pilot else replace(p, spent_seconds=p.spent_seconds + seconds)


def _with_lost_attempt(p: Project, event: e.AttemptLost) -> Project:
    job = p.jobs[event.job]
    attempt = FailedAttempt(
        spec=job.spec,
        number=job.attempt,
        outcome="cancelled" if job.cancelling else "lost",
        log=event.log,
        shown=event.shown,
    )
    queued = job.but(
        status="queued",
        lost=job.lost + (not event.preempted),
        failed_attempts=(*job.failed_attempts, attempt),
    )
    p = _with_jobs(_with_time_spent(p, job, event.seconds), queued)
    if len(p.queue) > 1 and not job.spec.pilot and p.is_control(p.jobs[p.queue[1]].spec):
        return replace(p, queue=_controls_first(p, p.queue))  # One may be waiting for its retry.
    return p


def _controls_first(p: Project, queue: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(queue, key=lambda id: not p.is_control(p.jobs[id].spec)))


def _with_ended_job(p: Project, event: e.JobEnded) -> Project:
    job = p.jobs[event.job]
    seconds = event.result.seconds if event.result else 0
    p = _with_time_spent(p, job, seconds)
    if event.outcome == "succeeded" and not job.spec.pilot:
        p = replace(p, successes=p.successes + 1, success_seconds=p.success_seconds + seconds)
    if event.outcome != "succeeded" and job.status == "running":
        attempt = FailedAttempt(
            spec=job.spec,
            number=job.attempt,
            outcome=event.outcome,
            problem=event.problem,
            result=event.result,
            log=event.result.log if event.result else None,
            shown=event.result.shown if event.result else (),
        )
        job = job.but(failed_attempts=(*job.failed_attempts, attempt))
    ended = job.but(
        status=event.outcome, problem=event.problem, result=event.result, cancelling=False
    )
    return _with_jobs(p, ended)


def _with_jobs(p: Project, *changed: Job) -> Project:
    """Replaces jobs and keeps the indexes true. A job that is queued again goes first."""

    def index(ids: tuple[str, ...], belongs: Callable[[Job], bool]) -> tuple[str, ...]:
        moved = [job for job in changed if belongs(job) != belongs(p.jobs[job.spec.id])]
        leaving = {job.spec.id for job in moved if not belongs(job)}
        if leaving:  # Most often it is the head of a long queue.
            ids = ids[1:] if leaving == set(ids[:1]) else tuple(i for i in ids if i not in leaving)
        joining = [job.spec.id for job in moved if belongs(job)]
        return (*joining, *ids) if joining else ids

    return replace(
        p,
        jobs=p.jobs | {job.spec.id: job for job in changed},
        queue=index(p.queue, lambda job: job.status == "queued" and not job.spec.pilot),
        pilot_queue=index(p.pilot_queue, lambda j: j.status == "queued" and bool(j.spec.pilot)),
        running=index(p.running, lambda job: job.status == "running"),
        troubled=index(p.troubled, lambda job: _blocks_the_study(job) and not job.spec.pilot),
    )


def _blocks_the_study(job: Job) -> bool:
    return job.status in ("failed", "cancelled") and not job.withdrawn and not job.dropped
