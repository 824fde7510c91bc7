"""What each role of a harness run answers."""

from collections.abc import Iterator
from typing import Literal, TypeVar

from activities.agents.kinds import AnyKind, Kind
from activities.tools.files import file_list
from activities.tools.tool import Scene, Tool
from activities.tools.workspace import WORKSPACE_TOOLS, file_read, file_search
from domain.harness.edits import Bench, Composition, Remark, Revision, edit_faults
from domain.harness.library import Lesson
from domain.harness.runs import Selection
from domain.values import Value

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


def _given(scene: Scene, type: type[T]) -> T:
    assert scene.given is not None
    return scene.installation.blobs.read_value(scene.given, type)


def _check_edit(scene: Scene, answer: Revision) -> Iterator[str]:
    return edit_faults(_given(scene, Bench), answer)


def _check_pick(scene: Scene, pick: Pick) -> Iterator[str]:
    if pick.best not in (labels := _given(scene, Selection).labels):
        yield f"`best` must be one of: {', '.join(labels)}."


_READING = (Tool(file_list), Tool(file_read), Tool(file_search))
ROLLOUT = Kind("rollout", "rollout", Deliverable, WORKSPACE_TOOLS)
EDITORS: dict[str, AnyKind] = {
    "inv": Kind("harness-inv", "editor", Revision, _READING, _check_edit, repairs=1),
    "dom": Kind("harness-dom", "editor", Revision, _READING, _check_edit, repairs=1),
    "composer": Kind("harness-composer", "editor", Composition, _READING, _check_edit, repairs=1),
}
SELECT = Kind("harness-selector", "selector", Pick, _READING, _check_pick)
REFLECT = Kind("harness-reflector", "editor", Takeaway, repairs=1)
KINDS: tuple[AnyKind, ...] = (ROLLOUT, *EDITORS.values(), SELECT, REFLECT)
