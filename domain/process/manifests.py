"""Binds a run to the plan that it ran under."""

from domain.core.values import digest
from domain.process.project import Project
from domain.study.jobs import Job
from domain.study.runs import Manifest, Run


def manifest_of(p: Project, job: Job, run: Run) -> Manifest:
    spec = job.spec
    plan, _ = p.origin(spec)
    design = plan.design(spec.experiment)
    return Manifest(
        project=p.id,
        job=spec.id,
        attempt=job.attempt,
        purpose=spec.purpose,
        contract=spec.contract,
        plan=p.contracts[spec.contract - 1].digest if spec.contract else digest(plan),
        experiment=spec.experiment,
        condition=spec.condition,
        arm=spec.arm,
        seed=spec.seed,
        inputs=spec.inputs,
        code=plan.code.sha256,
        data={pin.path: pin.sha256 for pin in design.data},
        environment=design.environment.description.sha256,
        command=design.invocation(spec.condition, spec.arm, spec.seed).argv,
        runner=design.runner,
        run=run,
    )
