"""The activities of assignments and their agents. They load what they need when first called."""

import asyncio
import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from temporalio import activity

from activities.agents.terms import AssignmentTerms, terms_of
from activities.core import messages as m
from activities.core.failures import heartbeating
from activities.installation.installation import Installation
from activities.installation.spenders import require_spending_allowed
from activities.installation.stored_messages import read_problem
from activities.settings.services import ExternalServices
from domain.core.errors import Code, ScholarError
from domain.core.values import Problem, Value
from domain.process.commands import Deliverable, FailAssignment, FinishAssignment
from domain.process.pilots import is_waiting_for_pilot
from domain.sessions.commands import CloseAssignment, OpenAssignment
from outbox.disk import reporting_full_disk
from outbox.watch import LogWatch


@dataclass(frozen=True)
class AgentActivities:
    installation: Installation
    services: Callable[[], ExternalServices]
    watch: LogWatch
    watch_slice: float

    @activity.defn
    async def advance_procedure(self, ref: m.AssignmentRef) -> m.PendingAgents:
        """Runs the assignment's procedure as far as the finished work in the log allows."""
        async with heartbeating():
            pending = await asyncio.to_thread(self._advance, ref)
            return pending.but(details=await asyncio.to_thread(self._details, ref))

    @activity.defn
    async def wait_for_pilot(self, ref: m.AssignmentRef) -> bool:
        """Returns False if the engineer's pilot is still running after one watch slice."""
        async with heartbeating():
            deadline = time.monotonic() + self.watch_slice
            while (left := deadline - time.monotonic()) > 0:
                position = self.watch.position
                if not is_waiting_for_pilot(
                    await asyncio.to_thread(self.installation.project, ref.scope)
                ):
                    return True
                await self.watch.past(position, left)
            return False

    @activity.defn
    async def end_assignment(self, ending: m.AssignmentEnding) -> None:
        async with heartbeating():
            problem = None
            if ending.problem:
                problem = await asyncio.to_thread(read_problem, self.installation, ending.problem)
            await asyncio.to_thread(self._end, ending.ref, problem)

    @activity.defn
    async def ask_model(self, ref: m.AgentRef) -> m.AgentMove:
        return await self._move(ref, "ask")

    @activity.defn
    async def use_tool(self, ref: m.AgentRef) -> m.AgentMove:
        return await self._move(ref, "tool")

    async def _move(self, ref: m.AgentRef, move: Literal["ask", "tool"]) -> m.AgentMove:
        async with heartbeating():
            # On a thread, so that heartbeats go on meanwhile.
            await asyncio.to_thread(importlib.import_module, "activities.definitions.moves")
            from activities.definitions.moves import make_move

            return await make_move(self.installation, self.services, self.watch, ref, move)

    def _advance(self, ref: m.AssignmentRef) -> m.PendingAgents:
        from activities.agents.context import ProcedureContext, Suspended
        from activities.procedures import PROCEDURES, PROMPT_SPECS

        installation = self.installation
        terms = terms_of(installation, ref.scope, ref.assignment)
        if terms is None or terms.is_held:
            self._end(ref, None)
            return m.PendingAgents()
        require_spending_allowed(installation, ref.scope)
        procedure = PROCEDURES[terms.procedure]
        if terms.project:
            installation.tell_session(
                ref.scope, OpenAssignment(assignment=ref.assignment, label=procedure.label)
            )
        try:
            with reporting_full_disk():
                self._deliver(
                    terms, procedure.run(ProcedureContext(installation, self.services(), terms))
                )
        except Suspended as waiting:
            known = installation.session(ref.scope).agents
            agents = tuple(
                m.PendingAgent(
                    id=spec.id,
                    label=spec.label,
                    workflow=PROMPT_SPECS[known[spec.id].kind].workflow,
                )
                for spec in waiting.agents
            )
            return m.PendingAgents(
                agents=agents, concurrency=waiting.concurrency, until=waiting.until
            )
        except ScholarError as error:
            if error.code is not Code.CONFLICT:
                raise
            self._end(ref, None)
        return m.PendingAgents()

    def _details(self, ref: m.AssignmentRef) -> tuple[str, ...]:
        from activities.procedures import PROCEDURES

        session = self.installation.session(ref.scope)
        if (state := session.assignments.get(ref.assignment)) is None:
            return ("There is no such assignment.",)
        task = session.standalone if ref.assignment == ref.scope else None
        if task and (describe := PROCEDURES[task.kind].describe):
            return tuple(describe(self.installation, ref.scope))
        count = sum(agent.spec.assignment == ref.assignment for agent in session.agents.values())
        words = "is not finished" if state.status == "running" else state.status
        return (f"The work of {count} agent{'s' * (count != 1)} {words}.",)

    def _deliver(self, terms: AssignmentTerms, result: Value) -> None:
        installation, id = self.installation, terms.assignment
        closed = CloseAssignment(
            assignment=id, status="succeeded", result=installation.blobs.put_value(result)
        )
        if terms.project and terms_of(installation, terms.scope, id) is None:
            raise ScholarError(Code.CONFLICT, "the study changed while the agents worked.")
        # The session first: after a crash between the two, the project asks again, at no cost.
        installation.tell_session(terms.scope, closed)
        if terms.project:
            assert isinstance(result, Deliverable)
            finished = FinishAssignment(assignment=id, deliverable=result)
            installation.report(terms.scope, finished, f"{id}/{terms.generation}")

    def _end(self, ref: m.AssignmentRef, problem: Problem | None) -> None:
        """Records a failure, or closes an assignment that the log no longer calls for."""
        installation, id = self.installation, ref.assignment
        terms = terms_of(installation, ref.scope, id)
        if terms is None:
            installation.tell_session(ref.scope, CloseAssignment(assignment=id, status="cancelled"))
        elif problem and problem.code is not Code.STORE_UNREACHABLE:  # The reconciler tries again.
            closed = CloseAssignment(assignment=id, status="failed", problem=problem)
            installation.tell_session(ref.scope, closed)
            if terms.project:
                failed = FailAssignment(assignment=id, problem=problem)
                installation.report(ref.scope, failed, f"{id}/{terms.generation}/failed")
