"""Versions of a study: submitting, amending, piloting and voiding."""

import itertools
from collections.abc import Iterator

from domain import commands as c
from domain import events as e
from domain.errors import Code, ScholarError
from domain.jobs import JobSpec, Pilot
from domain.log import Context
from domain.plans import Plan
from domain.project import Project
from domain.rules.assignments import allow_panels
from domain.rules.guards import needs_reason, refuse_unknown
from domain.rules.jobs import withdraw
from domain.states import State
from domain.study import Idea
from domain.submissions import Submission, draft_of, fixture_hash
from domain.values import slug

FIRST_PILOT_SEED = 1_000_001


def submit(p: Project, command: c.SubmitStudy, context: Context) -> Iterator[e.ProjectEvent]:
    study = command.study
    if not p.exists:
        yield e.ProjectCreated(name=study.name, pi=context.actor.name, at=context.now)
    if p.opening:
        yield e.InterviewClosed()
    if command.panels:
        yield from allow_panels(p, c.AllowPanels(), context)
    study = study.but(idea=study.idea or standing_idea(p, study))
    following = p.is_agreed and not command.amend
    if following:
        if p.state is State.RELEASED:
            return
        study = p.study.with_prose_of(study)
    else:
        _check_proposal(p, study, command.fixture)

    draft = draft_of(study)
    if draft != p.draft:
        automatic = study.mode == "full-auto" and not following
        yield e.StudySubmitted(draft=draft, fixture=command.fixture if automatic else None)
    if command.approve and not following and (draft != p.draft or not p.is_agreed):
        yield e.StudyEndorsed(by=context.actor.name, reason=command.reason or None)


def standing_idea(p: Project, study: Submission) -> Idea | None:
    """The idea that the PI chose from a proposal holds for as long as the scope does."""
    return p.chosen if p.draft and p.draft.targets.scope == draft_of(study).targets.scope else None


def hypothesis_for(p: Project, study: Submission) -> Idea:
    """What the study's experiment tests: the idea in its file, else the one that the PI chose."""
    idea = study.idea or standing_idea(p, study)
    if idea is None:
        message = "study.toml: an experiment tests a hypothesis. Add `[idea]` with `hypothesis`."
        if p.chosen:
            message += " The idea that the PI chose was for another brief or other sources."
        elif p.pending and p.pending.kind == "idea" and p.study.idea is None:
            message += f" Or first choose one of the agents': `scholar gate show {p.pending.id}`."
        raise ScholarError(Code.INVALID_STUDY, message)
    return idea


def _check_proposal(p: Project, study: Submission, fixture: str | None) -> None:
    if study.mode == "full-auto" and not (study.plan and fixture == fixture_hash(study.plan)):
        raise ScholarError(
            Code.FIXTURE_REQUIRED,
            "`full-auto` needs this exact code, data, command and limits to be a registered "
            "fixture. A PI registers them with `scholar fixture register DIR`.",
        )
    if study.plan is None and p.contract:
        raise ScholarError(
            Code.INVALID_STUDY,
            "study.toml: an amendment must keep an experiment. To end the study, `scholar stop`.",
        )
    piloted = {job.spec.seed for job in p.jobs.values() if job.spec.pilot}
    if study.plan and (used := piloted & _seeds(study.plan)):
        raise ScholarError(
            Code.INVALID_STUDY,
            f"study.toml: seed {min(used)} was used by a pilot, so its result is already known. "
            "Choose another.",
        )


def request_pilot(
    p: Project, command: c.RequestPilot, context: Context
) -> Iterator[e.ProjectEvent]:
    study, plan = command.study, command.study.plan
    if plan is None or study.site is None:
        raise ScholarError(Code.INVALID_STUDY, "study.toml has no `[experiment]` to pilot.")
    refuse_unknown("experiment", command.experiments, [d.name for d in plan.experiments])
    designs = [
        d for d in plan.experiments if d.name in command.experiments or not command.experiments
    ]
    refuse_unknown("arm", command.arms, [arm.name for d in designs for arm in d.arms])
    if not p.exists:
        yield e.ProjectCreated(name=study.name, pi=context.actor.name, at=context.now)

    # Every pilot starts from the same seeds, so that two versions of the code can be compared.
    plans = [plan, *(contract.plan for contract in p.contracts)]
    plans += [p.study.plan] if p.draft and p.study.plan else []
    taken = set().union(*map(_seeds, plans))
    free = (seed for seed in itertools.count(FIRST_PILOT_SEED) if seed not in taken)
    seeds = list(itertools.islice(free, command.seeds))
    number = len(p.pilots) + 1
    cells = [
        (design.name, condition.label, arm.name)
        for design in designs
        for condition in design.conditions
        for arm in design.arms
        if arm.name in command.arms or not command.arms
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
        for seed in seeds
        for index, (experiment, condition, arm) in enumerate(cells, start=1)
    )
    ids = tuple(job.id for job in jobs)
    yield e.PilotRequested(pilot=Pilot(number=number, plan=plan, site=study.site, jobs=ids))
    yield e.JobsQueued(jobs=jobs)


def void(p: Project, command: c.VoidContract, context: Context) -> Iterator[e.ProjectEvent]:
    if not 1 <= command.version <= len(p.contracts):
        raise ScholarError(
            Code.NOT_FOUND,
            f"{p.id} has no contract {command.version}; it has {len(p.contracts)} approved.",
        )
    contract = p.contracts[command.version - 1]
    if contract.void:
        raise ScholarError(Code.WRONG_STATE, f"contract {contract.version} is already void.")
    reason = needs_reason(command.reason, "void a contract")
    yield e.ContractVoided(version=contract.version, by=context.actor.name, reason=reason)
    if contract is p.contract:
        yield from withdraw(p, lambda job: not job.spec.pilot)


def _seeds(plan: Plan) -> set[int]:
    return {seed for design in plan.experiments for seed in design.seeds}
