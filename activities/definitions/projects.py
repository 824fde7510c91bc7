"""The activities through which a project's workflow reads and writes the record."""

import asyncio
from dataclasses import dataclass

import structlog
from temporalio import activity

from activities.core import messages as m
from activities.core.failures import heartbeating
from activities.files.credentials.events import refuse_credentials
from activities.installation.installation import Installation
from activities.installation.stored_messages import read_command, read_problem, store_problem
from domain.core.errors import Code, ScholarError
from domain.core.signatures import is_authentic
from domain.core.values import Problem
from domain.installation.hosts import job_queue_suffix
from domain.process.assignments import assignment_from_id
from domain.process.commands import DecideGate, FailStep, ReportFault
from domain.process.decide import PROJECTS
from domain.process.dispatch import active_jobs
from domain.process.phases import open_assignment
from domain.process.project import Project
from domain.process.signed_commands import CommandOrder
from domain.process.summaries import job_summary, public_action
from domain.sessions.agents import FOLLOW_UP
from domain.sessions.rules import is_open
from domain.study.states import STAGE_OF

log = structlog.get_logger()

_STARTS_AT_ONCE = 50
_HEARTBEATS_A_SECOND = 5

_SHOWN_IN_TEMPORAL = (
    Code.BAD_SIGNATURE,
    Code.SIGNATURE_EXPIRED,
    Code.FORBIDDEN,
    Code.GATE_DECIDED,
    Code.GATE_OUTDATED,
)
"""The refusals of a command that name only people, roles and gates, for a Signal's sender."""


@dataclass(frozen=True)
class ProjectActivities:
    installation: Installation
    limits: m.WorkflowLimits

    @activity.defn
    async def commit_command(self, delivered: m.IncomingCommand) -> m.CommandResult:
        """Checks the signature, then commits. A refusal is a result, which nothing retries."""
        async with heartbeating():
            try:
                return m.CommandResult(revision=await asyncio.to_thread(self._commit, delivered))
            except ScholarError as error:
                log.warning(
                    "command refused",
                    project=delivered.project,
                    code=error.code,
                    reason=error.message,
                )
                if error.code in _SHOWN_IN_TEMPORAL:
                    return m.CommandResult(
                        refusal=m.Failure(code=error.code, message=error.message)
                    )
                stored = await asyncio.to_thread(
                    store_problem, self.installation, Problem.of(error)
                )
                return m.CommandResult(refusal=stored)

    @activity.defn
    async def read_project(self, ref: m.ProjectRef) -> m.ProjectSnapshot | None:
        async with heartbeating():
            return await asyncio.to_thread(self._snapshot, ref.project)

    @activity.defn
    async def read_jobs(self, dispatched: m.Dispatched) -> m.DispatchChanges:
        """Returns only what has changed, so that a history grows with jobs and not with reads."""
        async with heartbeating():
            p = await asyncio.to_thread(self.installation.project, dispatched.project)
        active, known = dict.fromkeys(active_jobs(p)), set(dispatched.jobs)
        # After a retry or an amendment, a job whose workflow has ended may need another.
        known &= active.keys() if dispatched.epoch == p.epoch else set()
        new = [id for id in active if id not in known]
        return m.DispatchChanges(
            epoch=p.epoch,
            to_start={id: job_summary(p.jobs[id].spec) for id in new[:_STARTS_AT_ONCE]},
            has_more=len(new) > _STARTS_AT_ONCE,
            ended=tuple(id for id in dispatched.jobs if id not in known),
            progress=_progress(p),
            limits=self.limits,
        )

    @activity.defn
    async def read_limits(self, job: m.JobRef | None) -> m.WorkflowLimits:
        """A job among hundreds gets a longer heartbeat, so that together they spare the server."""
        if job is None:
            return self.limits
        async with heartbeating():
            p = await asyncio.to_thread(self.installation.project, job.project)
        least = len(p.running) / _HEARTBEATS_A_SECOND
        return self.limits.but(heartbeat_timeout=max(self.limits.heartbeat_timeout, least))

    @activity.defn
    async def park_project(self, fault: m.ProjectFailure) -> None:
        async with heartbeating():
            await asyncio.to_thread(self._park, fault)

    def _commit(self, delivered: m.IncomingCommand) -> int:
        order = self._authentic_order(delivered)
        command = read_command(self.installation, order)
        if delivered.gate_only and not isinstance(command, DecideGate):
            raise _unsigned("is not a gate decision")
        refuse_credentials(command, self.installation.not_secret(order.project))
        return self.installation.record.commit(
            PROJECTS,
            order.project,
            command,
            actor=order.actor,
            # Callers choose their own ids, and must not be able to take a worker's.
            command_id=f"{order.actor.name}:{order.command_id}",
            expected_revision=order.expected_revision,
            expires_at=order.expires_at,
        )

    def _authentic_order(self, delivered: m.IncomingCommand) -> CommandOrder:
        signed = delivered.signed
        if signed is None:
            raise _unsigned("is not signed")
        if not is_authentic(signed, "command", self.installation.key.public_key()):
            raise _unsigned("was altered, or was not signed by this installation")
        order = CommandOrder.model_validate(signed.body)
        if order.project != delivered.project:
            raise _unsigned("was signed for another project")
        return order

    def _snapshot(self, id: str) -> m.ProjectSnapshot | None:
        version = self.installation.record.load(PROJECTS, id)
        p = version.state
        if not p.exists:
            return None
        action = public_action(p)
        session, wanted = self.installation.session(id), open_assignment(p)
        unwanted = (a for a in session.assignments if wanted is None or a != wanted.id)
        return m.ProjectSnapshot(
            name=p.name,
            state=p.state,
            stage=STAGE_OF[p.phase],
            revision=version.revision,
            epoch=p.epoch,
            gate=p.pending.id if p.pending else None,
            gate_kind=p.pending.kind if p.pending else None,
            action=action.but(jobs=()),
            has_jobs=bool(action.jobs),
            progress=_progress(p),
            limits=self.limits,
            route=self._route(p) if action.step == "preflight" else None,
            outdated=tuple(
                assignment_from_id(a)
                for a in unwanted
                if is_open(session, a) and not a.startswith(FOLLOW_UP)
            ),
        )

    def _route(self, p: Project) -> m.Route | None:
        if not (self.installation.is_shared and p.study.plan):
            return None
        patience = self.installation.settings.host.lease / 4
        return m.Route(queue=job_queue_suffix(p.study.plan.trial_queue), patience=patience)

    def _park(self, fault: m.ProjectFailure) -> None:
        if fault.problem.code is Code.STORE_UNREACHABLE and not fault.step:
            return  # The reconciler starts the workflow again when the store is back.
        problem = read_problem(self.installation, fault.problem)
        if step := fault.step:
            failed = FailStep(step=step.step, epoch=step.epoch, problem=problem)
            self.installation.report(fault.project, failed, f"step/{step.step}/{step.epoch}")
        elif (p := self.installation.project(fault.project)).exists:
            self.installation.report(p.id, ReportFault(problem=problem), f"fault/{p.epoch}")


def _progress(p: Project) -> str:
    waiting = len(p.queue) + len(p.pilot_queue)
    return f"{p.successes} succeeded, {len(p.running)} running, {waiting} queued" if p.jobs else ""


def _unsigned(fault: str) -> ScholarError:
    return ScholarError(
        Code.BAD_SIGNATURE,
        f"the message {fault}, so it changed nothing. Send the output of `scholar gate sign`.",
    )
