"""The tools through which a harness's subagents, skills and scripts take effect."""

import shlex

from pydantic import Field

from activities.tools.files import tree_of
from activities.tools.tool import AnyTool, Arguments, Scene, Tool
from activities.tools.workspace import Ran, Running, run_in
from domain.harness.trees import Harness, Part
from domain.rules.guards import refuse_unknown
from domain.values import File, Value
from domain.workspaces.paths import by_path, tree_from

_STAGING = ".harness-scripts"


class Named(Arguments):
    name: str
    """As your instructions list it."""


class Errand(Named):
    task: str = Field(min_length=1)
    """All that it needs to know. It has your files, and none of your conversation."""


class Invoked(Named):
    arguments: tuple[str, ...] = Field(default=(), max_length=100)


class Said(Value):
    text: str


def load_skill(scene: Scene, arguments: Named) -> Said:
    """Gives the whole text of one of your skills."""
    return Said(text=_parts(scene, "skills", arguments.name)[arguments.name])


def delegate(scene: Scene, arguments: Errand) -> Said:
    """Has one of your subagents do a task, and gives its report. Its changes to files are kept."""
    _parts(scene, "subagents", arguments.name)
    assert scene.delegate and scene.keep, "one of our own agents calls it"
    report, files = scene.delegate(arguments.name, arguments.task)
    if files:
        scene.keep(files)
    return Said(text=report)


def run_script(scene: Scene, arguments: Invoked) -> Ran:
    """Runs one of your scripts with Python, as `shell` would, in the top folder."""
    blobs, files = scene.installation.blobs, by_path(tree_of(scene))
    for name, text in _parts(scene, "scripts", arguments.name).items():
        path = f"{_STAGING}/{name}.py"
        files[path] = File(path=path, **dict(blobs.put(text.encode())))
    # They leave the copy before they run, so no agent can change one or deliver it.
    script = shlex.join(["python3", f"/tmp/{_STAGING}/{arguments.name}.py", *arguments.arguments])
    running = Running.model_construct(command=f"mv {_STAGING} /tmp && exec {script}", timeout=None)
    return run_in(scene, running, blobs.put_value(tree_from(files)))


_TOOLS: dict[Part, AnyTool] = {
    "skills": Tool(load_skill),
    "subagents": Tool(delegate, writes=True),
    "scripts": Tool(run_script, writes=True),
}


def harness_tools(harness: Harness, *, delegates: bool, runs: bool) -> tuple[AnyTool, ...]:
    allowed = {"skills": True, "subagents": delegates, "scripts": runs}
    return tuple(tool for part, tool in _TOOLS.items() if allowed[part] and harness.parts(part))


def _parts(scene: Scene, part: Part, wanted: str) -> dict[str, str]:
    assert scene.harness is not None, "only an agent with a harness has these tools"
    found = scene.installation.blobs.read_value(scene.harness, Harness).parts(part)
    refuse_unknown(part.removesuffix("s"), [wanted], list(found))
    return found
