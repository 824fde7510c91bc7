"""A project's state, as folded from its events."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from domain.core.ordered_map import OrderedMap
from domain.core.people import Role
from domain.core.spending import Limits, Shortfall
from domain.core.values import Blob, Problem
from domain.literature.ideas import IdeaProposal
from domain.literature.works import FrozenCorpus
from domain.process.holds import Place, held_places, place_of, stops_all
from domain.study.claims import Analysis
from domain.study.contracts import BaselineCheck, Contract
from domain.study.contributions import Contribution
from domain.study.engineering import ProposedExperiment, Round
from domain.study.gates import Gate, GateKind, GateRefusal, PiFeedback
from domain.study.intake import Answers, Material
from domain.study.jobs import FailedAttempt, Job, JobSpec, Pilot
from domain.study.labels import Labels, relabelled
from domain.study.notes import Note
from domain.study.papers import AgentProse, Bundle, Critique, Manuscript, Review
from domain.study.plans import Design, Plan
from domain.study.states import State
from domain.study.study_file import Idea
from domain.study.submissions import ProjectOpening, StudyDraft, Submission


@dataclass(frozen=True)
class Project:
    id: str
    name: str = ""
    created_at: datetime | None = None
    created_by: str = ""
    """The project's first PI. Its agents and searches run only while that person may spend."""
    members: Mapping[str, Role] = field(default_factory=dict)
    state: State = State.DRAFT
    phase: State = State.DRAFT
    """The last state on the way to release, to which an interruption returns."""
    ending: State | None = None
    end_reason: str = ""
    archived: bool = False
    parked: Problem | None = None
    failure: Problem | None = None
    """Why a step, or Durable Scholar itself, last failed. A retry clears it."""
    epoch: int = 0
    """Counts changes to what steps read, so that a result that comes too late is known."""

    opening: ProjectOpening | None = None
    """How the project was opened, while its brief comes from an interview and not a folder."""
    answers: Answers = field(default_factory=dict)
    materials: Mapping[str, Material] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    draft: StudyDraft | None = None
    """The latest version of the study."""
    agreed: StudyDraft | None = None
    """The latest version that passed the scope, idea and contract gates."""
    endorsed_by: str | None = None
    """The PI who approved the draft ahead of its gates."""
    endorsement: str | None = None
    gates: Mapping[str, Gate] = field(default_factory=dict)
    pending: Gate | None = None
    approved: Mapping[GateKind, str] = field(default_factory=dict)
    setbacks: Mapping[GateKind, GateRefusal] = field(default_factory=dict)
    corpus: FrozenCorpus | None = None
    proposal: IdeaProposal | None = None
    chosen: Idea | None = None
    """The proposed idea that the PI approved."""
    remarks: tuple[PiFeedback, ...] = ()
    """What the PI said of agents' ideas under the present scope, the oldest first."""
    rounds: tuple[Round, ...] = ()
    engineered: ProposedExperiment | None = None
    """The latest experiment that agents proposed."""
    objections: tuple[PiFeedback, ...] = ()
    """What the PI said of agents' experiments for the present idea, the oldest first."""
    preflight: tuple[str, ...] | None = None
    """The checks that the preflight passed for the draft's plan."""
    contracts: tuple[Contract, ...] = ()
    voided_after: Mapping[int, int] = field(default_factory=dict)
    """For each void contract's version, how many had been approved when it was voided."""
    pilots: tuple[Pilot, ...] = ()

    jobs: OrderedMap[Job] = field(default_factory=OrderedMap)
    # These four index `jobs`, so that a commit need not scan it.
    queue: tuple[str, ...] = ()
    pilot_queue: tuple[str, ...] = ()
    running: tuple[str, ...] = ()
    troubled: tuple[str, ...] = ()
    """The failed or cancelled jobs whose results are still needed."""
    job_hours: float | None = None
    spent_seconds: float = 0
    successes: int = 0
    success_seconds: float = 0

    contributions: tuple[Contribution, ...] = ()
    panels_allowed: bool = False
    limits: Limits = field(default_factory=Limits)
    shortfall: tuple[str, Shortfall] | None = None
    """The assignment that ran out of model budget, and by how much."""

    baseline: BaselineCheck | None = None
    accepted_baseline: BaselineCheck | None = None
    """The miss that the PI accepted, kept across amendments so that they are not asked again."""
    analysis: Analysis | None = None
    prose: AgentProse | None = None
    drafts: int = 0
    """How many drafts the writer has delivered, in all."""
    revisions: int = 0
    """How many drafts answered a critique of the present analysis."""
    feedback: Critique | str | None = None
    """What the writer has yet to answer: a critique, or the PI's reason."""
    manuscript: Manuscript | None = None
    manuscript_prose: str | None = None
    """The version of the prose that the manuscript was built from."""
    review: Review | None = None
    critique: Critique | None = None
    reruns: tuple[str, ...] | None = None
    rerun_deviations: int = 0
    """How many missed or failed reruns the manuscript has been told to report."""
    bundle: Bundle | None = None

    @property
    def exists(self) -> bool:
        return self.created_at is not None

    @property
    def study(self) -> Submission:
        assert self.draft is not None, "no study has been submitted"
        return self.draft.study

    @property
    def contract(self) -> Contract | None:
        """The contract in force: the latest, unless it is void."""
        return self.contracts[-1] if self.contracts and not self.contracts[-1].void else None

    @property
    def is_agreed(self) -> bool:
        """Whether the draft has passed all its gates, so that no amendment is open."""
        if self.draft is None or self.contract is None:
            return False
        targets = self.draft.targets
        return (
            self.approved.get("scope") == targets.scope
            and self.approved.get("idea") == targets.idea
            and self.contract.digest == targets.contract
        )

    @property
    def is_written(self) -> bool:
        """Whether the manuscript holds the current analysis and prose."""
        prose = self.draft and self.draft.targets.prose
        return self.manuscript is not None and self.manuscript_prose == prose

    @property
    def mean_job_seconds(self) -> float | None:
        return self.success_seconds / self.successes if self.successes else None

    # Every waiting job asks for these three after each commit, so a state works them out once.
    @cached_property
    def is_stopped_by_a_job(self) -> bool:
        """Whether a job was cancelled, or failed for a cause that every job would meet."""
        return any(stops_all(self.jobs[id]) for id in self.troubled)

    @cached_property
    def held(self) -> frozenset[Place]:
        """The cells whose queued jobs wait, since the first few of their arm all failed."""
        arms = {self.jobs[id].spec.arm for id in self.troubled}
        return held_places(
            ((cell.experiment, cell.condition, cell.arm), [self.jobs[id] for id in cell.jobs])
            for cell in (self.contract.cells if self.contract and arms else ())
            if cell.arm in arms
        )

    @cached_property
    def unheld_queue(self) -> tuple[str, ...]:
        if self.is_stopped_by_a_job:
            return ()
        if not self.held:
            return self.queue
        return tuple(id for id in self.queue if place_of(self.jobs[id].spec) not in self.held)

    def origin(self, spec: JobSpec) -> tuple[Plan, Blob]:
        """The plan that a job runs under, and its site."""
        source = (
            self.pilots[spec.pilot - 1] if spec.pilot else self.contracts[(spec.contract or 0) - 1]
        )
        return source.plan, source.site

    def design_of(self, spec: JobSpec) -> Design:
        """The experiment that a job runs under."""
        return self.origin(spec)[0].design(spec.experiment)

    def labels_in(self, version: int) -> Labels:
        """The study's labels for a contract's arms, conditions and metrics, as they were in it."""
        plan, labels = self.contracts[version - 1].plan, None
        for study in (draft.study for draft in (self.agreed, self.draft) if draft):
            if study.plan:
                labels = relabelled(plan, labels or (), study.plan, study.labels or ())
        return Labels(labels)

    def is_control(self, spec: JobSpec) -> bool:
        """Whether a job is a formal run of a control arm, by the latest contract that has it."""
        if spec.pilot:
            return False
        designs = (d for contract in reversed(self.contracts) for d in contract.plan.experiments)
        controls = (design.control_arm for design in designs if design.name == spec.experiment)
        return spec.arm == next(controls, None)

    @property
    def failed_attempts(self) -> list[FailedAttempt]:
        """The failed attempts of formal runs and reruns, under any contract."""
        jobs = (job for job in self.jobs.values() if not job.spec.pilot)
        return [attempt for job in jobs for attempt in job.failed_attempts]

    @property
    def adopted(self) -> tuple[Material, ...]:
        return tuple(material for material in self.materials.values() if material.adopted_by)
