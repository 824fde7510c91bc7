"""What a study does about failed jobs: it runs all that it can, then parks on them together."""

from collections import Counter
from collections.abc import Iterator, Sequence

from domain.core.errors import Code
from domain.core.values import Problem, Value
from domain.process.baselines import baseline_misses, misses_in_words
from domain.process.holds import place_of, stops_all
from domain.process.project import Project
from domain.study.jobs import Job

_MOST_NAMED = 10


class HeldArm(Value):
    """An arm whose other jobs wait, since its first few all failed."""

    experiment: str
    arm: str
    jobs: int
    """How many wait."""


def runnable(p: Project) -> Sequence[str]:
    """The queue of formal jobs and reruns, without those that a failure holds back."""
    if p.contract and p.contract.awaits_checks:  # The other jobs may never be needed.
        return [id for id in p.queue if p.jobs[id].spec.purpose == "rerun"]
    return () if _is_baseline_in_doubt(p) else p.unheld_queue


def baselines_are_busy(p: Project) -> bool:
    """Whether a baseline job runs or can still start, so that the other arms have to wait."""
    # Baseline jobs are at the head of the queue.
    return any(p.is_control(p.jobs[id].spec) for id in (*p.unheld_queue[:1], *p.running))


def _is_baseline_in_doubt(p: Project) -> bool:
    """Whether the baseline, whose check waits for a failed job, misses by the jobs that ended."""
    if not (p.troubled and p.contract) or p.baseline or p.accepted_baseline:
        return False
    return not baselines_are_busy(p) and bool(baseline_misses(p, p.contract))


def failed_jobs(p: Project) -> list[Job]:
    """The jobs that the study lacks: first any that stopped it, then the oldest first."""
    return sorted((p.jobs[id] for id in reversed(p.troubled)), key=lambda job: not stops_all(job))


def cause_of(job: Job) -> Problem:
    return job.problem or Problem(code=Code.JOB_CANCELLED, message="it was cancelled.")


def held_arms(p: Project) -> tuple[HeldArm, ...]:
    waiting = (p.jobs[id].spec for id in p.queue) if p.held else ()
    counts = Counter((s.experiment, s.arm) for s in waiting if place_of(s) in p.held)
    return tuple(HeldArm(experiment=x, arm=arm, jobs=n) for (x, arm), n in counts.items())


def failure_problem(p: Project) -> Problem | None:
    """All the failures as one problem, once no job can run or one of them stops every job."""
    if not p.troubled:
        return None
    is_working = runnable(p) or any(not p.jobs[id].spec.pilot for id in p.running)
    if is_working and not p.is_stopped_by_a_job:
        return None
    failed = failed_jobs(p)
    return Problem(code=cause_of(failed[0]).code, message="\n".join(_lines(p, failed)))


def _lines(p: Project, failed: Sequence[Job]) -> Iterator[str]:
    if len(failed) > 1:
        yield f"{len(failed)} jobs gave no result."
    for job in failed[:_MOST_NAMED]:
        yield f"job {job.spec.id}: {cause_of(job).message}"
    if len(failed) > _MOST_NAMED:
        yield f"`scholar jobs` lists the other {len(failed) - _MOST_NAMED}."
    for held in held_arms(p)[:_MOST_NAMED]:
        yield f"Arm `{held.arm}` is held with {held.jobs} to run, since its first jobs all failed."
    if p.contract and p.unheld_queue and _is_baseline_in_doubt(p):
        misses = misses_in_words(baseline_misses(p, p.contract))
        yield f"The other arms wait, since the baseline misses so far. {misses}"
