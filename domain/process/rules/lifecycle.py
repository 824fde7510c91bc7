"""Retrying, stopping and archiving a project, and changing its members."""

from collections.abc import Iterator

from domain.core.errors import Code, ScholarError
from domain.core.log import Context
from domain.process import commands as c
from domain.process import events as e
from domain.process.phases import JOB_PHASES, standing_setback, unit_problem
from domain.process.project import Project
from domain.process.rules.guards import authorise
from domain.process.rules.jobs import withdraw
from domain.study.states import State


def retry(p: Project, context: Context) -> Iterator[e.ProjectEvent]:
    if standing_setback(p) and not p.parked:
        authorise(p, context.actor, "decide")
    elif p.parked is None:
        if not (p.troubled and p.state in JOB_PHASES):  # A failed job need not wait for the rest.
            raise ScholarError(Code.WRONG_STATE, f"{p.id} is not parked. See `scholar status`.")
    elif p.parked.code is Code.BASELINE_MISMATCH:
        raise ScholarError(
            Code.WRONG_STATE,
            "the baseline's runs are finished, so a retry would change nothing. Amend the study, "
            "or go on with `scholar retry --accept-baseline --reason ...`.",
        )
    elif p.parked == unit_problem(p):
        raise ScholarError(
            Code.WRONG_STATE,
            "the runs are finished, so a retry would change nothing. Print the metric in one "
            "unit, and use `scholar run --amend`.",
        )
    yield e.RetryRequested()
    if p.troubled:
        yield e.JobsQueued(jobs=tuple(p.jobs[id].spec for id in reversed(p.troubled)))


def stop(p: Project, command: c.StopProject, context: Context) -> Iterator[e.ProjectEvent]:
    if p.state is State.RELEASED:
        raise ScholarError(
            Code.WRONG_STATE, f"{p.id} is released. Shelve it with `scholar archive`."
        )
    reason = command.reason or f"{context.actor.name} stopped it and gave no reason."
    yield from end(p, State.FAILED if command.failed else State.STOPPED, reason)


def end(p: Project, state: State, reason: str) -> Iterator[e.ProjectEvent]:
    yield e.ProjectEnded(state=state, reason=reason)
    yield from withdraw(p, lambda job: True)


def archive(p: Project) -> Iterator[e.ProjectEvent]:
    if not p.archived:
        yield e.ProjectArchived()


def restore(p: Project) -> Iterator[e.ProjectEvent]:
    if not p.archived:
        raise ScholarError(Code.WRONG_STATE, f"{p.id} is not archived.")
    yield e.ProjectRestored()


def change_member(p: Project, command: c.AssignMember | c.RemoveMember) -> Iterator[e.ProjectEvent]:
    role = command.role if isinstance(command, c.AssignMember) else None
    pis = [name for name, held in p.members.items() if held == "pi"]
    if pis == [command.person] and role != "pi":
        raise ScholarError(
            Code.WRONG_STATE, f"{command.person} is the last PI of {p.id}. Add another first."
        )
    if role is None and command.person not in p.members:
        raise ScholarError(Code.NOT_FOUND, f"{command.person} is not a member of {p.id}.")
    if role is None:
        yield e.MemberRemoved(person=command.person)
    elif p.members.get(command.person) != role:
        yield e.MemberAssigned(person=command.person, role=role)
