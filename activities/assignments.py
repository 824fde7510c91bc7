"""The activities of assignments and their agents. They load what they need when first called."""

import asyncio
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from temporalio import activity

from activities import definitions as d
from activities.agents.commissions import Commission, commission_of
from activities.failures import attended
from activities.installation import Installation
from activities.outside import Outside
from activities.spenders import require_spending_allowed
from activities.withholding import read_problem
from domain.commands import Deliverable, FailAssignment, FinishAssignment
from domain.errors import Code, ScholarError
from domain.sessions.commands import CloseAssignment, OpenAssignment
from domain.values import Problem, Value
from outbox.disk import reporting_full_disk
from outbox.watch import Watch


@dataclass(frozen=True)
class AssignmentActivities:
    installation: Installation
    outside: Callable[[], Outside]
    watch: Watch

    @activity.defn(name=d.ADVANCE_ASSIGNMENT)
    async def advance_assignment(self, ref: d.AssignmentRef) -> d.Wave:
        """Takes the play as far as finished work allows. An empty wave ends the workflow."""
        async with attended():
            return await asyncio.to_thread(self._advance, ref)

    @activity.defn(name=d.END_ASSIGNMENT)
    async def end_assignment(self, ending: d.AssignmentEnding) -> None:
        async with attended():
            problem = None
            if ending.problem:
                problem = await asyncio.to_thread(read_problem, self.installation, ending.problem)
            await asyncio.to_thread(self._end, ending.ref, problem)

    @activity.defn(name=d.ASK_MODEL)
    async def ask_model(self, ref: d.AgentRef) -> d.Move:
        return await self._move(ref, "ask")

    @activity.defn(name=d.USE_TOOL)
    async def use_tool(self, ref: d.AgentRef) -> d.Move:
        return await self._move(ref, "tool")

    async def _move(self, ref: d.AgentRef, move: Literal["ask", "tool"]) -> d.Move:
        async with attended():
            # On a thread, so that heartbeats go on meanwhile.
            await asyncio.to_thread(importlib.import_module, "activities.agents.moves")
            from activities.agents.moves import make_move

            return await make_move(self.installation, self.outside, self.watch, ref, move)

    def _advance(self, ref: d.AssignmentRef) -> d.Wave:
        from activities.agents.desk import Desk, Waiting
        from activities.agents.plays import PLAYS

        installation = self.installation
        commission = commission_of(installation, ref.scope, ref.assignment)
        if commission is None or commission.is_held:
            self._end(ref, None)
            return d.Wave()
        require_spending_allowed(installation, ref.scope)
        label, play = PLAYS[commission.play]
        if commission.project:
            installation.tell_session(
                ref.scope, OpenAssignment(assignment=ref.assignment, label=label)
            )
        try:
            with reporting_full_disk():
                self._deliver(commission, play(Desk(installation, self.outside(), commission)))
        except Waiting as waiting:
            labels = {spec.id: spec.label for spec in waiting.agents}
            wave = d.Wave(agents=tuple(labels), labels=labels, concurrency=waiting.concurrency)
            return wave.but(eager=waiting.eager)
        except ScholarError as error:
            if error.code is not Code.CONFLICT:
                raise
            self._end(ref, None)
        return d.Wave()

    def _deliver(self, commission: Commission, result: Value) -> None:
        installation, id = self.installation, commission.assignment
        closed = CloseAssignment(
            assignment=id, status="succeeded", result=installation.blobs.put_value(result)
        )
        if commission.project and commission_of(installation, commission.scope, id) is None:
            raise ScholarError(Code.CONFLICT, "what it was asked about has changed.")
        # The session first: after a crash between the two, the project asks again, at no cost.
        installation.tell_session(commission.scope, closed)
        if commission.project:
            assert isinstance(result, Deliverable)
            finished = FinishAssignment(assignment=id, deliverable=result)
            installation.report(commission.scope, finished, f"{id}/{commission.generation}")

    def _end(self, ref: d.AssignmentRef, problem: Problem | None) -> None:
        """Records a failure, or closes an assignment that the log no longer calls for."""
        installation, id = self.installation, ref.assignment
        commission = commission_of(installation, ref.scope, id)
        if commission is None:
            installation.tell_session(ref.scope, CloseAssignment(assignment=id, status="cancelled"))
        elif problem and problem.code is not Code.STORE_UNREACHABLE:  # The reconciler tries again.
            closed = CloseAssignment(assignment=id, status="failed", problem=problem)
            installation.tell_session(ref.scope, closed)
            if commission.project:
                failed = FailAssignment(assignment=id, problem=problem)
                installation.report(ref.scope, failed, f"{id}/{commission.generation}/failed")
