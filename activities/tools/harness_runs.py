"""Tools for Harness² runs. An agent can ask for one, and only its person can start it."""

from pathlib import Path

from activities.harness import orders
from activities.harness.store import Run
from activities.harness.views import RunView, view_of
from activities.tools.tool import AnyTool, Arguments, Scene, Tool
from domain.errors import Code, ScholarError


class Planning(Arguments, orders.Shape):
    pass


class Ordering(Arguments, orders.Order):
    with_files: bool = False
    """Whether the folder that you were given is the task's input."""


class OfRun(Arguments):
    run: str


def harness2_plan(scene: Scene, arguments: Planning) -> orders.Estimate:
    """How many rollouts and edits a Harness² run would make, and the most that it could cost. It
    calls no model."""
    return orders.plan(scene.installation, scene.outside, arguments)


def harness2_run(scene: Scene, arguments: Ordering) -> RunView:
    """Asks for a Harness² run, which does a task 4k times while it improves the harness around the
    model. Use it only when the person asks for it. It spends money, so it waits for their consent:
    show them `harness2_plan` and the command in `problem`."""
    if arguments.with_files and scene.root is None:
        raise ScholarError(Code.FORBIDDEN, "you have been given no folder.")
    inputs = Path(scene.root.folder) if arguments.with_files and scene.root else None
    id = orders.give(
        scene.installation,
        scene.outside,
        arguments,
        scene.actor,
        inputs=inputs,
        base=None,
        project=scene.scope,
    )
    return view_of(Run(scene.installation, id))


def harness2_status(scene: Scene, arguments: OfRun) -> RunView:
    """A run's tree, spend and, once it has ended, the winning deliverable and harness."""
    return view_of(_run(scene, arguments.run))


def harness2_cancel(scene: Scene, arguments: OfRun) -> RunView:
    """Ends a run. It keeps what is finished, and returns the best deliverable so far."""
    orders.cancel(scene.installation, _run(scene, arguments.run).id, scene.actor)
    return harness2_status(scene, arguments)


def _run(scene: Scene, id: str) -> Run:
    errand = scene.installation.session(id).errand
    if errand and (errand.kind, errand.by) == ("harness", scene.actor.name):
        run = Run(scene.installation, id)
        if run.request.project in ("", scene.scope):
            return run
    raise ScholarError(Code.NOT_FOUND, f"this project has no harness run {id!r:.80}.")


HARNESS_TOOLS: tuple[AnyTool, ...] = (
    Tool(harness2_plan, needs_project=False),
    Tool(harness2_run, writes=True, needs="run", needs_project=False),
    Tool(harness2_status, needs_project=False),
    Tool(harness2_cancel, writes=True, needs="run", needs_project=False),
)
