"""What each role of a harness run answers."""

from collections.abc import Iterator
from typing import Literal

from activities.agents.prompt_specs import AnyPromptSpec, PromptSpec
from activities.agents.tools.files import FILE_TOOLS
from activities.agents.tools.tool import ToolContext
from activities.agents.tools.workspace import WORKSPACE_TOOLS
from domain.core.values import Value
from domain.harness.edits import Composition, EditorInputs, Remark, Revision, edit_faults
from domain.harness.library import Lesson
from domain.harness.runs import Selection


class Deliverable(Value):
    answer: str
    """Your whole answer, or a note on the files that hold it."""


class Pick(Value):
    reason: Remark
    """Where the entries differ, and how you settled it."""
    best: str
    """Its label."""


class Takeaway(Value):
    entry: Lesson | Literal["NO_ENTRY"]


def _check_edit(context: ToolContext, answer: Revision) -> Iterator[str]:
    return edit_faults(context.read_given(EditorInputs), answer)


def _check_pick(context: ToolContext, pick: Pick) -> Iterator[str]:
    if pick.best not in (labels := context.read_given(Selection).labels):
        yield f"`best` must be one of: {', '.join(labels)}."


ROLLOUT = PromptSpec("rollout", "rollout", Deliverable, WORKSPACE_TOOLS, workflow="Rollout")
EDITORS: dict[str, AnyPromptSpec] = {
    editor: PromptSpec(f"harness-{editor}", "editor", answer, FILE_TOOLS, _check_edit, 1, "Edit")
    for editor, answer in (("inv", Revision), ("dom", Revision), ("composer", Composition))
}
SELECT = PromptSpec(
    "harness-selector", "selector", Pick, FILE_TOOLS, _check_pick, workflow="Select"
)
REFLECT = PromptSpec("harness-reflector", "editor", Takeaway, repairs=1, workflow="Reflect")
