"""A harness run: its request, the nodes of its tree, and which deliverable it returns."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import Field

from domain.core.fields import Prose, Text
from domain.core.values import Blob, Problem, Value, digest
from domain.harness.edits import Editor, Ruling
from domain.harness.library import Access, Lesson

Mode = Literal["parallel", "sequential", "best-of-n"]
"""How a run is laid out. `best-of-n`, the control, has only `k` base rollouts and the selector."""
NodeKind = Literal["rollout", "selector", "reflector"] | Editor
SELECTOR, REFLECTOR = "selector", "reflector"


class HarnessRequest(Value):
    """A request for a harness run. Its hash is the run's id, so a repeat reuses paid work."""

    task: Text
    inputs: Blob
    """The `Tree` of the task's input files."""
    base: Blob
    """The `Harness` that the run starts from."""
    k: int = Field(ge=1)
    mode: Mode
    models: dict[str, str] = {}
    """Ids of the profile's models, by role."""
    model_names: tuple[str, ...] = ()
    """The models behind those ids, so that a change of model makes another run."""
    scripts: bool = False
    library: Access = "off"
    tenant: str
    project: Prose = ""
    domain: Prose = ""
    seed: int = 0
    """Tells repeats of one request apart."""
    substrate: str | None = None
    """The outside agent runtime that runs the rollouts. None stands for our own agents."""

    @property
    def id(self) -> str:
        return f"harness-{digest(self)[:12]}"


class TreeNode(Value):
    name: str
    kind: NodeKind
    label: str
    needs: tuple[str, ...] = ()
    """The nodes whose results it reads. It starts as soon as they exist."""
    edit: str | None = None
    """The edit stage whose harness it runs or starts from. None stands for the base."""
    sibling: int = 0
    """Its place among nodes that have the same inputs."""
    is_final: bool = False


class Rollout(Value):
    status: Literal["delivered", "empty", "failed"]
    answer: str = ""
    files: Blob
    """A `Tree` of the files that the rollout added or changed."""
    trajectory: Blob
    tool_calls: int
    tool_errors: int
    problem: Problem | None = None


class HarnessEdit(Value):
    harness: Blob
    diagnosis: str = ""
    observed: dict[str, str] = {}
    """Why each file was written."""
    rulings: tuple[Ruling, ...] = ()
    went_back_to: str | None = None
    copied: tuple[str, ...] = ()
    """Text in the harness that comes from a deliverable."""
    problem: Problem | None = None
    """Why no valid edit came. The harness is then the one that the editor started from."""


class Selection(Value):
    labels: dict[str, str] = {}
    """The rollout behind each label that the selector saw."""
    winner: str | None = None
    reason: str
    problem: Problem | None = None


class Reflection(Value):
    lesson: Lesson | None = None
    reason: str = ""
    """Why the reflector drew no lesson."""


NodeResult = Rollout | HarnessEdit | Selection | Reflection


def result_type(node: TreeNode) -> type[NodeResult]:
    named: dict[str, type[NodeResult]] = {
        "rollout": Rollout,
        SELECTOR: Selection,
        REFLECTOR: Reflection,
    }
    return named.get(node.kind, HarnessEdit)


def tree_of(mode: Mode, k: int, *, reflects: bool = False) -> list[TreeNode]:
    """The nodes of a harness run, each after those that it needs."""
    nodes = [
        TreeNode(
            name=f"base-{n}",
            kind="rollout",
            label=f"Base rollout {n}",
            is_final=mode == "best-of-n",
        )
        for n in range(1, k + 1)
    ]

    def stage(kinds: tuple[Editor, ...], numbers: range, start: str | None) -> None:
        seen = tuple(node.name for node in nodes)
        for kind in kinds:
            for place, number in enumerate(numbers):
                nodes.extend(_edit_and_rollout_nodes(kind, number, place, seen, start))

    if mode == "parallel":
        stage(("inv", "dom"), range(1, k + 1), None)
        stage(("composer",), range(1, k + 1), None)
    for number in range(1, k + 1) if mode == "sequential" else ():
        start = f"composer-{number - 1}" if number > 1 else None
        stage(("inv", "dom"), range(number, number + 1), start)
        stage(("composer",), range(number, number + 1), start)
    closing: list[NodeKind] = ["selector", "reflector"] if reflects else ["selector"]
    for kind in closing:
        needs = tuple(node.name for node in nodes)
        nodes.append(TreeNode(name=kind, kind=kind, label=kind.capitalize(), needs=needs))
    return nodes


def _edit_and_rollout_nodes(
    kind: Editor, number: int, sibling: int, seen: tuple[str, ...], start: str | None
) -> Iterator[TreeNode]:
    name, title = (
        f"{kind}-{number}",
        f"{'Composer' if kind == 'composer' else kind.upper()} {number}",
    )
    yield TreeNode(
        name=name, kind=kind, label=f"{title}: edit", needs=seen, edit=start, sibling=sibling
    )
    yield TreeNode(
        name=f"{name}-rollout",
        kind="rollout",
        label=f"{title}: rollout",
        needs=(name,),
        edit=name,
        is_final=kind == "composer",
    )


def delivered_rollouts(
    nodes: list[TreeNode], results: Mapping[str, NodeResult]
) -> tuple[list[str], list[str]]:
    """The final and the base rollouts that have a deliverable, in the tree's order."""
    done = [
        n
        for n in nodes
        if isinstance(r := results.get(n.name), Rollout) and r.status == "delivered"
    ]
    return [n.name for n in done if n.is_final], [n.name for n in done if n.edit is None]


def rollouts_to_select(
    request: HarnessRequest, nodes: list[TreeNode], results: Mapping[str, NodeResult]
) -> dict[str, str]:
    """The rollouts to select from, by anonymous label. One is a base, so a regression can lose."""
    finals, bases = delivered_rollouts(nodes, results)
    names = dict.fromkeys([*finals, *bases[: request.k > 1 or not finals]])
    shuffled = sorted(names, key=lambda name: digest([request.id, name]))
    return {f"entry-{number}": name for number, name in enumerate(shuffled, start=1)}


def winner(nodes: list[TreeNode], results: Mapping[str, NodeResult]) -> str | None:
    """The selector's choice. If the run was cut short: the latest delivered final, else a base."""
    if isinstance(selection := results.get(SELECTOR), Selection):
        return selection.winner
    finals, bases = delivered_rollouts(nodes, results)
    return next(iter([*reversed(finals), *bases]), None)
