"""The facts of a project's stream. A class's name is its stored type, so it never changes."""

from datetime import datetime

from domain.claims import Analysis
from domain.contracts import BaselineMiss, Contract
from domain.gates import Basis, Gate
from domain.jobs import JobSpec, Pilot, Result
from domain.literature import FrozenCorpus
from domain.log import Event
from domain.papers import Bundle, Manuscript, Review
from domain.people import Role
from domain.runs import Outcome
from domain.states import State, Step
from domain.submissions import Draft
from domain.values import Problem, Sha256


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


class StudySubmitted(Event):
    draft: Draft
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


class PreflightPassed(Event):
    checks: tuple[str, ...]


class ContractApproved(Event):
    contract: Contract


class ContractVoided(Event):
    version: int
    by: str
    reason: str


class BudgetSet(Event):
    job_hours: float | None = None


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


class AttemptLost(Event):
    job: str
    attempt: int
    seconds: float


class JobCancelRequested(Event):
    job: str


class JobEnded(Event):
    job: str
    outcome: Outcome
    problem: Problem | None = None
    result: Result | None = None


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


class ManuscriptBuilt(Event):
    manuscript: Manuscript
    prose: Sha256


class ManuscriptReviewed(Event):
    review: Review


class RerunsChosen(Event):
    jobs: tuple[str, ...]


class BundleSealed(Event):
    bundle: Bundle


class WorkFailed(Event):
    problem: Problem
    step: Step | None = None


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
    | BundleSealed
    | WorkFailed
)
