"""`decide`: a command's own events, then all that follows from them, in one commit."""

from collections.abc import Iterator
from datetime import datetime
from typing import assert_never

from domain.core.errors import Code, ScholarError
from domain.core.log import Aggregate, Context
from domain.core.people import Permission
from domain.process import commands as c
from domain.process import events as e
from domain.process import phases as progress
from domain.process.assignments import needs_critique
from domain.process.baselines import baseline_misses
from domain.process.evolve import evolve
from domain.process.keeping import checks_pass
from domain.process.project import Project
from domain.process.rules import (
    assignments,
    engineering,
    gates,
    intake,
    jobs,
    lifecycle,
    pilots,
    steps,
    studies,
)
from domain.process.rules.guards import authorise, refuse_if_over
from domain.study.states import PHASES, State


def decide(p: Project, command: c.Command, context: Context) -> list[e.ProjectEvent]:
    """The events that a command leads to. A refusal is a `ScholarError`."""
    _check_allowed(p, command, context)
    decided: list[e.ProjectEvent] = []
    batch = list(_handle(p, command, context))
    while batch:
        decided += batch
        for event in batch:
            p = evolve(p, event)
        batch = list(_next_consequence(p, context.now))
    return decided


def _check_allowed(p: Project, command: c.Command, context: Context) -> None:
    if isinstance(command, c.Report):
        if context.actor.kind != "system":
            raise ScholarError(Code.FORBIDDEN, "only a worker reports on work.")
        if not p.exists:
            raise ScholarError(Code.NOT_FOUND, f"there is no project {p.id}.")
        return
    if not p.exists and isinstance(command, c.SubmitStudy | c.RequestPilot | c.OpenProject):
        # Whoever creates a project is its PI.
        p = evolve(p, e.ProjectCreated(name="", pi=context.actor.name, at=context.now))
    authorise(p, context.actor, _permission(command))
    if isinstance(command, c.DecideGate | c.ArchiveProject | c.RestoreProject | c.CancelJob):
        return
    if isinstance(command, c.VoidContract) and not p.archived:
        return  # An ended project's results still count in later ones, until they are voided.
    if not isinstance(command, c.AssignMember | c.RemoveMember):
        refuse_if_over(p)


def _permission(command: c.Instruction) -> Permission:
    match command:
        case (
            c.SubmitStudy(approve=False, panels=None | False)
            | c.RequestPilot()
            | c.ProposeExperiment()
        ):
            return "draft"
        case c.OpenProject() | c.AnswerQuestion() | c.ImportMaterial() | c.KeepNote():
            return "draft"
        case c.Retry() | c.CancelJob():
            return "run"
    return "decide"


def _handle(p: Project, command: c.Command, context: Context) -> Iterator[e.ProjectEvent]:
    match command:
        case c.OpenProject():
            return intake.open_project(p, command, context)
        case c.AnswerQuestion():
            return intake.answer(p, command)
        case c.ConfirmBrief():
            return intake.confirm(p, context)
        case c.ImportMaterial():
            return intake.import_material(p, command)
        case c.AdoptMaterial():
            return intake.adopt(p, command, context)
        case c.KeepNote():
            return intake.keep_note(p, command)
        case c.AllowPanels():
            return assignments.allow_panels(p, command, context)
        case c.FinishAssignment():
            return assignments.finish(p, command)
        case c.FailAssignment():
            return assignments.fail(p, command)
        case c.ReportShortfall():
            return assignments.report_shortfall(p, command)
        case c.SubmitStudy():
            return studies.submit(p, command, context)
        case c.RequestPilot():
            return pilots.request(p, command, context)
        case c.TryPlan():
            return pilots.try_plan(p, command)
        case c.EndRound():
            return assignments.end_round(p, command)
        case c.ProposeExperiment():
            return engineering.propose(p, command.proposal)
        case c.VoidContract():
            return studies.void(p, command, context)
        case c.DecideGate():
            return gates.decide_gate(p, command, context)
        case c.Retry():
            return lifecycle.retry(p, context)
        case c.StopProject():
            return lifecycle.stop(p, command, context)
        case c.ArchiveProject():
            return lifecycle.archive(p)
        case c.RestoreProject():
            return lifecycle.restore(p)
        case c.AssignMember() | c.RemoveMember():
            return lifecycle.change_member(p, command)
        case c.CancelJob():
            return jobs.cancel(p, command)
        case c.DropJob():
            return jobs.drop(p, command, context)
        case c.AcceptBaseline():
            return jobs.accept_baseline(p, command, context)
        case c.StartAttempt():
            return jobs.start(p, command, context)
        case c.LoseAttempt():
            return jobs.lose(p, command)
        case c.EndJob():
            return jobs.finish(p, command)
        case c.FinishStep():
            return steps.finish(p, command)
        case c.FailStep():
            return steps.fail(p, command)
        case c.WithdrawBundle():
            return steps.withdraw_bundle(p, command)
        case c.ReportFault():
            return steps.report_fault(p, command)
        case _:
            assert_never(command)


def _next_consequence(p: Project, now: datetime) -> Iterator[e.ProjectEvent]:
    """The next events that bring the project in line with what is due. None once it is."""
    state, gate, problem = _next_state(p), progress.due_gate(p), progress.due_problem(p)
    if p.pending and (state is not p.state or gate != (p.pending.kind, p.pending.target)):
        yield e.GateWithdrawn(gate=p.pending.id)
    elif state is not p.state:
        yield e.StateChanged(previous=p.state, state=state)
    elif p.contract and p.contract.awaits_checks and checks_pass(p, p.contract) is not None:
        yield from jobs.settle_kept_runs(p, p.contract)
    elif problem != p.parked:
        yield e.ProjectParked(problem=problem) if problem else e.ProjectResumed()
    elif orphans := pilots.obsolete_jobs(p):
        yield e.JobsWithdrawn(jobs=orphans)
    elif gate and not p.pending:
        yield gates.open_gate(p, *gate, now)
    elif p.pending:
        yield from gates.approve_ahead(p, now)
    elif p.contract and not p.parked:
        if p.state is State.BASELINE_REPRO and progress.baselines_are_done(p):
            yield e.BaselineChecked(misses=baseline_misses(p, p.contract))
        elif p.state is State.REVIEWING and p.review and p.reruns is None and not needs_critique(p):
            yield from jobs.choose_reruns(p, p.contract)
        elif progress.due_step(p) == "bundle":
            yield from jobs.check_reruns(p)


def _next_state(p: Project) -> State:
    """The state to move to: forward one phase at a time, so the log shows each; back at once."""
    interruption = progress.due_interruption(p)
    if interruption in (State.ARCHIVED, State.STOPPED, State.FAILED):
        return interruption
    due = progress.due_phase(p)
    if p.phase is due:
        return interruption or due
    if p.state is not p.phase:
        return p.phase
    return PHASES[min(PHASES.index(due), PHASES.index(p.phase) + 1)]


PROJECTS: Aggregate[Project, c.Command] = Aggregate(
    prefix="project", events=e.ProjectEvent, initial=Project, decide=decide, evolve=evolve
)
