"""Which queued jobs may start."""

from collections.abc import Sequence
from itertools import chain

from domain.process.failures import baselines_are_busy, runnable
from domain.process.phases import JOB_PHASES, fits_budget
from domain.process.project import Project
from domain.study.states import State

NEXT_IN_LINE = 32
"""The most queued jobs that have a workflow. More get one as these start."""


def may_start(p: Project, id: str) -> bool:
    """Whether a job may start now: in its queue's order, as `parallel` and the budget allow."""
    spec = p.jobs[id].spec
    queue = _open_queue(p, pilots=bool(spec.pilot))
    running = [other for other in p.running if bool(p.jobs[other].spec.pilot) == bool(spec.pilot)]
    room = min(_parallel(p, other) for other in (id, *running)) - len(running)
    if id not in queue[: max(room, 0)]:
        return False
    if spec.pilot:
        return True
    comes_second = p.state is State.BASELINE_REPRO and not p.is_control(spec)
    if comes_second and spec.purpose == "formal" and baselines_are_busy(p):
        return False
    return fits_budget(p, len(running) + 1)


def active_jobs(p: Project) -> tuple[str, ...]:
    """The jobs that should have a workflow: those running, and those next in line.

    A job that is next waits in its activity, so it starts without a round trip through Temporal.
    """
    queues = (_open_queue(p, pilots=True), _open_queue(p, pilots=False))
    waiting = (q[: min(2 * _parallel(p, q[0]), NEXT_IN_LINE)] for q in queues if q)
    return (*p.running, *chain(*waiting))


def _open_queue(p: Project, *, pilots: bool) -> Sequence[str]:
    if p.ending or p.archived:
        return ()
    if pilots:
        return p.pilot_queue
    return runnable(p) if p.state in JOB_PHASES and not p.parked else ()


def _parallel(p: Project, id: str) -> int:
    return p.design_of(p.jobs[id].spec).parallel
