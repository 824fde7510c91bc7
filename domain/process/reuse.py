"""Which finished runs still stand under a plan whose code, data or packages have changed.

A run stands if it read nothing that changed. With `--keep-runs` it also stands once one seed of
every kept arm has given the same values again.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from domain.core.values import Blob
from domain.process.project import Project
from domain.study.contracts import Contract, UnreadEdits
from domain.study.jobs import Job
from domain.study.plans import Environment, Plan

_BLANK = Blob(sha256="0" * 64, size=0)


class Footing(NamedTuple):
    """A contract under whose plan a run is known to hold: its own, or one that kept it."""

    job: Job
    contract: Contract
    place: tuple[str, str, str, int]
    """Its experiment, condition, arm and seed there."""
    witnesses: tuple[Job, ...]
    """The runs whose footprints say what it reads under that plan."""

    @property
    def footprints(self) -> list[Blob | None]:
        return [job.result.footprint if job.result else None for job in self.witnesses]

    def needs(self) -> set[UnreadEdits | None]:
        """What must have been found unread for it to hold under an edited plan."""
        where = {"contract": self.contract.version, "experiment": self.place[0]}
        return {UnreadEdits(**where, footprint=b.sha256) if b else None for b in self.footprints}

    def holds(self, plan: Plan, place: tuple[str, str, str, int], unread: set[UnreadEdits]) -> bool:
        """Whether the run stands for that job of the plan."""
        then = self.contract.plan
        if then.inputs(*self.place) == plan.inputs(*place):
            return True
        return self.needs() <= unread and setting(then, *self.place) == setting(plan, *place)


def footings(p: Project, before: int | None = None) -> Iterator[Footing]:
    """The footings of all formal runs that succeeded, under contracts before that version."""
    contracts = p.contracts[: None if before is None else before - 1]
    for job in p.jobs.values():
        spec = job.spec
        is_earlier = (spec.contract or 0) <= len(contracts)
        if spec.purpose == "formal" and job.status == "succeeded" and is_earlier:
            place = spec.experiment, spec.condition, spec.arm, spec.seed
            yield Footing(job, contracts[(spec.contract or 0) - 1], place, (job,))
    for contract in contracts:
        yield from kept_footings(p, contract)


def kept_footings(p: Project, contract: Contract) -> Iterator[Footing]:
    """The runs that a contract kept, each with the check that vouches for its arm."""
    if not (contract.keeping and contract.keeping.passed):
        return
    for check in (p.jobs[id] for id in contract.keeping.checks):
        where = check.spec.experiment, check.spec.condition, check.spec.arm
        for job in (p.jobs[id] for id in contract.cell(*where).jobs if id in contract.keeping.jobs):
            yield Footing(job, contract, (*where, job.spec.seed), (job, check))


class EarlierRuns:
    """Finds the finished runs that can stand for a job of a plan."""

    def __init__(
        self, p: Project, plan: Plan, unread: Sequence[UnreadEdits] | None, before: int
    ) -> None:
        self._plan, self._unread = plan, set(unread or ())
        self._by_setting: defaultdict[str, list[Footing]] = defaultdict(list)
        for footing in footings(p, before):
            key = setting(footing.contract.plan, *footing.place, any_packages=True)
            self._by_setting[key].append(footing)

    def standing(self, *place: *tuple[str, str, str, int]) -> list[Job]:
        """Those that need no check. A run with the very same inputs comes first."""
        found = [f.job for f in self._alike(place) if f.holds(self._plan, place, self._unread)]
        inputs = self._plan.inputs(*place) if len(found) > 1 else None
        return sorted(found, key=lambda job: job.spec.inputs != inputs)

    def keepable(self, *place: *tuple[str, str, str, int]) -> list[Job]:
        """Those that differ only in code, data and packages."""
        return [footing.job for footing in self._alike(place)]

    def _alike(self, place: tuple[str, str, str, int]) -> list[Footing]:
        if not self._by_setting:
            return []
        return self._by_setting.get(setting(self._plan, *place, any_packages=True), [])


def setting(
    plan: Plan, experiment: str, condition: str, arm: str, seed: int, *, any_packages: bool = False
) -> str:
    """The hash of a job's inputs without the content of its code and data."""
    design = plan.design(experiment)
    design = design.but(data=tuple(pin.but(sha256=_BLANK.sha256) for pin in design.data))
    if any_packages:
        design = design.but(environment=Environment(program="", summary="", description=_BLANK))
    return plan.but(code=_BLANK, experiments=(design,)).inputs(experiment, condition, arm, seed)


def unchanged_cells(
    p: Project, plan: Plan, unread: Sequence[UnreadEdits] | None, version: int
) -> dict[tuple[str, str, str], tuple[int, str, str]]:
    """`Cell.like` for each arm of a plan that an earlier contract ran, but for unread edits.

    Their seeds may differ. `version` is that of the plan's contract.
    """
    if not unread and not any(cell.like for then in p.contracts for cell in then.cells):
        return {}
    runs, found = EarlierRuns(p, plan, unread, version), {}
    for where in (
        (d.name, c.label, a.name) for d in plan.experiments for c in d.conditions for a in d.arms
    ):
        for then in p.contracts[: version - 1]:
            for cell in (cell for cell in then.cells if cell.arm == where[2]):
                jobs = (p.jobs[id] for id in cell.jobs if p.jobs[id].status == "succeeded")
                done = [job for job in jobs if (job.spec.contract or 0) <= then.version]
                if done and all(job in runs.standing(*where, job.spec.seed) for job in done):
                    found[where] = then.version, cell.experiment, cell.condition
    return found


def waits_for_runs(p: Project) -> bool:
    """Whether an amendment lets running jobs end first, since they may still count under it."""
    if p.contract is None or p.is_agreed or p.preflight is not None:
        return False
    may_count = p.study.keep_runs or any(
        found.contract == p.contract.version for found in p.study.unread or ()
    )
    return bool(may_count) and any(p.jobs[id].spec.purpose == "formal" for id in p.running)
