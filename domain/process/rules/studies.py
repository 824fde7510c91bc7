"""Versions of a study: submitting, amending and voiding."""

from collections.abc import Iterator

from domain.core.errors import Code, ScholarError
from domain.core.log import Context
from domain.process import commands as c
from domain.process import events as e
from domain.process.assignments import engineering_inputs
from domain.process.earlier_projects import refuse_piloted_seeds
from domain.process.project import Project
from domain.process.rules.assignments import allow_panels
from domain.process.rules.engineering import with_plan
from domain.process.rules.guards import require_reason
from domain.process.rules.jobs import withdraw
from domain.study.states import State
from domain.study.study_file import Idea
from domain.study.submissions import Submission, draft_of, fixture_hash


def submit(p: Project, command: c.SubmitStudy, context: Context) -> Iterator[e.ProjectEvent]:
    study = command.study
    if not p.exists:
        yield e.ProjectCreated(name=study.name, pi=context.actor.name, at=context.now)
    if p.opening:
        yield e.InterviewClosed()
    if command.panels:
        yield from allow_panels(p, c.AllowPanels(), context)
    study = with_agents_work(p, study)
    following = p.is_agreed and not command.amend
    if following:
        if p.state is State.RELEASED:
            return
        study = p.study.with_prose_of(study)
    else:
        _check_submission(p, study, command.fixture)
        if p.draft and not command.amend and study.plan == p.study.plan:
            study = study.but(keep_runs=p.study.keep_runs)  # Following an amendment changes none.

    draft = draft_of(study)
    if draft != p.draft:
        automatic = study.mode == "full-auto" and not following
        yield e.StudySubmitted(draft=draft, fixture=command.fixture if automatic else None)
    if command.approve and not following and (draft != p.draft or not p.is_agreed):
        yield e.StudyEndorsed(by=context.actor.name, reason=command.reason or None)


def with_agents_work(p: Project, study: Submission) -> Submission:
    """The study with the idea and plan that agents supplied, as far as those still hold."""
    study = study.but(idea=study.idea or idea_still_chosen(p, study))
    if p.engineered and p.engineered.inputs == engineering_inputs(p, study):
        return with_plan(study, p.engineered)
    return study


def idea_still_chosen(p: Project, study: Submission) -> Idea | None:
    """The proposed idea that the PI chose, unless the scope has changed since."""
    return p.chosen if p.draft and p.draft.targets.scope == draft_of(study).targets.scope else None


def hypothesis_for(p: Project, study: Submission) -> Idea:
    """What the study's experiment tests: the idea in its file, else the one that the PI chose."""
    idea = study.idea or idea_still_chosen(p, study)
    if idea is None:
        message = "study.toml: an experiment tests a hypothesis. Add `[idea]` with `hypothesis`."
        if p.chosen:
            message += " The idea that the PI chose was for another brief or other sources."
        elif p.pending and p.pending.kind == "idea" and p.study.idea is None:
            message += f" Or first choose one of the agents': `scholar gate show {p.pending.id}`."
        raise ScholarError(Code.INVALID_STUDY, message)
    return idea


def _check_submission(p: Project, study: Submission, fixture: str | None) -> None:
    if study.mode == "full-auto" and not (fixture and fixture == fixture_hash(study)):
        raise ScholarError(
            Code.FIXTURE_REQUIRED,
            "`full-auto` needs this exact code, data, command and limits to be a registered "
            "fixture. A PI registers them with `scholar fixture register DIR`.",
        )
    if study.plan is None and study.repository is None and p.contract:
        raise ScholarError(
            Code.INVALID_STUDY,
            "study.toml: an amendment must keep an experiment. To end the study, `scholar stop`.",
        )
    if study.plan:
        refuse_piloted_seeds(study.plan, p)


def void(p: Project, command: c.VoidContract, context: Context) -> Iterator[e.ProjectEvent]:
    if not 1 <= command.version <= len(p.contracts):
        raise ScholarError(
            Code.NOT_FOUND,
            f"{p.id} has no contract {command.version}; it has {len(p.contracts)} approved.",
        )
    contract = p.contracts[command.version - 1]
    if contract.void:
        raise ScholarError(Code.WRONG_STATE, f"contract {contract.version} is already void.")
    reason = require_reason(command.reason, "void a contract")
    yield e.ContractVoided(version=contract.version, by=context.actor.name, reason=reason)
    if contract is p.contract:
        yield from withdraw(p, lambda job: not job.spec.pilot)
