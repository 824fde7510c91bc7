"""Reads a stack's Temporal server as any other user of the machine could."""

import asyncio

from temporalio.client import Client, WorkflowExecutionStatus

from workers.profiles import load_settings
from workers.stack.addresses import temporal_address


def in_temporal(lab):
    """The types of its workflows, and the bytes of all that it serves and stores about them."""
    types, served = asyncio.run(_served(temporal_address(lab.home, load_settings(lab.home))))
    stored = [path.read_bytes() for path in lab.home.temporal.iterdir()]
    return types, b"".join(served + stored)


async def _served(address):
    client, types, served = await Client.connect(address), set(), []
    async for run in client.list_workflows():
        types.add(run.workflow_type)
        handle = client.get_workflow_handle(run.id, run_id=run.run_id)
        served += [event.SerializeToString() async for event in handle.fetch_history_events()]
        served.append((await handle.describe()).raw_description.SerializeToString())
        if run.workflow_type == "Project" and run.status == WorkflowExecutionStatus.RUNNING:
            served.append(repr(await handle.query("__temporal_workflow_metadata")).encode())
    return types, served
