"""What the Temporal UI shows of a project."""

from activities.definitions import Outlook
from workflows.names import DECIDE_GATE_SIGNAL, as_text, summary


def awaited(outlook: Outlook) -> str:
    """The label of the timer that a waiting project shows in its timeline."""
    if outlook.gate_kind:
        return f"Waiting for the PI to decide the {outlook.gate_kind} gate"
    heading = "Parked" if outlook.action.state == "blocked" else "Waiting for a person"
    return summary(f"{heading}. {outlook.action.reason}")


def describe(outlook: Outlook, refusal: str | None) -> str:
    action = outlook.action
    jobs = f" Jobs: {outlook.progress}." if outlook.progress else ""
    lines = [
        f"**{as_text(action.reason[:2000])}**",
        f"{as_text(outlook.name)} is in state `{outlook.state}`.{jobs}",
    ]
    if outlook.gate:
        lines += [
            f"To see what is being decided: `scholar gate show {outlook.gate}`",
            f"To approve from a terminal: `{action.command}`",
            f"To approve from here, send the Signal `{DECIDE_GATE_SIGNAL}` with the output of "
            f"`scholar gate sign {outlook.gate} --decision approve`",
        ]
    elif action.command:
        lines.append(f"To go on: `{action.command}`")
    if refusal:
        lines.append(
            f"The last `{DECIDE_GATE_SIGNAL}` Signal was refused: {as_text(refusal[:500])}"
        )
    return "\n\n".join(lines)
