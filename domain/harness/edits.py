"""The answers of the agents that edit a harness, and the harness that follows from one."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from pydantic import Field

from domain.core.fields import Text, first_duplicate
from domain.core.values import Value
from domain.harness.files import Harness, HarnessLimits, harness_faults, is_knowledge

Remark = Annotated[Text, Field(max_length=2000)]
Editor = Literal["inv", "dom", "composer"]


class FileEdit(Value):
    path: str
    content: str
    """All of the file as it should be. Empty removes it."""
    observed: Remark
    """What in a named rollout, an input or a lesson calls for this edit."""


class Revision(Value):
    diagnosis: Remark
    """What went well and badly in the rollouts, in a short paragraph."""
    edits: tuple[FileEdit, ...] = Field(max_length=128)
    """None at all is a valid answer."""


class Ruling(Value):
    candidate: str
    path: str
    decision: Literal["kept", "revised", "dropped"]
    """`kept` is applied for you. For `revised`, write that file under `edits`."""
    reason: Remark


class Composition(Revision):
    rulings: tuple[Ruling, ...]
    """One for each file that each candidate changed."""
    go_back_to: str | None = None
    """The name of an earlier harness to build on, in place of the present one."""


class EditorInputs(Value):
    """All that an editor's answer is checked against."""

    editor: Editor
    start: Harness
    candidates: dict[str, Harness] = {}
    earlier: dict[str, Harness] = {}
    limits: HarnessLimits
    scripts: bool

    @property
    def proposed(self) -> dict[tuple[str, str], str]:
        """Each candidate's text of each file that it changed."""
        return {
            (name, path): harness.files.get(path, "")
            for name, harness in self.candidates.items()
            for path in harness.changed_from(self.start)
        }


def apply_edits(inputs: EditorInputs, answer: Revision) -> Harness:
    start, kept = inputs.start, dict[str, str]()
    if isinstance(answer, Composition):
        start, proposed = inputs.earlier.get(answer.go_back_to or "", start), inputs.proposed
        rulings = (ruling for ruling in answer.rulings if ruling.decision == "kept")
        kept = {r.path: proposed.get((r.candidate, r.path), "") for r in rulings}
    return start.with_files(kept | {edit.path: edit.content for edit in answer.edits})


def edit_faults(inputs: EditorInputs, answer: Revision) -> Iterator[str]:
    if twice := first_duplicate(edit.path for edit in answer.edits):
        yield f"{twice}: it is edited twice."
    if isinstance(answer, Composition):
        yield from _ruling_faults(inputs, answer, inputs.proposed)
    result = apply_edits(inputs, answer)
    if inputs.editor == "dom":
        for path in (path for path in result.changed_from(inputs.start) if not is_knowledge(path)):
            yield f"{path}: you may change only memory.md and skills."
    yield from harness_faults(result, inputs.limits, scripts=inputs.scripts)


def _ruling_faults(
    inputs: EditorInputs, answer: Composition, proposed: Mapping[tuple[str, str], str]
) -> Iterator[str]:
    if answer.go_back_to and answer.go_back_to not in inputs.earlier:
        yield f"`go_back_to` must be left out, or be one of: {', '.join(inputs.earlier) or 'none'}."
    ruled = [(ruling.candidate, ruling.path) for ruling in answer.rulings]
    for name, path in (edit for edit in proposed if ruled.count(edit) != 1):
        yield f"{path}: give exactly one ruling on {name}'s edit."
    written, kept = {edit.path for edit in answer.edits}, dict[str, str]()
    for ruling in answer.rulings:
        if (text := proposed.get((ruling.candidate, ruling.path))) is None:
            yield f"{ruling.path}: {ruling.candidate} made no such edit."
        elif ruling.decision == "revised" and ruling.path not in written:
            yield f"{ruling.path}: it is ruled `revised`, so write it under `edits`."
        elif ruling.decision == "kept" and (
            ruling.path in written or kept.setdefault(ruling.path, text) != text
        ):
            yield f"{ruling.path}: it has two versions. Rule them `revised`, and write one."
