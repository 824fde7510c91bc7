"""An assignment, such as a survey or a harness run: waves of agents, until it is delivered."""

import asyncio
import contextlib

from temporalio import workflow
from temporalio.exceptions import (
    ApplicationError,
    is_cancelled_exception,
)

from activities import definitions as d
from workflows import names
from workflows.agents import run_agent
from workflows.calls import call, call_briefly, problem_of


@workflow.defn(name=names.ASSIGNMENT_WORKFLOW)
class AssignmentWorkflow:
    """At a budget gate or a failure it ends. The next run finds all finished work in the log."""

    @workflow.run
    async def run(self, ref: d.AssignmentRef) -> None:
        try:
            pace: d.Pace = await call_briefly(d.READ_PACE, returns=d.Pace, summary="Read settings")
            at_work: dict[str, asyncio.Task[None]] = {}
            while at_work or workflow.info().get_current_history_length() < pace.history_length:
                wave: d.Wave = await call(
                    d.ADVANCE_ASSIGNMENT,
                    ref,
                    returns=d.Wave,
                    seconds=pace.step_timeout,
                    pace=pace,
                    summary="Take in the answers so far, and hand out the next tasks",
                )
                turns = asyncio.Semaphore(wave.concurrency)
                for id in (id for id in wave.agents if id not in at_work):
                    at_work[id] = asyncio.create_task(_run_agent(ref, wave, id, turns))
                if not at_work:
                    return
                until = asyncio.FIRST_COMPLETED if wave.eager else asyncio.FIRST_EXCEPTION
                await workflow.wait(list(at_work.values()), return_when=until)
                for id in [id for id, task in at_work.items() if task.done()]:
                    at_work.pop(id).result()
            workflow.continue_as_new(ref)
        except (Exception, asyncio.CancelledError) as error:
            if is_cancelled_exception(error):
                await _end(ref, None)
                raise asyncio.CancelledError from error
            await _end(ref, problem_of(error))


async def dismiss(ref: d.AssignmentRef) -> None:
    """Ends one that is no longer wanted. Its agents may be asleep for hours."""
    await _end(ref, None)
    id = names.assignment_workflow_id(ref.scope, ref.assignment)
    with contextlib.suppress(ApplicationError):  # It has ended by itself.
        await workflow.get_external_workflow_handle(id).cancel()


async def _run_agent(ref: d.AssignmentRef, wave: d.Wave, id: str, turns: asyncio.Semaphore) -> None:
    async with turns:
        await run_agent(d.AgentRef(scope=ref.scope, agent=id), wave.labels[id])


async def _end(ref: d.AssignmentRef, problem: d.Failure | None) -> None:
    ending = d.AssignmentEnding(ref=ref, problem=problem)
    await call_briefly(d.END_ASSIGNMENT, ending, returns=None, summary="Record why it ended")
