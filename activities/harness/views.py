"""Reports on a harness run for people and agents. One that was cut short still has a result."""

from typing import Literal

from activities.harness.store import StoredHarnessRun
from domain.core.errors import Code
from domain.core.spending import Charge, Limits, Usage
from domain.core.values import Problem, Tree, Value
from domain.harness.library import Lesson
from domain.harness.runs import (
    REFLECTOR,
    SELECTOR,
    HarnessEdit,
    Mode,
    NodeKind,
    Reflection,
    Rollout,
    Selection,
    TreeNode,
    winner,
)
from domain.sessions.rules import is_open

RunStatus = Literal["waiting", "running", "succeeded", "partial", "failed"]


class NodeView(Value):
    name: str
    kind: NodeKind
    label: str
    edit: str | None
    """The edit stage whose harness it runs or starts from."""
    status: str
    """`pending`, `running` or `stopped`; for a rollout then `delivered`, `empty` or `failed`; for
    an edit `changed`, `unchanged` or `fell back`; for the others `done`, `failed` or `skipped`."""
    problem: Problem | None = None
    tokens: int
    usd: float | None
    usage: Usage
    tool_calls: int | None = None
    tool_errors: int | None = None
    changed: tuple[str, ...] = ()
    """The files of a harness, or of a deliverable."""
    copied: bool = False


class RunOutcome(Value):
    rollout: str
    reason: str
    answer: str
    files: tuple[str, ...]
    harness: str
    """Its fingerprint."""
    harness_files: tuple[str, ...]
    copied: tuple[str, ...]
    """Text in that harness that comes from a deliverable."""


class RunView(Value):
    id: str
    task: str
    mode: Mode
    k: int
    substrate: str
    status: RunStatus
    """`waiting`: for a person's consent. `partial`: cut short, with a deliverable."""
    problem: Problem | None
    nodes: tuple[NodeView, ...]
    tokens: int
    usd: float | None
    limits: Limits
    winner: RunOutcome | None
    lesson: Lesson | None
    temporal_url: str | None = None


class NodeDetail(NodeView):
    result: Rollout | HarnessEdit | Selection | Reflection | None
    diff: str = ""
    """An edit's diff against the harness that it started from."""
    deliverable: Tree | None = None


def view_of(run: StoredHarnessRun) -> RunView:
    standing, limits = run.session.assignments[run.id], run.standalone.limits
    outcome = None if standing.status == "running" else _outcome(run)
    status: RunStatus = "partial" if outcome else "failed"
    problem = standing.problem
    if standing.status in ("running", "succeeded"):
        status = "running" if standing.status == "running" else "succeeded"
    elif problem is None:
        problem = Problem(code=Code.AGENT_CANCELLED, message="it was cancelled.")
    elif problem.code is Code.CONSENT_REQUIRED:
        status = "waiting"
    usual, reflection = run.installation.settings.agents.tokens, run.results.get(REFLECTOR)
    return RunView(
        id=run.id,
        task=run.request.task,
        mode=run.request.mode,
        k=run.request.k,
        substrate=run.request.substrate or "native",
        status=status,
        problem=problem,
        nodes=tuple(_node(run, node) for node in run.nodes),
        tokens=run.session.spent.tokens,
        usd=run.session.spent.cost,
        limits=limits.but(tokens=usual) if limits.tokens is None else limits,
        winner=outcome,
        lesson=reflection.lesson if isinstance(reflection, Reflection) else None,
    )


def detail_of(run: StoredHarnessRun, node: TreeNode) -> NodeDetail:
    detail = NodeDetail(**dict(_node(run, node)), result=run.results.get(node.name))
    if isinstance(detail.result, HarnessEdit):
        return detail.but(diff=run.harness(node.name).diff_from(run.harness(node.edit)))
    if isinstance(detail.result, Rollout):
        return detail.but(deliverable=run.files(node.name))
    return detail


def _outcome(run: StoredHarnessRun) -> RunOutcome | None:
    if (name := winner(run.nodes, run.results)) is None:
        return None
    edit, selection = run.node(name).edit, run.results.get(SELECTOR)
    harness = run.harness(edit)
    return RunOutcome(
        rollout=name,
        reason=selection.reason if isinstance(selection, Selection) else "The run was cut short.",
        answer=run.rollout(name).answer,
        files=tuple(file.path for file in run.files(name).files),
        harness=harness.fingerprint,
        harness_files=tuple(harness.files),
        copied=run.edit(edit).copied if edit else (),
    )


def _node(run: StoredHarnessRun, node: TreeNode) -> NodeView:
    crew, agent = run.crew(node), run.agent(node)
    charge = sum((member.charge for member in crew), Charge())
    is_going = agent and not agent.problem and is_open(run.session, run.id)
    view = NodeView(
        **node.model_dump(include={"name", "kind", "label", "edit"}),
        status="pending" if agent is None else "running" if is_going else "stopped",
        problem=agent and (agent.problem or (agent.waits_for if agent.waits_until else None)),
        tokens=charge.tokens,
        usd=charge.cost,
        usage=sum((member.usage for member in crew), Usage()),
    )
    match result := run.results.get(node.name):
        case None:
            return view
        case Rollout():
            counts = result.model_dump(include={"status", "tool_calls", "tool_errors"})
            return view.but(**counts, changed=tuple(f.path for f in run.files(node.name).files))
        case HarnessEdit():
            changed = tuple(run.harness(node.name).changed_from(run.harness(node.edit)))
            status = "fell back" if result.problem else "changed" if changed else "unchanged"
            return view.but(status=status, changed=changed, copied=bool(result.copied))
    return view.but(status="skipped" if agent is None else "failed" if agent.problem else "done")
