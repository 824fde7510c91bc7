"""Starting, ending, cancelling and dropping jobs, and the checks that follow from their results."""

from collections.abc import Callable, Iterator

from domain.core.errors import Code, ScholarError
from domain.core.log import Context
from domain.core.values import Problem
from domain.process import commands as c
from domain.process import events as e
from domain.process.dispatch import may_start
from domain.process.freezing import rerun_originals
from domain.process.keeping import checks_pass
from domain.process.pilots import hopeless_jobs
from domain.process.project import Project
from domain.process.reruns import missed_reruns
from domain.process.rules.guards import require_reason
from domain.study.contracts import Contract
from domain.study.jobs import Job, JobSpec


def find(p: Project, id: str) -> Job:
    if id not in p.jobs:
        raise ScholarError(Code.NOT_FOUND, f"{p.id} has no job {id}. See `scholar jobs`.")
    return p.jobs[id]


def start(p: Project, command: c.StartAttempt, context: Context) -> Iterator[e.ProjectEvent]:
    job = find(p, command.job)
    if command.attempt != job.attempt + 1 or not may_start(p, command.job):
        raise ScholarError(Code.CONFLICT, f"job {command.job} may not start now.")
    yield e.AttemptStarted(
        job=command.job, attempt=command.attempt, at=context.now, host=command.host
    )


def lose(p: Project, command: c.LoseAttempt) -> Iterator[e.ProjectEvent]:
    job = _current_job(p, command.job, command.attempt, must_run=True)
    yield e.AttemptLost(
        job=command.job,
        attempt=command.attempt,
        seconds=command.seconds,
        preempted=command.preempted,
        log=command.log,
        shown=command.shown,
    )
    if job.cancelling:
        yield from _ended(p, job, e.JobEnded(job=command.job, outcome="cancelled"))
    elif not command.preempted and job.lost + 1 >= command.most_attempts:
        message = (
            f"{job.spec.label} was lost {job.lost + 1} times: its processes were killed from "
            "outside, or the machine restarted."
        )
        problem = Problem(code=Code.JOB_LOST, message=message)
        yield from _ended(p, job, e.JobEnded(job=command.job, outcome="failed", problem=problem))


def finish(p: Project, command: c.EndJob) -> Iterator[e.ProjectEvent]:
    # A job can fail before it starts, when its data or environment has changed.
    job = _current_job(p, command.job, command.attempt, must_run=command.outcome != "failed")
    event = e.JobEnded(
        job=command.job, outcome=command.outcome, problem=command.problem, result=command.result
    )
    yield from _ended(p, job, event)


def _ended(p: Project, job: Job, event: e.JobEnded) -> Iterator[e.ProjectEvent]:
    yield event
    if event.outcome == "failed" and job.spec.pilot:
        if rest := hopeless_jobs(p, job.but(status="failed", problem=event.problem)):
            yield e.JobsWithdrawn(jobs=rest)
    elif event.outcome != "succeeded" and job.withdrawn and not p.ending:
        # One amendment cancelled it, and another asked for it again before it had stopped.
        yield from _requeue_if_needed(p.contract, job)


def _requeue_if_needed(contract: Contract | None, job: Job) -> Iterator[e.ProjectEvent]:
    if contract and job.spec.id in contract.jobs:
        yield e.JobsQueued(jobs=(job.spec.but(contract=contract.version),))


def _current_job(p: Project, id: str, attempt: int, *, must_run: bool) -> Job:
    job = find(p, id)
    if job.attempt != attempt or not job.is_open or (must_run and job.status != "running"):
        raise ScholarError(Code.CONFLICT, f"attempt {attempt} of job {id} is not the current one.")
    return job


def cancel(p: Project, command: c.CancelJob) -> Iterator[e.ProjectEvent]:
    job = find(p, command.job)
    if not job.is_open:
        raise ScholarError(Code.WRONG_STATE, f"job {command.job} has already {job.status}.")
    if job.status == "queued":
        yield e.JobEnded(job=command.job, outcome="cancelled")
    elif not job.cancelling:
        yield e.JobCancelRequested(job=command.job)


def drop(p: Project, command: c.DropJob, context: Context) -> Iterator[e.ProjectEvent]:
    job = find(p, command.job)
    if command.job not in p.troubled:
        raise ScholarError(
            Code.WRONG_STATE,
            f"job {command.job} is {'dropped' if job.dropped else job.status}. Only a failed or "
            "cancelled job that the study is waiting for can be left out.",
        )
    reason = require_reason(command.reason, "go on without a run")
    yield e.JobDropped(job=command.job, by=context.actor.name, reason=reason)


def withdraw(p: Project, unwanted: Callable[[Job], bool]) -> Iterator[e.ProjectEvent]:
    unfinished = (p.jobs[id] for id in (*p.queue, *p.pilot_queue, *p.running, *p.troubled))
    if ids := tuple(job.spec.id for job in unfinished if unwanted(job) and not job.withdrawn):
        yield e.JobsWithdrawn(jobs=ids)


def accept_baseline(
    p: Project, command: c.AcceptBaseline, context: Context
) -> Iterator[e.ProjectEvent]:
    if not (p.parked and p.parked.code is Code.BASELINE_MISMATCH):
        raise ScholarError(Code.WRONG_STATE, f"{p.id} is not parked on a baseline that missed.")
    reason = require_reason(command.reason, "accept a baseline that missed")
    yield e.BaselineAccepted(by=context.actor.name, reason=reason)


def settle_kept_runs(p: Project, contract: Contract) -> Iterator[e.ProjectEvent]:
    """Records what the checks of `--keep-runs` found, and withdraws the jobs not needed."""
    assert contract.keeping is not None
    passed = bool(checks_pass(p, contract))
    yield e.KeptRunsChecked(passed=passed)
    needed = {id for c in (contract.keeping if passed else contract).cells for id in c.jobs}
    yield from withdraw(p, lambda job: not job.spec.pilot and job.spec.id not in needed)


def choose_reruns(p: Project, contract: Contract) -> Iterator[e.ProjectEvent]:
    specs = [
        JobSpec(
            id=f"{id}-rerun",
            purpose="rerun",
            contract=contract.version,
            original=id,
            experiment=cell.experiment,
            condition=cell.condition,
            arm=cell.arm,
            seed=seed,
            inputs=contract.plan.inputs(cell.experiment, cell.condition, cell.arm, seed),
        )
        for id, (cell, seed) in rerun_originals(contract.plan, contract.cells).items()
        if p.jobs[id].status == "succeeded"
    ]
    yield e.RerunsChosen(jobs=tuple(spec.id for spec in specs))
    if new := tuple(s for s in specs if s.id not in p.jobs or p.jobs[s.id].status != "succeeded"):
        yield e.JobsQueued(jobs=new)


def check_reruns(p: Project) -> Iterator[e.ProjectEvent]:
    """Sends the paper back to be built again if reruns have given it something new to report."""
    failed = [attempt for attempt in p.failed_attempts if attempt.spec.purpose == "rerun"]
    if (deviations := len(failed) + len(missed_reruns(p))) != p.rerun_deviations:
        yield e.RerunsDeviated(deviations=deviations)
