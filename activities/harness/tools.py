"""Tools for Harness² runs. An agent can ask for one, and only its person can start it."""

from pathlib import Path

from activities.agents.tools.tool import AnyTool, Arguments, Tool, ToolContext
from activities.harness import orders
from activities.harness.store import StoredHarnessRun
from activities.harness.views import RunView, view_of
from domain.core.errors import Code, ScholarError


class PlanArguments(Arguments, orders.TreeOptions):
    pass


class RunArguments(Arguments, orders.HarnessOrder):
    with_files: bool = False
    """Whether the folder that you were given is the task's input."""


class RunNamed(Arguments):
    run: str


def harness2_plan(context: ToolContext, arguments: PlanArguments) -> orders.RunEstimate:
    """How many rollouts and edits a Harness² run would make, and the most that it could cost. It
    calls no model."""
    return orders.plan(context.installation, context.services, arguments)


def harness2_run(context: ToolContext, arguments: RunArguments) -> RunView:
    """Asks for a Harness² run, which does a task 4k times while it improves the harness around the
    model. Use it only when the person asks for it. It spends money, so it waits for their consent:
    show them `harness2_plan` and the command in `problem`."""
    if arguments.with_files and context.root is None:
        raise ScholarError(Code.FORBIDDEN, "you have been given no folder.")
    inputs = Path(context.root.folder) if arguments.with_files and context.root else None
    id = orders.order_run(
        context.installation,
        context.services,
        arguments,
        context.actor,
        inputs=inputs,
        base=None,
        project=context.scope,
    )
    return view_of(StoredHarnessRun(context.installation, id))


def harness2_status(context: ToolContext, arguments: RunNamed) -> RunView:
    """A run's tree, spend and, once it has ended, the winning deliverable and harness."""
    return view_of(_run(context, arguments.run))


def harness2_cancel(context: ToolContext, arguments: RunNamed) -> RunView:
    """Ends a run. It keeps what is finished, and returns the best deliverable so far."""
    orders.cancel(context.installation, _run(context, arguments.run).id, context.actor)
    return harness2_status(context, arguments)


def _run(context: ToolContext, id: str) -> StoredHarnessRun:
    standalone = context.installation.session(id).standalone
    if standalone and (standalone.kind, standalone.by) == ("harness", context.actor.name):
        run = StoredHarnessRun(context.installation, id)
        if run.request.project in ("", context.scope):
            return run
    raise ScholarError(Code.NOT_FOUND, f"this project has no harness run {id!r:.80}.")


TOOLS: tuple[AnyTool, ...] = (
    Tool(harness2_plan, needs_project=False),
    Tool(harness2_run, writes=True, needs="run", needs_project=False),
    Tool(harness2_status, needs_project=False),
    Tool(harness2_cancel, writes=True, needs="run", needs_project=False),
)
