"""The activities through which a project's workflow reads and writes the record."""

import asyncio
from dataclasses import dataclass

import structlog
from temporalio import activity

from activities import definitions as d
from activities.credentials.events import refuse_credentials
from activities.failures import attended
from activities.installation import Installation
from activities.withholding import read_command, read_problem, store_problem
from domain.commands import DecideGate, FailStep, ReportFault
from domain.decide import PROJECTS
from domain.errors import Code, ScholarError
from domain.hosts import of_queue
from domain.orders import Order
from domain.progress import open_assignment
from domain.project import Project
from domain.sessions.agents import FOLLOW_UP
from domain.sessions.rules import is_open
from domain.signatures import is_authentic
from domain.signposts import job_signpost, signpost
from domain.values import Problem

log = structlog.get_logger()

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
    pace: d.Pace

    @activity.defn(name=d.COMMIT_ORDER)
    async def commit_order(self, delivered: d.Delivered) -> d.Receipt:
        """Checks the signature, then commits. A refusal is a result, which nothing retries."""
        async with attended():
            try:
                return d.Receipt(revision=await asyncio.to_thread(self._commit, delivered))
            except ScholarError as error:
                log.warning(
                    "command refused",
                    project=delivered.project,
                    code=error.code,
                    reason=error.message,
                )
                if error.code in _SHOWN_IN_TEMPORAL:
                    return d.Receipt(refusal=d.Failure(code=error.code, message=error.message))
                stored = await asyncio.to_thread(
                    store_problem, self.installation, Problem.of(error)
                )
                return d.Receipt(refusal=stored)

    @activity.defn(name=d.READ_PROJECT)
    async def read_project(self, ref: d.ProjectRef) -> d.Outlook | None:
        async with attended():
            return await asyncio.to_thread(self._outlook, ref.project)

    @activity.defn(name=d.READ_PACE)
    async def read_pace(self) -> d.Pace:
        return self.pace

    @activity.defn(name=d.REPORT_FAULT)
    async def report_fault(self, fault: d.Fault) -> None:
        async with attended():
            await asyncio.to_thread(self._park, fault)

    def _commit(self, delivered: d.Delivered) -> int:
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

    def _authentic_order(self, delivered: d.Delivered) -> Order:
        signed = delivered.signed
        if signed is None:
            raise _unsigned("is not signed")
        if not is_authentic(signed, "command", self.installation.key.public_key()):
            raise _unsigned("was altered, or was not signed by this installation")
        order = Order.model_validate(signed.body)
        if order.project != delivered.project:
            raise _unsigned("was signed for another project")
        return order

    def _outlook(self, id: str) -> d.Outlook | None:
        version = self.installation.record.load(PROJECTS, id)
        p = version.state
        if not p.exists:
            return None
        action = signpost(p)
        session, wanted = self.installation.session(id), open_assignment(p)
        unwanted = (a for a in session.assignments if wanted is None or a != wanted.id)
        waiting = len(p.queue) + len(p.pilot_queue)
        return d.Outlook(
            name=p.name,
            state=p.state,
            revision=version.revision,
            epoch=p.epoch,
            gate=p.pending.id if p.pending else None,
            gate_kind=p.pending.kind if p.pending else None,
            action=action,
            labels={job: job_signpost(p.jobs[job].spec) for job in action.jobs},
            progress=f"{p.successes} succeeded, {waiting + len(p.running)} to go" if p.jobs else "",
            pace=self.pace,
            route=self._route(p) if action.step == "preflight" else None,
            outdated=tuple(
                a for a in unwanted if is_open(session, a) and not a.startswith(FOLLOW_UP)
            ),
        )

    def _route(self, p: Project) -> d.Route | None:
        if not (self.installation.is_shared and p.study.plan):
            return None
        patience = self.installation.settings.host.lease / 4
        return d.Route(queue=of_queue(p.study.plan.trial_queue), patience=patience)

    def _park(self, fault: d.Fault) -> None:
        if fault.problem.code is Code.STORE_UNREACHABLE and not fault.step:
            return  # The reconciler starts the workflow again when the store is back.
        problem = read_problem(self.installation, fault.problem)
        if step := fault.step:
            failed = FailStep(step=step.step, epoch=step.epoch, problem=problem)
            self.installation.report(fault.project, failed, f"step/{step.step}/{step.epoch}")
        elif (p := self.installation.project(fault.project)).exists:
            self.installation.report(p.id, ReportFault(problem=problem), f"fault/{p.epoch}")


def _unsigned(fault: str) -> ScholarError:
    return ScholarError(
        Code.BAD_SIGNATURE,
        f"the message {fault}, so it changed nothing. Send the output of `scholar gate sign`.",
    )
