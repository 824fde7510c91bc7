"""What the Temporal UI shows of a project, and of an assignment."""

from collections.abc import Sequence

from activities.core.messages import ProjectSnapshot
from domain.study.states import STAGES
from workflows.names import DECIDE_GATE_SIGNAL, as_text, summary


def awaited(project: ProjectSnapshot) -> str:
    """The label of the timer that a waiting project shows in its timeline."""
    if project.gate_kind:
        return f"Waiting for the PI to decide the {project.gate_kind} gate"
    heading = "Parked" if project.action.state == "blocked" else "Waiting for a person"
    return summary(f"{heading}. {project.action.reason}")


def as_outline(lines: Sequence[str]) -> str:
    """The first line in bold, and the rest as a list that is nested as they are indented."""
    items = (f"{line[: len(line) - len(line.lstrip())]}- {as_text(line)}" for line in lines[1:])
    return "\n".join([f"**{as_text(lines[0])}**\n", *items])


def describe(project: ProjectSnapshot, refusal: str | None) -> str:
    """The workflow's current details, in Markdown: the stage, what is awaited and how to go on."""
    action = project.action
    jobs = f" Jobs: {project.progress}." if project.progress else ""
    lines = [
        f"**{as_text(action.reason[:2000])}**",
        " → ".join(f"**▶ {stage}**" if stage == project.stage else stage for stage in STAGES),
        f"{as_text(project.name)} is in state `{project.state}`.{jobs}",
    ]
    if project.gate:
        lines += [
            f"To see what is being decided: `scholar gate show {project.gate}`",
            f"To approve from a terminal: `{action.command}`",
            f"To approve from here, send the Signal `{DECIDE_GATE_SIGNAL}` with the output of "
            f"`scholar gate sign {project.gate} --decision approve`",
        ]
    elif action.command:
        lines.append(f"To go on: `{action.command}`")
    if refusal:
        lines.append(
            f"The last `{DECIDE_GATE_SIGNAL}` Signal was refused: {as_text(refusal[:500])}"
        )
    return "\n\n".join(lines)
