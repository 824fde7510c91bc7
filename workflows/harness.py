"""A Harness² run, with a child workflow for each node of its tree.

The tree itself is `domain.harness.runs.tree_of`. Each node is an agent, and starts as soon as the
results that it reads exist.
"""

from temporalio import workflow

from activities.core.messages import AgentRef, AssignmentRef
from workflows.agents import converse, run_assignment


@workflow.defn(name="HarnessRun")
class HarnessRunWorkflow:
    """Its details show the tree, and its result names the winning rollout."""

    @workflow.run
    async def run(self, ref: AssignmentRef) -> str:
        return await run_assignment(ref, ref)


@workflow.defn(name="Rollout")
class RolloutWorkflow:
    """The model does the task under one harness."""

    @workflow.run
    async def run(self, ref: AgentRef) -> str:
        return await converse(ref)


@workflow.defn(name="Edit")
class EditWorkflow:
    """An editor reads earlier rollouts, and changes the harness."""

    @workflow.run
    async def run(self, ref: AgentRef) -> str:
        return await converse(ref)


@workflow.defn(name="Select")
class SelectWorkflow:
    """The selector picks the best deliverable, without knowing which harness made it."""

    @workflow.run
    async def run(self, ref: AgentRef) -> str:
        return await converse(ref)


@workflow.defn(name="Reflect")
class ReflectWorkflow:
    """The reflector draws a lesson from the run, for the library."""

    @workflow.run
    async def run(self, ref: AgentRef) -> str:
        return await converse(ref)
