"""A project's progress as people are shown it."""

from collections import Counter
from datetime import datetime
from typing import Literal

from domain.core.values import Value
from domain.process.failures import runnable
from domain.process.freezing import rerun_originals
from domain.process.next_action import next_action
from domain.process.phases import JOB_PHASES
from domain.process.project import Project
from domain.study.states import STAGE_OF, STAGES, State


class Stage(Value):
    id: str
    state: Literal["done", "current", "blocked", "upcoming"]


class JobCounts(Value):
    queued: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0


def stages(p: Project) -> tuple[Stage, ...]:
    # The analysis is the evidence stage's work, though the state changes only once it is done.
    analysing = p.phase is State.EXPERIMENTING and not (p.queue or p.running or p.troubled)
    reached = STAGES.index("evidence" if analysing and not p.ending else STAGE_OF[p.phase])
    if p.phase is State.RELEASED:
        reached = len(STAGES)
    held = next_action(p).state == "blocked" or p.ending or p.state is State.BLOCKED_GATE
    return tuple(
        Stage(id=stage, state="done")
        if index < reached
        else Stage(
            id=stage, state="upcoming" if index > reached else "blocked" if held else "current"
        )
        for index, stage in enumerate(STAGES)
    )


def current_jobs(p: Project) -> tuple[str, ...]:
    """The ids of the latest contract's jobs and reruns."""
    return (*p.contracts[-1].jobs, *(p.reruns or ())) if p.contracts else ()


def count(p: Project, jobs: tuple[str, ...]) -> JobCounts:
    return JobCounts.model_validate(Counter(p.jobs[id].status for id in jobs))


def seconds_left(p: Project, now: datetime, machine_slots: int) -> float | None:
    """Estimates the seconds until all jobs are done, by their mean length. None if unknown."""
    each, contract = p.mean_job_seconds, p.contract
    if each is None or contract is None or p.state not in JOB_PHASES or p.parked:
        return None
    waiting = len(runnable(p))
    if p.reruns is None:
        reruns = rerun_originals(contract.plan, contract.cells)
        waiting += sum(f"{id}-rerun" not in p.jobs for id in reruns)
    begun = (p.jobs[id].started_at or now for id in p.running if not p.jobs[id].spec.pilot)
    rests = [max(0, each - (now - start).total_seconds()) for start in begun]
    if not waiting and not rests:
        return None
    lanes = max(
        d.parallel if d.within else min(d.parallel, machine_slots)
        for d in contract.plan.experiments
    )
    return round(max((sum(rests) + waiting * each) / lanes, each * bool(waiting), *rests), 1)
