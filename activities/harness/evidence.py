"""What editors, the selector and the reflector are shown of a run. None of it is a score."""

import re
from collections.abc import Iterator, Mapping, Sequence

from activities.agents.tools.files import list_folder
from activities.harness.store import StoredHarnessRun
from domain.core.clipping import clipped, size_cap
from domain.core.values import Blob, File, Tree
from domain.harness.copying import copied_phrases
from domain.harness.runs import Rollout, TreeNode
from domain.sessions.agents import Agent
from domain.trajectories.conversations import conversation
from domain.workspaces.lines import is_binary
from domain.workspaces.paths import by_path

_MAX_LISTING, _MAX_PART, _MAX_FILE = 6000, 4000, 256 * 1024
_MOST_FILES = 30


def rollout_of(run: StoredHarnessRun, node: TreeNode, answer: str) -> Rollout:
    """A rollout's result. One that failed delivers nothing, and keeps its files as evidence."""
    agent, *_ = crew = run.crew(node)
    assert agent.files is not None, "a rollout has a workspace"
    given, now = by_path(run.inputs), run.blobs.read_value(agent.files, Tree).files
    made = [f for f in now if f != given.get(f.path) and not f.link and "__pycache__" not in f.path]
    has_content = answer.strip() or any(file.size for file in made)
    results = [run.blobs.read(t.content) for a in crew for t in a.turns if t.type == "tool"]
    return Rollout(
        status="failed" if agent.problem else "delivered" if has_content else "empty",
        answer=answer.strip(),
        files=run.blobs.put_value(Tree(files=tuple(made))),
        trajectory=run.blobs.put("\n\n".join(_trajectory(run, crew)).encode(errors="replace")),
        tool_calls=len(results),
        tool_errors=sum(map(_is_error, results)),
        problem=agent.problem,
    )


def inputs_listing(run: StoredHarnessRun) -> str:
    page = list_folder(run.inputs, "", 0, _MAX_LISTING) if run.inputs.files else None
    return page.text + "\n…" * bool(page.more) if page else ""


def history(run: StoredHarnessRun, names: Sequence[str]) -> dict[str, str]:
    """What the named nodes did, as titled texts in the tree's order, clipped for a prompt."""
    parts = {}
    for node in (node for node in run.nodes if node.name in names):
        if node.kind == "rollout":
            result, harness = run.rollout(node.name), f"{node.edit or 'the base'} harness"
            ending = f"failed: {result.problem.message}" if result.problem else result.status
            told = f"{node.name}, with {harness}"
            parts[f"{told}: its trajectory"] = run.blobs.read(result.trajectory).decode()
            parts[f"{told}: its deliverable"] = f"({ending})\n{deliverable(run, node.name)}"
        else:
            edit = run.edit(node.name)
            diff = run.harness(node.name).diff_from(run.harness(node.edit)) or "No change."
            notes = [f"{r.decision}: {r.path} of {r.candidate}. {r.reason}" for r in edit.rulings]
            notes += [f"{path}: {why}" for path, why in edit.observed.items()]
            notes += [f"Copied from a deliverable: {text}" for text in edit.copied]
            parts[f"{node.name}: its edit"] = "\n".join([edit.diagnosis, *notes, diff])
    return clipped_to_prompt(run, parts)


def clipped_to_prompt(run: StoredHarnessRun, parts: Mapping[str, str]) -> dict[str, str]:
    sizes = [len(text.encode(errors="replace")) for text in parts.values()]
    most = size_cap(sizes, run.installation.settings.harness.max_shown)
    return {title: clipped(text, most) for title, text in parts.items()}


def deliverable(run: StoredHarnessRun, name: str) -> str:
    files = run.files(name).files
    shown = [f"## {file.path}\n{_text(run, file)}" for file in files[:_MOST_FILES]]
    more = [f"And {len(files) - _MOST_FILES:,} more files."] * (len(files) > _MOST_FILES)
    return "\n\n".join([run.rollout(name).answer, *shown, *more])


def evidence_tree(
    run: StoredHarnessRun, rollouts: Mapping[str, str], *, trajectories: bool
) -> Blob:
    """Stores a `Tree` of the inputs and of `rollouts`, which maps folder names to rollouts."""
    files = [file.but(path=f"inputs/{file.path}") for file in run.inputs.files]
    for folder, name in rollouts.items():
        result = run.rollout(name)
        texts = {"answer.md": run.blobs.put(result.answer.encode())}
        texts |= {"trajectory.md": result.trajectory} if trajectories else {}
        files += [File(path=f"{folder}/{path}", **dict(blob)) for path, blob in texts.items()]
        files += [file.but(path=f"{folder}/files/{file.path}") for file in run.files(name).files]
    return run.blobs.put_value(Tree(files=tuple(sorted(files, key=lambda file: file.path))))


def copied_from_deliverables(
    run: StoredHarnessRun, written: str, seen: Sequence[str]
) -> tuple[str, ...]:
    rollouts = (name for name in seen if isinstance(run.results[name], Rollout))
    given = "\n".join([run.request.task, *run.harness(None).files.values()])
    return copied_phrases(written, (deliverable(run, name) for name in rollouts), given)


def _text(run: StoredHarnessRun, file: File) -> str:
    with run.blobs.open(file.blob) as source:
        content = source.read(_MAX_FILE)
    if is_binary(content):
        return f"(binary, {file.size:,} bytes)"
    return content.decode(errors="replace") + "\n…" * (file.size > _MAX_FILE)


def _trajectory(run: StoredHarnessRun, crew: Sequence[Agent]) -> Iterator[str]:
    for number, agent in enumerate(crew):
        yield from [f"# Subagent {number}"] * bool(number)
        # A rollout's instructions and task are shown once, elsewhere.
        for exchange in conversation(agent, run.blobs.read, 1 if number else 2, len(agent.turns)):
            for part in (part for part in exchange.parts if part.type != "answer"):
                name = " ".join(filter(None, [part.type, part.tool]))
                yield f"[{exchange.cursor - 2}. {name}] {clipped(part.text, _MAX_PART)}"


def _is_error(result: bytes) -> bool:
    """Whether a tool's result is a refusal, or a command that did not exit with 0."""
    head = result[:40].decode(errors="replace")
    return head.startswith(("error[", '{"note"')) or bool(re.match(r'\{"status":[1-9]', head))
