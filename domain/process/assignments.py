"""The work that a project gives to agents.

An assignment's id is a hash of what it reads. So it is the same after a crash or a retry, when all
that it has paid for is found again. It changes when the question does, which drops late results.
"""

from domain.core.values import Value, digest
from domain.process.project import Project
from domain.study.states import AgentStep, State
from domain.study.submissions import Submission


class Assignment(Value):
    id: str
    step: AgentStep


def assignment_in(p: Project, phase: State) -> Assignment | None:
    """The assignment that a phase calls for, whether or not the project is free to run it."""
    match phase:
        case State.SURVEYING | State.WRITING if needs_search(p) and not is_surveyed(p):
            return _assignment("search", search_inputs(p))
        case State.IDEATING if p.study.idea is None and not has_proposal(p):
            return _assignment("ideate", idea_inputs(p))
        case State.IDEA_APPROVED if p.study.plan is None and p.study.staff.engineer:
            inputs = engineering_inputs(p, p.study)
            return _assignment("engineer", inputs) if inputs else None
        case State.WRITING if is_surveyed(p) and needs_draft(p):
            sections = p.study.staff.sections
            contracts = [(contract.digest, contract.void) for contract in p.contracts]
            feedback = p.feedback or ""
            return _assignment("draft", digest([contracts, p.corpus, sections, p.drafts, feedback]))
        case State.REVIEWING if needs_critique(p) and p.manuscript:
            return _assignment("critique", digest([p.manuscript.pdf, p.study.staff.team, p.drafts]))
    return None


def needs_search(p: Project) -> bool:
    """Whether the corpus takes a search or adopted material, besides the bibliography."""
    return bool(p.study.sources or p.adopted)


def search_inputs(p: Project) -> str:
    assert p.draft is not None
    rejections = [remark for remark in p.remarks if remark.how == "rejected"]
    return digest([p.draft.targets.scope, p.study.corpus, p.adopted, rejections])


def is_surveyed(p: Project) -> bool:
    if p.corpus is None:
        return False
    if p.corpus.search is None:
        return not needs_search(p) and p.corpus.corpus == p.study.corpus
    return p.corpus.search.inputs == search_inputs(p)


def idea_inputs(p: Project) -> str:
    assert p.draft is not None
    return digest([p.draft.targets.scope, p.corpus, p.remarks])


def has_proposal(p: Project) -> bool:
    return p.proposal is not None and p.proposal.inputs == idea_inputs(p)


def engineering_inputs(p: Project, study: Submission) -> str | None:
    if study.repository is None or study.idea is None:
        return None
    return digest([study.idea, study.repository.substance, p.objections])


def needs_draft(p: Project) -> bool:
    wanted = set(p.study.staff.sections)
    return bool(wanted) and (
        not p.prose or bool(p.feedback) or not wanted <= p.prose.sections.keys()
    )


def needs_critique(p: Project) -> bool:
    """Whether the team's review is due. It is skipped for a manuscript that fails the checks."""
    passed = p.review is not None and not p.review.failures
    return passed and p.study.staff.team is not None and p.critique is None


def assignment_from_id(id: str) -> Assignment:
    """The assignment that has this id, which begins with its step."""
    return Assignment.model_validate({"id": id, "step": id.partition("-")[0]})


def _assignment(step: AgentStep, inputs: str) -> Assignment:
    return Assignment(id=f"{step}-{inputs[:8]}", step=step)
