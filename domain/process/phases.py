"""Reads off a project's facts what is due: its state, gate, step and problem.

Nothing here remembers how the project got where it is. So an amendment, a voided contract or
edited prose needs no transition of its own: the facts change, and what is due follows.
"""

from domain.core.errors import Code
from domain.core.spending import Shortfall
from domain.core.values import Problem, digest
from domain.process.assignments import (
    Assignment,
    assignment_in,
    has_proposal,
    is_surveyed,
    needs_draft,
)
from domain.process.baselines import misses_in_words
from domain.process.failures import failure_problem, runnable
from domain.process.pilots import is_waiting_for_pilot
from domain.process.project import Project
from domain.process.reuse import waits_for_runs
from domain.scores.readings import mixed_units
from domain.study.gates import GateKind, GateRefusal
from domain.study.states import State, Step

JOB_PHASES = (State.BASELINE_REPRO, State.EXPERIMENTING, State.REVIEWING)
"""The phases in which a contract's jobs run."""


def due_phase(p: Project) -> State:
    """The first phase whose work is not done."""
    if p.draft is None or p.approved.get("scope") != p.draft.targets.scope:
        return State.DRAFT
    targets = p.draft.targets
    if targets.idea is None or p.approved.get("idea") != targets.idea:
        surveyed = is_surveyed(p) and not _was_rejected(p, "idea")
        return State.IDEATING if surveyed else State.SURVEYING
    if not p.is_agreed:
        proposed = targets.contract and p.preflight is not None
        back = not proposed or _was_rejected(p, "contract")
        return State.IDEA_APPROVED if back else State.CONTRACT_PENDING
    if p.baseline is None or (p.baseline.misses and not p.baseline.accepted):
        return State.BASELINE_REPRO
    if p.analysis is None:
        return State.EXPERIMENTING
    if not p.is_written or needs_draft(p):
        return State.WRITING
    if p.bundle is None:
        return State.REVIEWING
    released = p.approved.get("release") == p.bundle.file.sha256
    return State.RELEASED if released else State.RELEASE_READY


def due_interruption(p: Project) -> State | None:
    if p.archived:
        return State.ARCHIVED
    return p.ending or (State.BLOCKED_GATE if is_over_budget(p) or shortfall(p) else None)


def due_gate(p: Project) -> tuple[GateKind, str] | None:
    """The kind and target of the question that the project's state puts to the PI."""
    if p.draft is None:
        return None
    targets = p.draft.targets
    question: tuple[GateKind, str | None]
    match p.state:
        case State.DRAFT:
            question = "scope", targets.scope
        case State.IDEATING:
            question = "idea", targets.idea or (digest(p.proposal) if has_proposal(p) else None)
        case State.CONTRACT_PENDING:
            question = "contract", targets.contract
        case State.BLOCKED_GATE:
            short = shortfall(p)
            question = "budget", digest(short.limits if short else {"job_hours": p.job_hours})
        case State.RELEASE_READY:
            question = "release", p.bundle.file.sha256 if p.bundle else None
        case _:
            return None
    kind, target = question
    setback = p.setbacks.get(kind)
    return None if target is None or (setback and setback.target == target) else (kind, target)


def standing_setback(p: Project) -> tuple[GateKind, GateRefusal] | None:
    """The decision that holds the project where it is, if one does."""
    kinds: dict[State, GateKind] = {
        State.DRAFT: "scope",
        State.SURVEYING: "idea",
        State.IDEATING: "idea",
        State.IDEA_APPROVED: "contract",
        State.CONTRACT_PENDING: "contract",
        State.BLOCKED_GATE: "budget",
        State.RELEASE_READY: "release",
    }
    kind = kinds.get(p.state)
    if kind and kind in p.setbacks and not (p.pending or due_step(p) or due_assignment(p)):
        return kind, p.setbacks[kind]
    return None


def open_assignment(p: Project) -> Assignment | None:
    """The assignment whose results still count, even while parked or at a budget gate."""
    return None if p.ending or p.archived else assignment_in(p, due_phase(p))


def due_assignment(p: Project) -> Assignment | None:
    return None if p.failure or p.parked or is_waiting_for_pilot(p) else assignment_in(p, p.state)


def due_step(p: Project) -> Step | None:
    if p.failure or p.parked or assignment_in(p, p.state):
        return None
    match p.state:
        case State.SURVEYING if not is_surveyed(p):
            return "survey"
        case State.IDEA_APPROVED if p.study.plan and p.preflight is None:
            return None if waits_for_runs(p) else "preflight"
        case State.EXPERIMENTING if jobs_are_done(p):
            return "analyse"
        case State.WRITING:
            return "write" if is_surveyed(p) else "survey"
        case State.REVIEWING if p.review is None:
            return "review"
        case State.REVIEWING if p.reruns is not None and jobs_are_done(p):
            return "bundle"
    return None


def due_problem(p: Project) -> Problem | None:
    """Why the project cannot go on by itself."""
    if p.ending or p.archived:
        return None
    if p.failure:
        return p.failure
    if p.state not in JOB_PHASES:
        return None
    if failed := failure_problem(p):
        return failed
    if mixed := unit_problem(p):
        return mixed
    if p.state is State.BASELINE_REPRO and p.baseline:
        return Problem(code=Code.BASELINE_MISMATCH, message=misses_in_words(p.baseline.misses))
    if p.state is State.REVIEWING and p.review and p.review.failures:
        findings = " ".join(f"{check.name}: {check.detail}" for check in p.review.failures)
        return Problem(code=Code.REVIEW_FAILED, message=findings)
    return None


def unit_problem(p: Project) -> Problem | None:
    """Why the finished runs cannot be compared, if they printed a metric in different units."""
    is_due = jobs_are_done(p) or (p.state is State.BASELINE_REPRO and p.baseline)
    if not (p.contract and is_due):
        return None
    cells = p.contract.cells
    mixed = mixed_units((c.experiment, id, p.jobs[id].readings) for c in cells for id in c.jobs)
    message = f"{' '.join(mixed)} Print it in one unit in every run."
    return Problem(code=Code.METRIC_INVALID, message=message) if mixed else None


def jobs_are_done(p: Project) -> bool:
    return not p.queue and not p.troubled and all(p.jobs[id].spec.pilot for id in p.running)


def baselines_are_done(p: Project) -> bool:
    # Baseline jobs are at the head of the queue.
    unfinished = (p.jobs[id].spec for id in (*p.queue[:1], *p.running, *p.troubled))
    return not any(p.is_control(spec) for spec in unfinished)


def fits_budget(p: Project, jobs: int) -> bool:
    """Whether `jobs` more jobs, at the mean length so far, stay within the job-hours limit."""
    if p.job_hours is None:
        return True
    left = p.job_hours * 3600 - p.spent_seconds
    return left > 0 and jobs * (p.mean_job_seconds or 0) <= left


def is_over_budget(p: Project) -> bool:
    return not fits_budget(p, 1) and bool(runnable(p)) and due_phase(p) in JOB_PHASES


def shortfall(p: Project) -> Shortfall | None:
    """Why the agents' present assignment cannot go on within its limits."""
    if p.shortfall is None or (assignment := open_assignment(p)) is None:
        return None
    return p.shortfall[1] if p.shortfall[0] == assignment.id else None


def _was_rejected(p: Project, kind: GateKind) -> bool:
    return kind in p.setbacks and p.setbacks[kind].how != "revised"
