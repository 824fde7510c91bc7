"""Where each piece of a project's work stands, for an agent that asks for one.

Nobody starts work by asking: `next_action` schedules it as soon as it is due.
"""

from dataclasses import replace
from typing import Literal, assert_never

from domain.core.errors import Code
from domain.core.values import Value
from domain.process.assignments import has_proposal, is_surveyed, needs_critique, needs_draft
from domain.process.next_action import next_action
from domain.process.phases import jobs_are_done
from domain.process.project import Project

Work = Literal["survey", "ideas", "jobs", "analysis", "manuscript", "review", "bundle"]

_ACTIONS: dict[Work, tuple[str, ...]] = {
    "survey": ("search", "survey"),
    "ideas": ("ideate",),
    "jobs": ("run_baseline", "run_jobs", "run_reruns"),
    "analysis": ("analyse",),
    "manuscript": ("draft", "write"),
    "review": ("review", "critique"),
    "bundle": ("run_reruns", "bundle"),
}


class WorkState(Value):
    state: Literal["done", "running", "parked", "not due", "never"]
    """`parked`: it failed. `not due`: it starts by itself once what comes before it is done.
    `never`: the project has ended or is archived."""
    now: str
    """What the project is doing or waiting for, or why it is parked."""
    command: str | None = None
    """What a person types to move the project on. Pass it to them."""
    may_retry: bool = False
    """Whether an agent may ask for a retry of the work."""


def work_state(p: Project, work: Work) -> WorkState:
    action = next_action(p)
    said = WorkState(state="not due", now=action.reason, command=action.command)
    if _current_action_code(p) in _ACTIONS[work]:
        return said.but(state="parked" if p.parked else "running", may_retry=is_retryable(p))
    if _is_done(p, work):
        return said.but(state="done")
    return said.but(state="never") if p.ending or p.archived else said


def is_retryable(p: Project) -> bool:
    """Whether a retry could move a parked project on. A missed baseline is for the PI to settle."""
    return p.parked is not None and p.parked.code is not Code.BASELINE_MISMATCH


def _current_action_code(p: Project) -> str:
    """The code of the project's current action, or for a parked project, of the one that failed."""
    if p.parked and p.parked.code is Code.REVIEW_FAILED:
        return "review"
    return next_action(replace(p, parked=None, failure=None)).code


def _is_done(p: Project, work: Work) -> bool:
    if p.draft is None:
        return False
    is_written = p.is_written and not needs_draft(p)
    match work:
        case "survey":
            return is_surveyed(p)
        case "ideas":
            return p.study.idea is not None or has_proposal(p)
        case "jobs":
            # Ending a project withdraws its jobs, which empties the queue too.
            ran = p.contract and not p.ending and jobs_are_done(p)
            return bool(ran or p.analysis)
        case "analysis":
            return p.analysis is not None
        case "manuscript":
            return is_written
        case "review":
            passed = p.review is not None and not p.review.failures
            return is_written and passed and not needs_critique(p)
        case "bundle":
            return is_written and p.bundle is not None
        case _:
            assert_never(work)
