"""Tools for a folder's own checks. No argument of theirs names the folder, or is run."""

import uuid
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from activities.agents.tools.tool import AnyTool, Arguments, Tool, ToolContext
from activities.checks.doctor import Diagnosis
from activities.checks.folders import CheckedFolder
from activities.checks.reports import RunReport
from activities.installation.folder_notes import current_site
from domain.checks.capabilities import Capability
from domain.checks.listing import TaskListing
from domain.checks.planning import CheckPlan, Goal
from domain.checks.verdict import ChecksVerdict
from domain.core.errors import Code, ScholarError
from domain.core.people import OWNER
from domain.core.values import Sha256, Value

Wait = Annotated[float, Field(ge=0, le=3600)]


def check_doctor(context: ToolContext, arguments: Arguments) -> Diagnosis:
    """Says whether the folder's checks can run: the sandbox, the source's digest and each task's
    program. It runs no task, so one that has not yet passed here is `unknown`."""
    return _folder(context).doctor()


def check_list(context: ToolContext, arguments: Arguments) -> TaskListing:
    """Every task in the folder's package.json files, Makefile, justfile and Python options, with
    its id, its purpose and whether a plan may pick it. Nothing is run."""
    return _folder(context).listing()


class Choice(Arguments):
    goal: Goal = "verify"
    """`verify` is format checks, lint, types and tests. `all` is those and the builds."""
    changed: tuple[str, ...] = ()
    """Paths from the folder. Only the workspaces that they affect are checked. Default: all."""


def check_plan(context: ToolContext, arguments: Choice) -> CheckPlan:
    """The tasks that a goal calls for, in the order in which they must run, with the digests of
    the source and of the plan. Nothing is run."""
    return _folder(context).plan(arguments.goal, arguments.changed)


class RunWanted(Choice):
    tasks: tuple[str, ...] = ()
    """Ids from `check_list`, never commands. Default: the plan's."""
    wait: Wait = 50
    """The most seconds to wait for the end. With 0 it runs in the background."""


def check_run(context: ToolContext, arguments: RunWanted) -> RunReport:
    """Runs checks in a sandbox, each on its own copy of the source as it is now, and signs a
    receipt for each. Only the exit status counts, never what a task prints. If the answer says
    `running`, follow it with `check_collect`. Ask `check_gate` before you say that checks pass."""
    folder, key = _folder(context), context.key or uuid.uuid4().hex
    number = folder.queue(arguments.goal, arguments.changed, arguments.tasks, key, context.actor)
    return folder.collect(number, arguments.wait)


class RunNamed(Arguments):
    run: int | None = None
    """Default: the latest."""
    wait: Wait = 0
    """The most seconds to wait for the end."""


def check_collect(context: ToolContext, arguments: RunNamed) -> RunReport:
    """How a run stands, with each task's status, exit status and the end of its log so far. A run
    goes on whether or not anyone collects it."""
    return _folder(context).collect(arguments.run, arguments.wait)


def check_cancel(context: ToolContext, arguments: RunNamed) -> RunReport:
    """Ends a run, or with none named every run of the folder. Tasks that have ended keep their
    receipts, and the gate is `pending` for the others."""
    folder = _folder(context)
    return folder.collect(folder.cancel(arguments.run, context.actor), arguments.wait)


class GateAsked(Choice):
    plan: Sha256 | None = None
    """A digest from `check_plan`. The verdict is `stale` if the plan is now another."""


def check_gate(context: ToolContext, arguments: GateAsked) -> ChecksVerdict:
    """Whether signed receipts prove that the plan's tasks passed on the source as it is now:
    `passed`, `failed`, `pending` (not run yet) or `stale` (run on other source). After any edit,
    run the checks again. It decides none of a study's gates."""
    return _folder(context).gate(arguments.goal, arguments.changed, arguments.plan)


class Words(Arguments):
    query: str = Field(max_length=1000)
    """What you want to do, such as "check types"."""
    limit: int = Field(default=10, ge=1, le=200)


class Capabilities(Value):
    found: tuple[Capability, ...]


def capability_search(context: ToolContext, arguments: Words) -> Capabilities:
    """Finds the folder's tasks, and those of your own tools, that some words ask for. The best
    comes first. A task is run by giving its name to `check_run`."""
    found = _folder(context).search(arguments.query, map(capability_of_tool, context.offered))
    return Capabilities(found=tuple(found[: arguments.limit]))


def capability_of_tool(tool: AnyTool) -> Capability:
    return Capability(kind="tool", name=tool.name, description=tool.description)


def _folder(context: ToolContext) -> CheckedFolder:
    """The folder that the owner gave this agent, else for the owner's agents the study's."""
    installation, draft = context.installation, context.project.draft
    if context.root:
        return CheckedFolder(
            installation, Path(context.root.folder).resolve(), context.root.search_path
        )
    if draft and draft.study.site and context.actor.name == OWNER:
        site = current_site(installation, context.project.id, draft.study.site)
        return CheckedFolder(installation, Path(site.folder), site.search_path)
    raise ScholarError(
        Code.FORBIDDEN,
        "you have been given no folder to check. The owner gives one with "
        "`--root DIR`, on `scholar mcp` or `scholar token create`.",
    )


_TOOLS: tuple[AnyTool, ...] = (
    Tool(check_doctor),
    Tool(check_list),
    Tool(check_plan),
    Tool(check_run, writes=True, needs="run"),
    Tool(check_collect, needs="read_logs"),
    Tool(check_cancel, writes=True, needs="run"),
    Tool(check_gate),
    Tool(capability_search),
)
TOOLS = tuple(replace(tool, needs_project=False) for tool in _TOOLS)
