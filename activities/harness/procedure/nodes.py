"""Each kind of node: the task that its agent gets, and the result that the run keeps."""

from typing import Any

from activities.agents.context import AgentTask, ProcedureContext
from activities.harness import evidence
from activities.harness.procedure import prompt_specs as kinds
from activities.harness.store import StoredHarnessRun
from domain.core.people import SYSTEM
from domain.core.values import Value, digest
from domain.harness.angles import starting_angle
from domain.harness.edits import Composition, Editor, EditorInputs, apply_edits
from domain.harness.files import HarnessLimits
from domain.harness.library import LIBRARY, Lesson, LessonKept, library_id
from domain.harness.runs import (
    HarnessEdit,
    NodeResult,
    Reflection,
    Selection,
    TreeNode,
    delivered_rollouts,
    rollouts_to_select,
    winner,
)
from domain.sessions.agents import Agent
from domain.study.workspace import Workspace

_STAFF = "harness-staff"


class _Lessons(Value):
    lessons: tuple[Lesson, ...]


def task_of(context: ProcedureContext, run: StoredHarnessRun, node: TreeNode) -> AgentTask[Any]:
    values: dict[str, object] = {"task": run.request.task, "inputs": evidence.inputs_listing(run)}
    if node.kind == "rollout":
        workspace = Workspace(base=run.request.inputs, drops_ignored=False)
        return AgentTask(
            node.name,
            node.label,
            kinds.ROLLOUT,
            # A cache, or a model at temperature zero, would give siblings one and the same rollout.
            values | {"reference": digest([run.id, node.name])[:6]},
            files=run.request.inputs,
            workspace=run.blobs.put_value(workspace),
            harness=run.harness(node.edit),
            conduct="dsh-worker" if run.request.substrate else "harness-worker",
            substrate=run.request.substrate,
        )
    if node.kind == "selector":
        labels = rollouts_to_select(run.request, run.nodes, run.results)
        entries = {label: evidence.deliverable(run, name) for label, name in labels.items()}
        return AgentTask(
            node.name,
            node.label,
            kinds.SELECT,
            values | {"entries": evidence.clipped_to_prompt(run, entries)},
            files=evidence.evidence_tree(run, labels, trajectories=False),
            given=run.blobs.put_value(Selection(labels=labels, reason="")),
            conduct=_STAFF,
        )
    values["lessons"] = context.once("lessons", _Lessons, lambda: _relevant_lessons(run)).lessons
    if node.kind == "reflector":
        adopted = run.node(str(winner(run.nodes, run.results)))
        diff = run.harness(adopted.edit).diff_from(run.harness(None))
        shown = evidence.history(run, ["base-1", adopted.name]) | {"the harness's change": diff}
        values["history"] = shown
        return AgentTask(node.name, node.label, kinds.REFLECT, values, conduct=_STAFF)
    inputs = _editor_inputs(run, node, node.kind)
    values |= {"bench": inputs, "angle": starting_angle(node.kind, node.sibling)}
    rollouts = {name: name for name in node.needs if run.node(name).kind == "rollout"}
    return AgentTask(
        node.name,
        node.label,
        kinds.EDITORS[node.kind],
        values | {"history": evidence.history(run, node.needs)},
        files=evidence.evidence_tree(run, rollouts, trajectories=True),
        given=run.blobs.put_value(inputs),
        conduct=_STAFF,
    )


def settled_without_agent(run: StoredHarnessRun, node: TreeNode) -> NodeResult | None:
    if node.kind == "selector":
        names = list(rollouts_to_select(run.request, run.nodes, run.results).values())
        if len(names) > 1:
            return None
        has_final = bool(delivered_rollouts(run.nodes, run.results)[0])
        reason = "There was no choice to make." if has_final else "No final rollout delivered."
        return Selection(winner=names[0] if names else None, reason=reason)
    if node.kind == "reflector":
        name = winner(run.nodes, run.results)
        edit = run.node(name).edit if name else None
        if edit is None or run.harness(edit) == run.harness(None):
            return Reflection(reason="No changed harness was adopted.")
        if run.edit(edit).copied:
            return Reflection(reason="The harness holds text that was copied from a deliverable.")
    return None


