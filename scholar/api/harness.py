"""Routes for Harness² runs."""

import asyncio
import tempfile
import zipfile
from shutil import copyfileobj
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from activities.harness import orders
from activities.harness.store import StoredHarnessRun
from activities.harness.views import NodeDetail, RunView, detail_of, view_of
from domain.core.errors import Code, ScholarError
from domain.core.fields import Prose
from domain.harness.runs import TreeNode, winner
from domain.installation.registry import require_owner
from domain.process.rules.guards import refuse_unknown
from scholar.api.downloads import download
from scholar.api.service import Call, Caller, RequestBody
from scholar.api.standalone import cancel_workflow, find_task, start_workflow, task_ids
from scholar.api.studies import AbsolutePath
from workflows.names import workflow_id

router = APIRouter(tags=["harness"], prefix="/harness")


class HarnessPlanRequest(orders.TreeOptions, RequestBody):
    pass


class HarnessRunRequest(orders.HarnessOrder, RequestBody):
    inputs: AbsolutePath | None = None
    """A folder or a file on this machine."""
    base: AbsolutePath | None = None
    """The folder of the harness to start from."""
    project: Prose = ""
    """Any name, within which the run's lessons stay."""


class HarnessResumeRequest(orders.RunLimits, RequestBody):
    pass


@router.post("/plan")
def plan_run(call: Caller, body: HarnessPlanRequest) -> orders.RunEstimate:
    return orders.plan(call.installation, call.service.services(), body)


@router.post("/runs")
async def start_run(call: Caller, body: HarnessRunRequest) -> RunView:
    """Starts the run, takes it up again, or finds it done."""
    require_owner(call.actor, "start a harness run")

    def give() -> str:
        services, places = call.service.services(), {"inputs": body.inputs, "base": body.base}
        return orders.order_run(
            call.installation, services, body, call.actor, project=body.project, **places
        )

    id = await asyncio.to_thread(give)
    await start_workflow(call, id)
    return await asyncio.to_thread(_view, call, id)


@router.get("/runs")
def list_runs(call: Caller) -> list[RunView]:
    return [_view(call, id) for id in task_ids(call, "harness")]


@router.get("/runs/{run}")
async def follow_run(
    call: Caller, run: str, wait: Annotated[float, Query(ge=0, le=60)] = 0
) -> RunView:
    """A run, by id or unique prefix. While it runs, waits up to `wait` seconds for news."""
    position, id = call.service.watch.position, await asyncio.to_thread(find_run, call, run)
    session = await asyncio.to_thread(call.installation.session, id)
    if wait and session.assignments[id].status == "running":
        await call.service.watch.past(position, wait)
    return await asyncio.to_thread(_view, call, id)


@router.post("/runs/{run}/resume")
async def resume_run(call: Caller, run: str, body: HarnessResumeRequest) -> RunView:
    """Goes on with a run that was cut short, or consents to one that an agent asked for."""
    id = await asyncio.to_thread(find_run, call, run)
    if call.actor.kind != "person":
        raise ScholarError(Code.FORBIDDEN, "only a person can consent to a run's spending.")
    services = call.service.services()
    await asyncio.to_thread(orders.resume, call.installation, services, id, body, call.actor)
    await start_workflow(call, id)
    return await asyncio.to_thread(_view, call, id)


@router.post("/runs/{run}/cancel")
async def cancel_run(call: Caller, run: str) -> RunView:
    id = await asyncio.to_thread(find_run, call, run)
    await asyncio.to_thread(orders.cancel, call.installation, id, call.actor)
    await cancel_workflow(call, id)
    return await asyncio.to_thread(_view, call, id)


@router.get("/runs/{run}/nodes/{node}")
def node_of_run(call: Caller, run: str, node: str) -> NodeDetail:
    found = StoredHarnessRun(call.installation, find_run(call, run))
    return detail_of(found, _node(found, node))


@router.get("/runs/{run}/{part}.zip", response_class=StreamingResponse)
def part_of_run(
    call: Caller, run: str, part: Literal["harness", "deliverable"], rollout: str | None = None
) -> StreamingResponse:
    """A zip of a rollout's harness, or its deliverable with `ANSWER.md`. Default: the winner's."""
    found = StoredHarnessRun(call.installation, find_run(call, run))
    name = rollout or winner(found.nodes, found.results)
    if name is None or _node(found, name).kind != "rollout" or name not in found.results:
        raise ScholarError(Code.WRONG_STATE, f"{found.id} has no such finished rollout.")
    file = tempfile.TemporaryFile(dir=call.installation.home.root)  # noqa: SIM115
    with zipfile.ZipFile(file, "w") as archive:
        if part == "harness":
            for path, text in found.harness(found.node(name).edit).files.items():
                archive.writestr(path, text)
        else:
            for one in found.files(name).files:
                with found.blobs.open(one.blob) as source, archive.open(one.path, "w") as target:
                    copyfileobj(source, target)
            taken = {path.split("/")[0].upper() for path in archive.namelist()}
            names = (f"{'_' * count}ANSWER.md" for count in range(len(taken) + 1))
            archive.writestr(
                next(n for n in names if n.upper() not in taken), found.rollout(name).answer
            )
    file.seek(0)
    return download(file, f"{found.id}-{part}.zip", "application/zip")


def find_run(call: Call, words: str) -> str:
    return find_task(call, "harness", words, "scholar harness status")


def _node(run: StoredHarnessRun, name: str) -> TreeNode:
    refuse_unknown("node", [name], [node.name for node in run.nodes])
    return run.node(name)


def _view(call: Call, id: str) -> RunView:
    url = call.service.temporal_url(workflow_id("HarnessRun", id))
    return view_of(StoredHarnessRun(call.installation, id)).but(temporal_url=url)
