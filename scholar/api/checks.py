"""Routes for the checks of a folder on this machine. None needs a study."""

import asyncio
import io
import os
from pathlib import Path
from typing import Annotated

import structlog
from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field
from temporalio.service import RPCError

from activities.agents.tools.checks import Wait, capability_of_tool
from activities.checks.doctor import Diagnosis
from activities.checks.folders import CheckedFolder
from activities.checks.reports import RunReport, read_log
from activities.checks.verdicts import signed_receipt
from activities.toolsets import TOOLSETS
from domain.checks.capabilities import Capability
from domain.checks.listing import TaskListing
from domain.checks.planning import CheckPlan, Goal
from domain.checks.verdict import ChecksVerdict
from domain.core.errors import Code, ScholarError
from domain.core.signatures import Signed
from domain.core.values import Sha256
from domain.installation.registry import require_owner
from domain.process.rules.guards import refuse_unknown
from scholar.api.downloads import download
from scholar.api.service import Call, Caller, RequestBody
from scholar.api.studies import AbsolutePath

log = structlog.get_logger()
router = APIRouter(tags=["checks"], prefix="/checks")

Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class FolderRequest(RequestBody):
    folder: AbsolutePath
    search_path: Text = os.defpath
    """The PATH on which tasks find their programs."""


class CheckPlanRequest(FolderRequest):
    goal: Goal = "verify"
    changed: tuple[Text, ...] = ()


class CheckRunRequest(CheckPlanRequest):
    tasks: tuple[Text, ...] = ()
    """The ids of the tasks to run. Default: the plan's."""
    wait: Wait = 0


class CheckGateRequest(CheckPlanRequest):
    plan: Sha256 | None = None


class RunSelector(FolderRequest):
    run: int | None = None
    """The run's number. Default: the latest."""
    wait: Wait = 0
    """The most seconds to wait for its end."""


class TaskSelector(FolderRequest):
    task: Text
    run: int | None = None
    offset: int = Field(default=0, ge=0, lt=2**53)


class SearchRequest(FolderRequest):
    query: Text = Field(max_length=1000)
    role: str | None = None
    """Whose tools are searched. Default: every role's."""
    limit: int = Field(default=10, ge=1, le=1000)


@router.post("/doctor")
def check_doctor(call: Caller, request: FolderRequest) -> Diagnosis:
    return _folder(call, request).doctor()


@router.post("/list")
def check_list(call: Caller, request: FolderRequest) -> TaskListing:
    return _folder(call, request).listing()


@router.post("/search")
def check_search(call: Caller, request: SearchRequest) -> list[Capability]:
    folder = _folder(call, request)
    roles = list(TOOLSETS) if request.role is None else [request.role]
    refuse_unknown("agent role", roles, list(TOOLSETS))
    tools = dict.fromkeys(tool for role in roles for tool in TOOLSETS[role])
    return folder.search(request.query, map(capability_of_tool, tools))[: request.limit]


@router.post("/plan")
def check_plan(call: Caller, request: CheckPlanRequest) -> CheckPlan:
    return _folder(call, request).plan(request.goal, request.changed)


@router.post("/run")
async def check_run(call: Caller, request: CheckRunRequest) -> RunReport:
    """Queues a run of the folder as it is now. While the same run is under way, that is the one."""
    folder = await run_in_threadpool(_folder, call, request)
    number = await run_in_threadpool(
        folder.queue, request.goal, request.changed, request.tasks, call.command_id, call.actor
    )
    try:
        async with asyncio.timeout(call.service.settings.temporal.connect_timeout):
            await call.service.messenger.start_checks(folder.id, number)
    except (TimeoutError, RPCError) as error:  # It is in the log, so a worker will start it.
        log.warning("checks not started", repository=folder.id, reason=repr(error))
    return await run_in_threadpool(folder.collect, number, request.wait)


@router.post("/collect")
def check_collect(call: Caller, request: RunSelector) -> RunReport:
    return _folder(call, request).collect(request.run, request.wait)


@router.post("/cancel")
def check_cancel(call: Caller, request: RunSelector) -> RunReport:
    """Cancels one run or, with no `run`, every run of the folder that is under way."""
    folder = _folder(call, request)
    return folder.collect(folder.cancel(request.run, call.actor), request.wait)


@router.post("/log", response_class=StreamingResponse)
def check_log(call: Caller, request: TaskSelector) -> StreamingResponse:
    """A task's log so far, from an offset. `Scholar-Task-Status` says whether more can come."""
    folder = _folder(call, request)
    attempt = folder.attempt(request.run, request.task)
    content = io.BytesIO(read_log(call.installation, folder.id, attempt, request.offset))
    headers = {"Scholar-Task-Status": attempt.status, "Scholar-Run": str(attempt.run)}
    return download(content, "check.log", "application/octet-stream", headers)


@router.post("/receipt")
def check_receipt(call: Caller, request: TaskSelector) -> Signed:
    attempt = _folder(call, request).attempt(request.run, request.task)
    if (signed := signed_receipt(call.installation, attempt)) is None:
        raise ScholarError(
            Code.WRONG_STATE, f"{attempt.task} is {attempt.status}, and has no receipt to read."
        )
    return signed


@router.post("/gate")
def check_gate(call: Caller, request: CheckGateRequest) -> ChecksVerdict:
    return _folder(call, request).gate(request.goal, request.changed, request.plan)


def _folder(call: Call, request: FolderRequest) -> CheckedFolder:
    require_owner(call.actor, "name a folder on this machine")
    folder = Path(os.path.realpath(request.folder))
    return CheckedFolder(call.installation, folder, request.search_path)
