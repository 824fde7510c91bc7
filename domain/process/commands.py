"""What people and workers ask of a project."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from domain.core.fields import Prose
from domain.core.people import Person, Role
from domain.core.spending import Shortfall
from domain.core.values import Blob, Problem, Sha256, Value
from domain.literature.ideas import IdeaProposal
from domain.literature.works import FrozenCorpus
from domain.study.claims import Analysis
from domain.study.contracts import UnreadEdits
from domain.study.engineering import ProposedExperiment, Round
from domain.study.gates import Decision
from domain.study.intake import Material, Topic
from domain.study.jobs import JobResult
from domain.study.notes import Note
from domain.study.papers import AgentProse, Bundle, Critique, Manuscript, Review
from domain.study.plans import Plan
from domain.study.runs import Outcome
from domain.study.states import Step
from domain.study.submissions import ProjectOpening, Submission

Reason = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]


class SubmitStudy(Value):
    type: Literal["SubmitStudy"] = "SubmitStudy"
    study: Submission
    approve: bool = False
    amend: bool = False
    reason: Reason = ""
    fixture: Sha256 | None = None
    """The registered fixture that the study matches, if any."""
    panels: bool | None = None
    """The PI's consent to panels, in the commit that may set agents to work."""


class OpenProject(Value):
    type: Literal["OpenProject"] = "OpenProject"
    opening: ProjectOpening


class AnswerQuestion(Value):
    type: Literal["AnswerQuestion"] = "AnswerQuestion"
    topic: Topic
    answer: Annotated[Prose, Field(max_length=20_000)] = ""
    """The answer to the interview's question. An empty one skips it."""


class ConfirmBrief(Value):
    type: Literal["ConfirmBrief"] = "ConfirmBrief"


class ImportMaterial(Value):
    type: Literal["ImportMaterial"] = "ImportMaterial"
    material: Material


class AdoptMaterial(Value):
    type: Literal["AdoptMaterial"] = "AdoptMaterial"
    material: str


class AllowPanels(Value):
    type: Literal["AllowPanels"] = "AllowPanels"
    allowed: bool = True


class KeepNote(Value):
    type: Literal["KeepNote"] = "KeepNote"
    note: Note


class RequestPilot(Value):
    type: Literal["RequestPilot"] = "RequestPilot"
    study: Submission
    seeds: int = Field(default=2, ge=1, le=100)
    experiments: tuple[str, ...] = ()
    arms: tuple[str, ...] = ()


class ProposeExperiment(Value):
    """Proposes an agent's experiment. Only the tool that ran its checks sends it, and no route."""

    type: Literal["ProposeExperiment"] = "ProposeExperiment"
    proposal: ProposedExperiment


class DecideGate(Value):
    type: Literal["DecideGate"] = "DecideGate"
    gate: str
    target: Sha256
    decision: Decision
    reason: Reason = ""
    job_hours: float | None = Field(default=None, gt=0)
    tokens: int | None = Field(default=None, gt=0, lt=2**53)
    usd: float | None = Field(default=None, gt=0)
    idea: int | None = Field(default=None, ge=1)
    """Which of the proposed ideas is approved. Default: the first."""


class Retry(Value):
    type: Literal["Retry"] = "Retry"


class DropJob(Value):
    type: Literal["DropJob"] = "DropJob"
    job: str
    reason: Reason = ""


class AcceptBaseline(Value):
    type: Literal["AcceptBaseline"] = "AcceptBaseline"
    reason: Reason = ""


class CancelJob(Value):
    type: Literal["CancelJob"] = "CancelJob"
    job: str


class VoidContract(Value):
    type: Literal["VoidContract"] = "VoidContract"
    version: int
    reason: Reason = ""


class StopProject(Value):
    type: Literal["StopProject"] = "StopProject"
    reason: Reason = ""
    failed: bool = False


class ArchiveProject(Value):
    type: Literal["ArchiveProject"] = "ArchiveProject"


class RestoreProject(Value):
    type: Literal["RestoreProject"] = "RestoreProject"


class AssignMember(Value):
    type: Literal["AssignMember"] = "AssignMember"
    person: Person
    role: Role


class RemoveMember(Value):
    type: Literal["RemoveMember"] = "RemoveMember"
    person: Person


Instruction = (
    RequestPilot
    | DecideGate
    | Retry
    | DropJob
    | AcceptBaseline
    | CancelJob
    | VoidContract
    | StopProject
    | ArchiveProject
    | RestoreProject
    | AssignMember
    | RemoveMember
    | SubmitStudy
    | OpenProject
    | AnswerQuestion
    | ConfirmBrief
    | ImportMaterial
    | AdoptMaterial
    | AllowPanels
    | KeepNote
    | ProposeExperiment
)
"""The commands that people and agents give."""


class StartAttempt(Value):
    job: str
    attempt: int
    host: str | None = None


class LoseAttempt(Value):
    job: str
    attempt: int
    seconds: float
    most_attempts: int
    preempted: bool | None = None
    log: Blob | None = None
    shown: tuple[str, ...] | None = None


class EndJob(Value):
    job: str
    attempt: int
    outcome: Outcome
    problem: Problem | None = None
    result: JobResult | None = None


class Preflight(Value):
    checks: tuple[str, ...]
    unread: tuple[UnreadEdits, ...] | None = None


Product = FrozenCorpus | Preflight | Analysis | Manuscript | Review | Bundle


class FinishStep(Value):
    step: Step
    epoch: int
    product: Product


class FailStep(Value):
    step: Step
    epoch: int
    problem: Problem


Deliverable = FrozenCorpus | IdeaProposal | ProposedExperiment | AgentProse | Critique


class FinishAssignment(Value):
    assignment: str
    deliverable: Deliverable


class FailAssignment(Value):
    assignment: str
    problem: Problem


class TryPlan(Value):
    """Pilots a plan for an assignment, which waits until that has ended."""

    assignment: str
    plan: Plan


class EndRound(Value):
    round: Round


class ReportShortfall(Value):
    assignment: str
    shortfall: Shortfall


class WithdrawBundle(Value):
    """Withdraws a bundle into which an earlier release sealed credentials."""

    file: Blob


class ReportFault(Value):
    """Reports a failure of Durable Scholar itself, outside any step."""

    problem: Problem


Report = (
    StartAttempt
    | LoseAttempt
    | EndJob
    | FinishStep
    | FailStep
    | WithdrawBundle
    | ReportFault
    | FinishAssignment
    | FailAssignment
    | ReportShortfall
    | TryPlan
    | EndRound
)
"""The commands that only workers give."""

Command = Instruction | Report
