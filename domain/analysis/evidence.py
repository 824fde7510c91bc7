"""Accepts a run as evidence once its signed manifest agrees with the contract and the log."""

from collections.abc import Iterator, Mapping

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import ValidationError

from domain.core.errors import Code, ScholarError
from domain.core.signatures import Signed, is_authentic
from domain.core.values import digest
from domain.process.keeping import checks_pass
from domain.process.project import Project
from domain.process.reuse import EarlierRuns
from domain.study.claims import Evidence
from domain.study.contracts import Cell, Contract
from domain.study.jobs import Job
from domain.study.runs import Manifest


def cited_jobs(project: Project) -> tuple[str, ...]:
    """The jobs that claims rest on: those that succeeded, of every contract that is not void."""
    ids = (id for contract in project.contracts if not contract.void for id in contract.jobs)
    return tuple(id for id in dict.fromkeys(ids) if project.jobs[id].status == "succeeded")


def accept_evidence(
    project: Project, manifests: Mapping[str, Signed], key: Ed25519PublicKey
) -> tuple[Evidence, ...]:
    """Checks every cited job. `manifests` holds each one's, by job id."""
    accepted = {}
    for id in cited_jobs(project):
        if id not in manifests:
            raise _rejected(id, "it has no manifest")
        accepted[id] = check_manifest(project, project.jobs[id], manifests[id], key)
    # A later contract may cite a run only for the inputs that it had, or under a rule of reuse.
    for contract in (contract for contract in project.contracts if not contract.void):
        plan, runs = contract.plan, None
        for cell in contract.cells:
            for id, seed in zip(cell.jobs, plan.design(cell.experiment).seeds, strict=True):
                place = cell.experiment, cell.condition, cell.arm, seed
                if id not in accepted or accepted[id].inputs == plan.inputs(*place):
                    continue
                runs = runs or EarlierRuns(project, plan, contract.unread, contract.version)
                find = runs.keepable if _was_kept(project, contract, cell, id) else runs.standing
                if project.jobs[id] not in find(*place):
                    raise _rejected(
                        id, f"its `inputs` are not what contract {contract.version} asks"
                    )
    return tuple(Evidence(job=id, manifest=digest(manifests[id])) for id in accepted)


def _was_kept(project: Project, contract: Contract, cell: Cell, job: str) -> bool:
    """Whether the contract kept the run, and a run of its cell was checked and passed."""
    if contract.keeping is None or job not in contract.keeping.jobs:
        return False
    checked = (project.jobs[id].spec.original for id in contract.keeping.checks)
    return any(id in cell.jobs for id in checked) and checks_pass(project, contract) is True


def check_manifest(project: Project, job: Job, signed: Signed, key: Ed25519PublicKey) -> Manifest:
    """The manifest of a formal run or a rerun, however it ended, if all in it is as recorded.

    Its times decide nothing, since a clock can be set back. The log shows that approval came first.
    """
    id = job.spec.id
    if not is_authentic(signed, "manifest", key):
        raise _rejected(id, "its manifest's `signature` is not valid for the signing key")
    try:
        manifest = Manifest.model_validate(signed.body)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise _rejected(id, f"its manifest's `{field}` cannot be read") from None
    if job.result is None or job.spec.contract is None:
        raise _rejected(id, "the log holds no result of it under a contract")
    for field, found, expected in _fields(project, job, manifest):
        if found != expected:
            raise _rejected(
                id, f"its manifest's `{field}` is {found!r:.200}, not {expected!r:.200}"
            )
    if digest(signed) != job.result.manifest.sha256:
        raise _rejected(id, "its `manifest` is not the one that the log recorded")
    return manifest


def _fields(project: Project, job: Job, manifest: Manifest) -> Iterator[tuple[str, object, object]]:
    """Each field's name, what the manifest says, and what the contract or the log says."""
    assert job.result is not None
    spec, plan = job.spec, project.origin(job.spec)[0]
    design = plan.design(spec.experiment)
    expected = {
        "project": project.id,
        "job": spec.id,
        "attempt": job.attempt,
        "purpose": spec.purpose,
        "contract": spec.contract,
        "plan": project.contracts[(spec.contract or 0) - 1].digest,
        "experiment": spec.experiment,
        "condition": spec.condition,
        "arm": spec.arm,
        "seed": spec.seed,
        "code": plan.code.sha256,
        "data": {pin.path: pin.sha256 for pin in design.data},
        "environment": design.environment.description.sha256,
        "command": design.invocation(spec.condition, spec.arm, spec.seed).argv,
        "runner": design.runner,
        "inputs": plan.inputs(spec.experiment, spec.condition, spec.arm, spec.seed),
    }
    yield from ((field, getattr(manifest, field), value) for field, value in expected.items())
    run = manifest.run
    yield "outcome", run.outcome, job.status
    yield "footprint", run.footprint, job.result.footprint
    yield "log", run.log.sha256, job.result.log.sha256
    for name in sorted({*run.values, *job.result.values}):
        yield f"values.{name}", run.values.get(name), job.result.values.get(name)
    if run.outcome == "succeeded":
        yield "readings", run.readings, job.result.readings
        yield "exit_status", run.exit_status, 0
        declared = [metric.name for metric in design.metrics]
        yield "values", [name for name in declared if name in run.values], declared


def _rejected(job: str, why: str) -> ScholarError:
    return ScholarError(Code.EVIDENCE_REJECTED, f"job {job} is not evidence: {why}.")
