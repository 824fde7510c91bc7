"""`--keep-runs`: the reruns that check whether an edit left earlier runs' values as they were."""

from collections.abc import Iterator, Sequence

from domain.process.project import Project
from domain.study.contracts import Cell, Contract
from domain.study.jobs import Job, JobSpec
from domain.study.papers import Replication
from domain.study.plans import Plan


def checks_of(
    p: Project, plan: Plan, cells: Sequence[Cell], kept: Sequence[str]
) -> tuple[JobSpec, ...]:
    """A rerun of each arm's first kept seed, for each contract that its kept runs come from."""
    version, checks = len(p.contracts) + 1, {}
    for cell in cells:
        for spec in (p.jobs[id].spec for id in cell.jobs if id in kept):
            where = cell.experiment, cell.condition, cell.arm
            if (*where, spec.contract) not in checks:
                checks[*where, spec.contract] = spec.but(
                    id=f"{spec.id}-check-{version}",
                    purpose="rerun",
                    contract=version,
                    original=spec.id,
                    experiment=cell.experiment,
                    condition=cell.condition,
                    inputs=plan.inputs(*where, spec.seed),
                )
    return tuple({check.id: check for check in checks.values()}.values())


def tolerance_for(p: Project, job: str, version: int) -> float:
    """The `rerun_tolerance` of the last contract before that version to cite the run, or 0."""
    citing = (c for c in reversed(p.contracts[: version - 1]) if job in c.jobs)
    return next((c.plan.rerun_tolerance or 0 for c in citing), 0)


def checked_values(p: Project, contract: Contract) -> Iterator[Replication]:
    """Each value that a finished check gave, beside the kept run's."""
    for check in (check for check in _checks(p, contract) if check.values):
        original = p.jobs[check.spec.original or ""].but(rereadings=None)
        tolerance = tolerance_for(p, original.spec.id, contract.version)
        for metric in contract.plan.design(check.spec.experiment).metrics:
            then, now = original.values[metric.name], check.values.get(metric.name)
            yield Replication(
                job=original.spec.id,
                metric=metric.name,
                original=then,
                rerun=now,
                tolerance=tolerance,
                matches=now is not None and abs(now - then) <= tolerance * (1 + 1e-9),
            )


def checks_pass(p: Project, contract: Contract) -> bool | None:
    """Whether the contract may keep its runs. None while that is open."""
    checks = _checks(p, contract)
    if any(c.dropped for c in checks) or not all(r.matches for r in checked_values(p, contract)):
        return False
    return all(check.values for check in checks) or None


def _checks(p: Project, contract: Contract) -> list[Job]:
    return [p.jobs[id] for id in contract.keeping.checks] if contract.keeping else []
