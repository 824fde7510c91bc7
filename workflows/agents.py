"""One agent, until it has answered. Its conversation is in the record, and never in a history."""

from temporalio import workflow
from temporalio.exceptions import WorkflowAlreadyStartedError

from activities import definitions as d
from workflows import names
from workflows.calls import call, call_briefly


@workflow.defn(name=names.AGENT_WORKFLOW)
class AgentWorkflow:
    """It takes ids alone. Started by hand, it asks nothing that the log has not called for."""

    @workflow.run
    async def run(self, ref: d.AgentRef) -> None:
        pace: d.Pace = await call_briefly(d.READ_PACE, returns=d.Pace, summary="Read settings")
        move = d.Move(kind="ask")
        while move.kind != "over":
            if workflow.info().get_current_history_length() > pace.history_length:
                workflow.continue_as_new(ref)
            if move.kind == "wait":
                await workflow.sleep(move.seconds, summary=f"Waiting out `{move.note}`")
            if move.kind == "delegate":
                await run_agent(ref.but(agent=move.note), "Subagent")
                move = d.Move(kind="tool", note="delegate")
            is_tool = move.kind == "tool"
            move = await call(
                d.USE_TOOL if is_tool else d.ASK_MODEL,
                ref,
                returns=d.Move,
                seconds=pace.step_timeout,
                pace=pace,
                summary=f"Call `{move.note}`" if is_tool else "Ask the model",
            )


async def run_agent(ref: d.AgentRef, label: str) -> None:
    try:
        await workflow.execute_child_workflow(
            names.AGENT_WORKFLOW,
            ref,
            id=names.agent_workflow_id(ref.scope, ref.agent),
            parent_close_policy=workflow.ParentClosePolicy.REQUEST_CANCEL,
            cancellation_type=workflow.ChildWorkflowCancellationType.TRY_CANCEL,
            search_attributes=names.of_project(ref.scope),
            static_summary=names.summary(label),
        )
    except WorkflowAlreadyStartedError:
        await workflow.sleep(2, summary="Waiting for an earlier run of an agent to end")
