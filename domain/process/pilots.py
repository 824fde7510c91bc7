"""Reads the results of pilots, which guide the plan and are never evidence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import mean, stdev
from typing import Literal

from domain.core.numbers import format_together
from domain.process.holds import FAULTS_OF_CODE, held_places, place_of, stops_all
from domain.process.project import Project
from domain.study.experiments import BASELINE
from domain.study.jobs import Job, Pilot
from domain.study.plans import Design, Plan


def jobs_of(p: Project, pilot: Pilot) -> list[Job]:
    return [p.jobs[id] for id in pilot.jobs]


def latest_pilot_of(p: Project, plan: Plan) -> Pilot | None:
    return next((pilot for pilot in reversed(p.pilots) if pilot.plan == plan), None)


def pilot_status(p: Project, pilot: Pilot) -> Literal["open", "succeeded", "failed", "spoilt"]:
    """A pilot's status. `spoilt` is cancelled, or failed by the data or machine, not the code."""
    if any(job.is_open for job in jobs_of(p, pilot)):
        return "open"
    if (job := first_fault(p, pilot)) is None:
        return "succeeded"
    return "failed" if job.problem and job.problem.code in FAULTS_OF_CODE else "spoilt"


def first_fault(p: Project, pilot: Pilot) -> Job | None:
    ended = (job for job in jobs_of(p, pilot) if job.status in ("failed", "cancelled"))
    return min(ended, key=lambda job: job.status != "failed", default=None)


def hopeless_jobs(p: Project, failed: Job) -> tuple[str, ...]:
    """The queued jobs of a pilot that are not worth running now that this job of it has failed.

    That is all of them in a round of the engineer's, whose version one failure rules out.
    """
    pilot = p.pilots[(failed.spec.pilot or 0) - 1]
    cells = defaultdict(list)
    for job in jobs_of(p, pilot):
        cells[place_of(job.spec)].append(failed if job.spec.id == failed.spec.id else job)
    held = cells if pilot.assignment or stops_all(failed) else held_places(cells.items())
    rest = (job for place, jobs in cells.items() if place in held for job in jobs)
    return tuple(job.spec.id for job in rest if job.status == "queued")


def mean_of(p: Project, pilot: Pilot, arm: str, metric: str) -> float | None:
    values = [j.values[metric] for j in jobs_of(p, pilot) if j.spec.arm == arm and j.values]
    return mean(values) if values else None


def score(p: Project, pilot: Pilot) -> float:
    """A pilot's score: its best treatment's mean on the first metric, signed so higher is better.

    It is not the difference from the baseline, which a worse baseline would raise.
    """
    [design] = pilot.plan.experiments
    metric = design.tested_metrics[0]
    means = (mean_of(p, pilot, a.name, metric.name) for a in design.arms if a.name != BASELINE)
    return max(m if metric.better == "higher" else -m for m in means if m is not None)


def results(p: Project, pilot: Pilot) -> Iterator[str]:
    """A pilot's results in words: a line for each metric, or one for its failure."""
    if job := first_fault(p, pilot):
        yield f"{job.spec.label}: {job.problem.message if job.problem else 'it was cancelled.'}"
        return
    for design in pilot.plan.experiments:
        jobs = [job for job in jobs_of(p, pilot) if job.spec.experiment == design.name]
        for metric in design.metrics:
            by_arm = defaultdict(list)
            for job in (job for job in jobs if job.values):
                by_arm[job.spec.arm].append(job.values[metric.name])
            if by_arm:
                texts = format_together(map(mean, by_arm.values()), 4)
                means = ", ".join(f"{a} {text}" for a, text in zip(by_arm, texts, strict=True))
                yield f"mean {metric.name}: {means}"


def baseline_drift(p: Project, pilot: Pilot, control: Pilot) -> str:
    """A sentence on whether the agents' changes moved the baseline from the PI's own result."""
    if pilot_status(p, control) != "succeeded":
        return "The baseline arm does not run on the PI's own code, so the two cannot be compared."
    metric = pilot.plan.experiments[0].tested_metrics[0].name
    now, before = (mean_of(p, one, BASELINE, metric) for one in (pilot, control))
    if now == before:
        return f"The baseline arm gives the same {metric} as on the PI's own code."
    ours, theirs = format_together([now, before])
    return f"The baseline arm's mean {metric} is {ours}, and {theirs} on the PI's own code."


def pooled_sd(jobs: Iterable[Job], design: Design, metric: str) -> float | None:
    """The pooled standard deviation of paired differences, if any pilot has two pairs."""
    runs = {(j.spec.pilot, j.spec.condition, j.spec.arm, j.spec.seed): j.values for j in jobs}
    differences = defaultdict(list)
    for (pilot, condition, arm, seed), values in runs.items():
        for against in (against for one, against in design.compare if one == arm):
            other = runs.get((pilot, condition, against, seed), {})
            if metric in values and metric in other:
                differences[pilot, condition, arm, against].append(values[metric] - other[metric])
    variances = [stdev(pairs) ** 2 for pairs in differences.values() if len(pairs) > 1]
    return float(mean(variances) ** 0.5) if variances else None


def agents_open_jobs(p: Project) -> Iterator[tuple[str, Job]]:
    """The unfinished jobs of agents' pilots, each with the assignment that waits for it."""
    for job in (p.jobs[id] for id in (*p.pilot_queue, *p.running)):
        if job.spec.pilot and (assignment := p.pilots[job.spec.pilot - 1].assignment):
            yield assignment, job


def is_waiting_for_pilot(p: Project) -> bool:
    """Whether an assignment is waiting for a pilot's jobs. It has no workflow until they end."""
    return any(not job.withdrawn for _, job in agents_open_jobs(p))
