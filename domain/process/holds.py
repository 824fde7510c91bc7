"""Which failures keep other jobs from starting. Most keep none."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from domain.core.errors import Code
from domain.study.jobs import Job, JobSpec

FIRST_FEW = 3
"""How many failures, with no success, show that more jobs of their kind would fail too."""
FAULTS_OF_CODE = (
    Code.JOB_FAILED,
    Code.JOB_TIMEOUT,
    Code.METRIC_MISSING,
    Code.METRIC_INVALID,
    Code.INPUT_MISSING,
)

Place = tuple[str, str, str]
"""An experiment, a condition and an arm."""


def place_of(spec: JobSpec) -> Place:
    return spec.experiment, spec.condition, spec.arm


def stops_all(job: Job) -> bool:
    """Whether an unsuccessful job was cancelled, or failed for a cause that every job would meet,
    such as changed data or a full disk."""
    code = job.problem.code if job.problem else None
    return job.status == "cancelled" or code not in (*FAULTS_OF_CODE, Code.JOB_LOST)


def held_places(cells: Iterable[tuple[Place, Sequence[Job]]]) -> frozenset[Place]:
    """The cells whose other jobs are not worth starting. Each comes with its jobs, in seed order.

    An arm is held in a condition where its first few jobs failed and none succeeded. It is held in
    all of them if that is so in its first few conditions, and it succeeded in none.
    """
    held: set[Place] = set()
    arms: defaultdict[tuple[str, str], list[tuple[Place, bool, bool]]] = defaultdict(list)
    for place, jobs in cells:
        statuses = [job.status for job in jobs if not job.dropped]
        has_worked = "succeeded" in statuses
        is_broken = not has_worked and set(statuses[:FIRST_FEW]) == {"failed"}
        if is_broken:
            held.add(place)
        arms[place[0], place[2]].append((place, is_broken, has_worked))
    for conditions in arms.values():
        places, broken, worked = zip(*conditions, strict=True)
        if all(broken[:FIRST_FEW]) and not any(worked):
            held.update(places)
    return frozenset(held)
