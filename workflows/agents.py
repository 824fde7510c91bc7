"""Agents, and the assignments that they work on.

A conversation is in the record and never in a history. Every workflow here takes ids alone, so one
that is started by hand asks a model nothing that the log has not called for.
"""

import asyncio

from temporalio import workflow
from temporalio.exceptions import WorkflowAlreadyStartedError, is_cancelled_exception

from activities.core import messages as m
from activities.definitions.agents import AgentActivities
from workflows import names
from workflows.calls import call, call_briefly, is_long, problem_of, read_limits
from workflows.details import as_outline


@workflow.defn(name="Agent")
class AgentWorkflow:
    @workflow.run
    async def run(self, ref: m.AgentRef) -> str:
        return await converse(ref)


@workflow.defn(name="TeamReview")
class TeamReviewWorkflow:
    """An expert team's review of any files, with an `Agent` below it for each expert."""

    @workflow.run
    async def run(self, ref: m.AssignmentRef) -> str:
        return await run_assignment(ref, ref)


@workflow.defn(name="FollowUp")
class FollowUpWorkflow:
    """A person's further question to an agent that has finished its task."""

    @workflow.run
    async def run(self, ref: m.AssignmentRef) -> str:
        return await run_assignment(ref, ref)


async def converse(ref: m.AgentRef) -> str:
    """Asks the model and runs the tools that it calls, until it has answered."""
    limits, move = await read_limits(), m.AgentMove(kind="ask")
    while move.kind != "over":
        if is_long(limits):
            workflow.continue_as_new(ref)
        if move.kind == "wait":
            await workflow.sleep(move.seconds, summary=f"Waiting out `{move.note}`")
        if move.kind == "delegate":
            await _run_agent(ref.scope, m.PendingAgent(id=move.note, label="Subagent"))
            move = m.AgentMove(kind="tool", note="delegate")
        if move.kind == "tool":
            move = await call(AgentActivities.use_tool, ref, limits, f"Call `{move.note}`")
        else:
            move = await call(AgentActivities.ask_model, ref, limits, "Ask the model")
    return move.note


async def run_assignment(ref: m.AssignmentRef, own_input: object) -> str:
    """Runs the agents that the assignment's procedure asks for, until it has its result.

    At a budget gate or a failure it returns early, and the next run finds all finished work in
    the log. `own_input` is that of the calling workflow, for when it must continue as new.
    """
    at_work: dict[str, asyncio.Task[None]] = {}
    try:
        limits = await read_limits()
        while at_work or not is_long(limits):
            pending = await call(
                AgentActivities.advance_procedure, ref, limits, "Hand out the next tasks"
            )
            workflow.set_current_details(as_outline(pending.details))
            if pending.until == "jobs":
                wait, summary = AgentActivities.wait_for_pilot, "Wait for the pilot"
                while not await call(wait, ref, limits, summary, watches=True):
                    pass
                continue
            turns = asyncio.Semaphore(pending.concurrency)
            for agent in (agent for agent in pending.agents if agent.id not in at_work):
                at_work[agent.id] = asyncio.create_task(_run_in_turn(ref.scope, agent, turns))
            if not at_work:
                return pending.details[0]
            is_eager = pending.until == "any agent"
            until = asyncio.FIRST_COMPLETED if is_eager else asyncio.FIRST_EXCEPTION
            await workflow.wait(list(at_work.values()), return_when=until)
            for id in [id for id, task in at_work.items() if task.done()]:
                at_work.pop(id).result()
        workflow.continue_as_new(own_input)
    except (Exception, asyncio.CancelledError) as error:
        for task in at_work.values():  # An agent may be asleep for hours.
            task.cancel()
        if is_cancelled_exception(error):
            await end_assignment(ref, None)
            raise asyncio.CancelledError from error
        await end_assignment(ref, problem := problem_of(error))
        return f"Stopped with error[{problem.code}]."


async def end_assignment(ref: m.AssignmentRef, problem: m.Failure | None) -> None:
    ending = m.AssignmentEnding(ref=ref, problem=problem)
    await call_briefly(AgentActivities.end_assignment, ending, "Record why it ended")


async def _run_in_turn(scope: str, agent: m.PendingAgent, turns: asyncio.Semaphore) -> None:
    async with turns:
        await _run_agent(scope, agent)


async def _run_agent(scope: str, agent: m.PendingAgent) -> None:
    try:
        await workflow.execute_child_workflow(
            agent.workflow,
            m.AgentRef(scope=scope, agent=agent.id),
            id=names.agent_workflow_id(agent.workflow, scope, agent.id),
            parent_close_policy=workflow.ParentClosePolicy.REQUEST_CANCEL,
            cancellation_type=workflow.ChildWorkflowCancellationType.TRY_CANCEL,
            **names.start_options(scope, agent.label),
        )
    except WorkflowAlreadyStartedError:
        await workflow.sleep(2, summary="Waiting for an earlier run of an agent to end")
