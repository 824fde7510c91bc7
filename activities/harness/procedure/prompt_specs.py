"""What each role of a harness run answers."""

from collections.abc import Iterator
from typing import Literal, TypeVar

from activities.agents.prompt_specs import AnyPromptSpec, PromptSpec
from activities.agents.tools.files import file_list
from activities.agents.tools.tool import Tool, ToolContext
from activities.agents.tools.workspace import WORKSPACE_TOOLS, file_read, file_search
from domain.core.values import Value
from domain.harness.edits import Composition, EditorInputs, Remark, Revision, edit_faults
from domain.harness.library import Lesson
from domain.harness.runs import Selection

T = TypeVar("T", bound=Value)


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


def _given(context: ToolContext, type: type[T]) -> T:
    assert context.given is not None
    return context.installation.blobs.read_value(context.given, type)


def _check_edit(context: ToolContext, answer: Revision) -> Iterator[str]:
    return edit_faults(_given(context, EditorInputs), answer)


def _check_pick(context: ToolContext, pick: Pick) -> Iterator[str]:
    if pick.best not in (labels := _given(context, Selection).labels):
        yield f"`best` must be one of: {', '.join(labels)}."


_READING = (Tool(file_list), Tool(file_read), Tool(file_search))
ROLLOUT = PromptSpec("rollout", "rollout", Deliverable, WORKSPACE_TOOLS, workflow="Rollout")
EDITORS: dict[str, AnyPromptSpec] = {
    editor: PromptSpec(f"harness-{editor}", "editor", answer, _READING, _check_edit, 1, "Edit")
    for editor, answer in (("inv", Revision), ("dom", Revision), ("composer", Composition))
}
SELECT = PromptSpec("harness-selector", "selector", Pick, _READING, _check_pick, workflow="Select")
REFLECT = PromptSpec("harness-reflector", "editor", Takeaway, repairs=1, workflow="Reflect")
