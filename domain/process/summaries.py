"""What Temporal may show of a project: ids, names and states, and nobody's own words."""

from domain.process.next_action import NextAction, next_action
from domain.process.project import Project
from domain.study.jobs import JobSpec


def public_action(p: Project) -> NextAction:
    """The next action, without the error messages and people's reasons that it may quote."""
    action = next_action(p)
    if action.state == "running":
        reason = action.reason  # One fixed sentence for each kind of work.
    elif action.state == "done":
        reason = f"The project is {action.code}."
    elif p.parked:
        reason = f"error[{p.parked.code}]. To see why: scholar status {p.id}"
    elif p.pending:
        reason = f"The PI has to decide on the {p.pending.kind}."
    else:
        reason = f"Next: {action.code.replace('_', ' ')}. To see more: scholar status {p.id}"
    return NextAction(
        code=action.code,
        state=action.state,
        required_by=action.required_by,
        reason=reason,
        command=action.command,
        step=action.step,
        assignment=action.assignment,
        jobs=action.jobs,
    )


def job_summary(spec: JobSpec) -> str:
    """A job's label without its condition, which holds values from the plan."""
    return f"arm {spec.arm}, seed {spec.seed}"
