"""The tools through which a harness's subagents, skills and scripts take effect."""

import shlex

from pydantic import Field

from activities.agents.tools.files import files_given
from activities.agents.tools.tool import AnyTool, Arguments, Tool, ToolContext
from activities.agents.tools.workspace import ShellArguments, ShellResult, run_in_copy
from domain.core.values import File, Value
from domain.harness.files import Harness, Part
from domain.process.rules.guards import refuse_unknown
from domain.workspaces.paths import by_path, tree_from

_STAGING = ".harness-scripts"


class Named(Arguments):
    name: str
    """As your instructions list it."""


class DelegateArguments(Named):
    task: str = Field(min_length=1)
    """All that it needs to know. It has your files, and none of your conversation."""


class Invoked(Named):
    arguments: tuple[str, ...] = Field(default=(), max_length=100)


class PartResult(Value):
    text: str


def load_skill(context: ToolContext, arguments: Named) -> PartResult:
    """Gives the whole text of one of your skills."""
    return PartResult(text=_parts(context, "skills", arguments.name)[arguments.name])


def delegate(context: ToolContext, arguments: DelegateArguments) -> PartResult:
    """Has one of your subagents do a task, and gives its report. Its changes to files are kept."""
    _parts(context, "subagents", arguments.name)
    assert context.delegate and context.keep, "one of our own agents calls it"
    report, files = context.delegate(arguments.name, arguments.task)
    if files:
        context.keep(files)
    return PartResult(text=report)


def run_script(context: ToolContext, arguments: Invoked) -> ShellResult:
    """Runs one of your scripts with Python, as `shell` would, in the top folder."""
    blobs, files = context.installation.blobs, by_path(files_given(context))
    for name, text in _parts(context, "scripts", arguments.name).items():
        path = f"{_STAGING}/{name}.py"
        files[path] = File(path=path, **dict(blobs.put(text.encode())))
    # They leave the copy before they run, so no agent can change one or deliver it.
    script = shlex.join(["python3", f"/tmp/{_STAGING}/{arguments.name}.py", *arguments.arguments])
    running = ShellArguments.model_construct(
        command=f"mv {_STAGING} /tmp && exec {script}", timeout=None
    )
    return run_in_copy(context, running, blobs.put_value(tree_from(files)))


_TOOLS: dict[Part, AnyTool] = {
    "skills": Tool(load_skill),
    "subagents": Tool(delegate, writes=True),
    "scripts": Tool(run_script, writes=True),
}


def harness_tools(harness: Harness, *, delegates: bool, runs: bool) -> tuple[AnyTool, ...]:
    allowed = {"skills": True, "subagents": delegates, "scripts": runs}
    return tuple(tool for part, tool in _TOOLS.items() if allowed[part] and harness.parts(part))


def _parts(context: ToolContext, part: Part, wanted: str) -> dict[str, str]:
    assert context.harness is not None, "only an agent with a harness has these tools"
    found = context.installation.blobs.read_value(context.harness, Harness).parts(part)
    refuse_unknown(part.removesuffix("s"), [wanted], list(found))
    return found
