"""Pilots: exploratory runs, on seeds that no contract uses."""

import itertools
from collections.abc import Collection, Iterator

from domain.core.errors import Code, ScholarError
from domain.core.log import Context
from domain.core.values import Blob, slug
from domain.process import commands as c
from domain.process import events as e
from domain.process.assignments import assignment_in
from domain.process.phases import due_phase
from domain.process.pilots import agents_open_jobs
from domain.process.project import Project
from domain.process.rules.assignments import check_open
from domain.process.rules.guards import refuse_unknown
from domain.study.jobs import JobSpec, Pilot
from domain.study.plans import Plan
from domain.study.protocols import FIRST_PILOT_SEED


def request(p: Project, command: c.RequestPilot, context: Context) -> Iterator[e.ProjectEvent]:
    study, plan = command.study, command.study.plan
    if plan is None or study.site is None:
        raise ScholarError(Code.INVALID_STUDY, "study.toml has no `[experiment]` to pilot.")
    refuse_unknown("experiment", command.experiments, [d.name for d in plan.experiments])
    named = command.experiments or [design.name for design in plan.experiments]
    arms = [arm.name for name in named for arm in plan.design(name).arms]
    refuse_unknown("arm", command.arms, arms)
    if not p.exists:
        yield e.ProjectCreated(name=study.name, pi=context.actor.name, at=context.now)
    pilot, jobs = _lay_out(p, plan, study.site, command.seeds, named, command.arms)
    yield e.PilotRequested(pilot=pilot)
    yield e.JobsQueued(jobs=jobs)


def try_plan(p: Project, command: c.TryPlan) -> Iterator[e.ProjectEvent]:
    check_open(p, command.assignment)
    own = p.study.repository
    assert own is not None, "only the engineer pilots"
    pilot, jobs = _lay_out(p, command.plan, own.site, own.pilot_seeds, [own.frame.name], ())
    yield e.PilotRequested(pilot=pilot.but(assignment=command.assignment, epoch=p.epoch))
    yield e.JobsQueued(jobs=jobs)


def obsolete_jobs(p: Project) -> tuple[str, ...]:
    """The pilot jobs whose assignment a change to the study has made obsolete."""
    waited = [(asker, job) for asker, job in agents_open_jobs(p) if not job.withdrawn]
    wanted = assignment_in(p, due_phase(p)) if waited else None
    return tuple(job.spec.id for asker, job in waited if wanted is None or asker != wanted.id)


def _lay_out(
    p: Project, plan: Plan, site: Blob, count: int, named: Collection[str], arms: Collection[str]
) -> tuple[Pilot, tuple[JobSpec, ...]]:
    # Every pilot starts from the same seeds, so that two versions of the code can be compared.
    plans = [plan, *(contract.plan for contract in p.contracts)]
    plans += [p.study.plan] if p.draft and p.study.plan else []
    taken = set().union(*(each.seeds for each in plans))
    free = (seed for seed in itertools.count(FIRST_PILOT_SEED) if seed not in taken)
    number = len(p.pilots) + 1
    cells = [
        (design.name, condition.label, arm.name)
        for design in plan.experiments
        if design.name in named
        for condition in design.conditions
        for arm in design.arms
        if arm.name in arms or not arms
    ]
    jobs = tuple(
        JobSpec(
            id=f"{slug(arm, 'arm')}-{seed}-pilot{number}.{index}",
            purpose="pilot",
            pilot=number,
            experiment=experiment,
            condition=condition,
            arm=arm,
            seed=seed,
            inputs=plan.inputs(experiment, condition, arm, seed),
        )
        for seed in itertools.islice(free, count)
        for index, (experiment, condition, arm) in enumerate(cells, start=1)
    )
    return Pilot(number=number, plan=plan, site=site, jobs=tuple(job.id for job in jobs)), jobs