def result_of(run: StoredHarnessRun, node: TreeNode, agent: Agent) -> NodeResult:
    output, problem = agent.outputs[0] if agent.outputs else None, agent.problem
    if node.kind == "rollout":
        answer = run.blobs.read_value(output, kinds.Deliverable).answer if output else ""
        return evidence.rollout_of(run, node, answer)
    if node.kind == "selector":
        labels = rollouts_to_select(run.request, run.nodes, run.results)
        if output:
            pick = run.blobs.read_value(output, kinds.Pick)
            return Selection(labels=labels, winner=labels[pick.best], reason=pick.reason)
        finals, bases = delivered_rollouts(run.nodes, run.results)
        fallback, reason = [*bases, *reversed(finals)][0], "The selector failed."
        return Selection(labels=labels, winner=fallback, reason=reason, problem=problem)
    if node.kind == "reflector":
        if output is None:
            return Reflection(reason="The reflector failed.")
        return _reflection(run, node, run.blobs.read_value(output, kinds.Takeaway))
    inputs = _editor_inputs(run, node, node.kind)
    edit = HarnessEdit(harness=run.request.base, problem=problem)
    harness = inputs.start
    if output:
        said = run.blobs.read_value(output, kinds.EDITORS[node.kind].answer)
        harness, observed = (
            apply_edits(inputs, said),
            {one.path: one.observed for one in said.edits},
        )
        edit = edit.but(diagnosis=said.diagnosis, observed=observed)
        if isinstance(said, Composition):
            edit = edit.but(rulings=said.rulings, went_back_to=said.go_back_to or None)
    copied = evidence.copied_from_deliverables(run, "\n".join(harness.files.values()), node.needs)
    return edit.but(harness=run.blobs.put_value(harness), copied=copied)


def _editor_inputs(run: StoredHarnessRun, node: TreeNode, editor: Editor) -> EditorInputs:
    seen = [run.node(name) for name in node.needs] if editor == "composer" else []
    proposers = (one for one in seen if one.kind in ("inv", "dom") and one.edit == node.edit)
    earlier = {one.edit for one in seen if one.kind == "composer"}
    settings = run.installation.settings.harness
    return EditorInputs(
        editor=editor,
        start=run.harness(node.edit),
        candidates={one.name: run.harness(one.name) for one in proposers},
        earlier={name or "base": run.harness(name) for name in sorted(earlier, key=str)},
        limits=HarnessLimits(**settings.model_dump(include=set(HarnessLimits.model_fields))),
        scripts=run.request.scripts,
    )


def _library_id(run: StoredHarnessRun) -> str:
    return library_id(run.request.tenant, run.request.project, run.request.domain)


def _relevant_lessons(run: StoredHarnessRun) -> _Lessons:
    if run.request.library == "off":
        return _Lessons(lessons=())
    shelf = run.installation.record.load(LIBRARY, _library_id(run)).state
    count = run.installation.settings.harness.lessons
    return _Lessons(lessons=shelf.most_relevant(run.request.task, count))


def _reflection(run: StoredHarnessRun, node: TreeNode, said: kinds.Takeaway) -> Reflection:
    if not isinstance(lesson := said.entry, Lesson):
        return Reflection(reason="The reflector found nothing that carries over.")
    written = f"{lesson.cue}\n{lesson.lesson}\n{lesson.evidence}"
    if evidence.copied_from_deliverables(run, written, node.needs):
        return Reflection(reason="The lesson held text that was copied from a deliverable.")
    kept = LessonKept(run=run.id, lesson=lesson)
    run.installation.record.commit(LIBRARY, _library_id(run), kept, actor=SYSTEM, command_id=run.id)
    return Reflection(lesson=lesson)
