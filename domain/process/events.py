"""The facts of a project's stream. A class's name is its stored type, so it never changes."""

from datetime import datetime

from domain.core.log import Event
from domain.core.people import Role
from domain.core.spending import Limits, Shortfall
from domain.core.values import Blob, Problem, Sha256
from domain.literature.ideas import IdeaProposal
from domain.literature.works import FrozenCorpus
from domain.study.claims import Analysis
from domain.study.contracts import BaselineMiss, Contract, UnreadEdits
from domain.study.engineering import ProposedExperiment, Round
from domain.study.gates import Basis, Gate
from domain.study.intake import Material, Topic
from domain.study.jobs import JobResult, JobSpec, Pilot
from domain.study.notes import Note
from domain.study.papers import AgentProse, Bundle, Critique, Manuscript, Review
from domain.study.runs import Outcome
from domain.study.states import AgentStep, State, Step
from domain.study.submissions import ProjectOpening, StudyDraft


class ProjectCreated(Event):
    name: str
    pi: str
    at: datetime


class MemberAssigned(Event):
    person: str
    role: Role


class MemberRemoved(Event):
    person: str


class StateChanged(Event):
    previous: State
    state: State


class ProjectParked(Event):
    problem: Problem


class ProjectResumed(Event):
    pass


class RetryRequested(Event):
    pass


class ProjectEnded(Event):
    state: State
    reason: str


class ProjectArchived(Event):
    pass


class ProjectRestored(Event):
    pass


class InterviewOpened(Event):
    opening: ProjectOpening


class QuestionAnswered(Event):
    topic: Topic
    answer: str | None = None
    """The answer, or None if the question was skipped."""


class BriefConfirmed(Event):
    by: str


class InterviewClosed(Event):
    """A folder's study.toml holds the brief from here on."""


class MaterialImported(Event):
    material: Material


class MaterialAdopted(Event):
    material: str
    by: str


class PanelsAllowed(Event):
    allowed: bool
    by: str


class NoteKept(Event):
    note: Note


class StudySubmitted(Event):
    draft: StudyDraft
    fixture: Sha256 | None = None
    """The registered fixture that allows `full-auto`."""


class StudyEndorsed(Event):
    """A PI approved the draft's scope, idea and contract ahead of their gates."""

    by: str
    reason: str | None = None


class AmendmentWithdrawn(Event):
    name: str
    """The title that the project goes back to."""


class GateOpened(Event):
    gate: Gate


class GateApproved(Event):
    gate: str
    by: str
    at: datetime
    basis: Basis
    reason: str | None = None


class GateRejected(Event):
    gate: str
    by: str
    at: datetime
    reason: str


class GateRevised(Event):
    gate: str
    by: str
    at: datetime
    reason: str


class GateWithdrawn(Event):
    gate: str


class CorpusFrozen(Event):
    corpus: FrozenCorpus


class IdeasProposed(Event):
    proposal: IdeaProposal


class IdeaChosen(Event):
    number: int


class RoundEnded(Event):
    round: Round


class ExperimentProposed(Event):
    proposal: ProposedExperiment
    draft: StudyDraft
    """The study, with the plan that follows from the proposal."""


class PreflightPassed(Event):
    checks: tuple[str, ...]
    unread: tuple[UnreadEdits, ...] | None = None
    """Replaces the submission's, since more runs may have ended."""


class ContractApproved(Event):
    contract: Contract


class KeptRunsChecked(Event):
    """The checks of `--keep-runs` have decided whether the contract in force cites the runs."""

    passed: bool


class ContractVoided(Event):
    version: int
    by: str
    reason: str


class BudgetSet(Event):
    job_hours: float | None = None


class ModelBudgetExhausted(Event):
    assignment: str
    shortfall: Shortfall


class ModelBudgetSet(Event):
    limits: Limits


class PilotRequested(Event):
    pilot: Pilot


class JobsQueued(Event):
    jobs: tuple[JobSpec, ...]


class JobsWithdrawn(Event):
    jobs: tuple[str, ...]


class AttemptStarted(Event):
    job: str
    attempt: int
    at: datetime
    host: str | None = None


class AttemptLost(Event):
    job: str
    attempt: int
    seconds: float
    preempted: bool | None = None
    """Whether a scheduler pre-empted the attempt, which then does not count as lost."""
    log: Blob | None = None
    """The attempt's output, if that could still be read."""
    shown: tuple[str, ...] | None = None
    """The metrics that it had printed."""


class JobCancelRequested(Event):
    job: str


class JobEnded(Event):
    job: str
    outcome: Outcome
    problem: Problem | None = None
    result: JobResult | None = None


class JobDropped(Event):
    job: str
    by: str
    reason: str


class BaselineChecked(Event):
    misses: tuple[BaselineMiss, ...]


class BaselineAccepted(Event):
    by: str
    reason: str


class EvidenceAnalysed(Event):
    analysis: Analysis


class ProseDrafted(Event):
    prose: AgentProse


class ManuscriptBuilt(Event):
    manuscript: Manuscript
    prose: Sha256


class ManuscriptReviewed(Event):
    review: Review


class ManuscriptCritiqued(Event):
    critique: Critique


class RerunsChosen(Event):
    jobs: tuple[str, ...]


class RerunsDeviated(Event):
    """Reruns missed or failed after the manuscript was built, so it is built again to say so."""

    deviations: int
    """How many missed or failed reruns the project has had in all."""


class BundleSealed(Event):
    bundle: Bundle


class BundleWithdrawn(Event):
    """An earlier release sealed credentials into the bundle, so it is made again without them."""


class WorkFailed(Event):
    problem: Problem
    step: Step | AgentStep | None = None


ProjectEvent = (
    ProjectCreated
    | MemberAssigned
    | MemberRemoved
    | StateChanged
    | ProjectParked
    | ProjectResumed
    | RetryRequested
    | ProjectEnded
    | ProjectArchived
    | ProjectRestored
    | StudySubmitted
    | StudyEndorsed
    | AmendmentWithdrawn
    | GateOpened
    | GateApproved
    | GateRejected
    | GateRevised
    | GateWithdrawn
    | CorpusFrozen
    | PreflightPassed
    | ContractApproved
    | KeptRunsChecked
    | ContractVoided
    | BudgetSet
    | PilotRequested
    | JobsQueued
    | JobsWithdrawn
    | AttemptStarted
    | AttemptLost
    | JobCancelRequested
    | JobEnded
    | JobDropped
    | BaselineChecked
    | BaselineAccepted
    | EvidenceAnalysed
    | ManuscriptBuilt
    | ManuscriptReviewed
    | RerunsChosen
    | RerunsDeviated
    | BundleSealed
    | BundleWithdrawn
    | WorkFailed
    | InterviewOpened
    | QuestionAnswered
    | BriefConfirmed
    | InterviewClosed
    | MaterialImported
    | MaterialAdopted
    | PanelsAllowed
    | NoteKept
    | IdeasProposed
    | IdeaChosen
    | RoundEnded
    | ExperimentProposed
    | ModelBudgetExhausted
    | ModelBudgetSet
    | ProseDrafted
    | ManuscriptCritiqued
)
