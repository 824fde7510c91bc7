"""An experiment that agents propose. It runs only once the contract gate has passed it."""

from collections.abc import Iterator

from domain.core.errors import Code, ScholarError
from domain.process import events as e
from domain.process.assignments import engineering_inputs
from domain.process.project import Project
from domain.study.engineering import ProposedExperiment
from domain.study.protocols import drawn_seeds, plan_for
from domain.study.repositories import Repository
from domain.study.states import State
from domain.study.submissions import Submission, draft_of


def open_repository(p: Project) -> Repository:
    """The code that agents may work on now. Raises WRONG_STATE if there is none."""
    if p.draft is None or p.study.repository is None:
        raise ScholarError(
            Code.WRONG_STATE,
            f"{p.id} has no code for agents to change. The PI gives it some by running a "
            "study.toml that has `[engineer]` and no `[experiment]`.",
        )
    if p.phase not in (State.IDEA_APPROVED, State.CONTRACT_PENDING):
        raise ScholarError(
            Code.WRONG_STATE,
            f"{p.id} is {p.state}. An experiment is built after its idea is approved, and before "
            "its contract is.",
        )
    return p.study.repository


def propose(p: Project, proposal: ProposedExperiment) -> Iterator[e.ProjectEvent]:
    open_repository(p)
    if proposal.inputs != engineering_inputs(p, p.study):
        raise ScholarError(Code.CONFLICT, "the study has changed since this experiment was built.")
    if proposal != p.engineered or p.study.plan is None:
        yield e.ExperimentProposed(proposal=proposal, draft=draft_of(with_plan(p.study, proposal)))


def with_plan(study: Submission, proposal: ProposedExperiment) -> Submission:
    own, version, sizing = study.repository, proposal.version, proposal.sizing
    assert own is not None and study.idea is not None
    seeds = drawn_seeds(version.code, version.protocol, min(sizing.seeds, own.max_seeds))
    plan = plan_for(
        own, study.idea.hypothesis, version.code, version.protocol, seeds, sizing.smallest_effect
    )
    return study.but(plan=plan, site=own.site)
