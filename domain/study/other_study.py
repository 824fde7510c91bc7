"""Tells an edited study from a different one that was written at the same path."""

from collections.abc import Callable

from domain.core.values import Blob, Tree
from domain.study.plans import Plan
from domain.study.study_file import Study
from domain.study.submissions import Submission

_MOST_COMPARED = 1 << 20
"""Larger files are data, and say nothing of whether the code was rewritten."""


def signs_of_another_study(
    approved: Submission, written: Study, plan: Plan | None, read: Callable[[Blob], bytes]
) -> list[str]:
    """Which of the title, the question and the experiment are new, if two or more are.

    One alone is an ordinary edit, and so is any wording beside an unchanged plan. `plan` is that
    of `written`, or None if it has none or cannot be pinned.
    """
    before = approved.plan
    if before is None or (plan and plan.but(hypothesis=before.hypothesis) == before):
        return []
    hypothesis = written.idea.hypothesis if written.idea else before.hypothesis
    signs = {
        "title": written.name != approved.name,
        "question": (written.brief.problem, hypothesis)
        != (approved.brief.problem, before.hypothesis),
        "experiment": _has_other_design(before, written)
        or bool(plan and (_has_other_data(before, plan) or _is_rewritten(before, plan, read))),
    }
    found = [name for name, is_new in signs.items() if is_new]
    return found if len(found) > 1 else []


def _has_other_design(before: Plan, written: Study) -> bool:
    """Whether no treatment's arguments, or no metric, is left."""
    if not (experiments := written.all_experiments.values()):
        return False
    old = {arm.arguments for d in before.experiments for arm in d.arms if arm.name != d.control_arm}
    new = {arm.args for x in experiments for name, arm in x.arms.items() if name != x.control_arm}
    metrics = {metric.name for design in before.experiments for metric in design.metrics}
    return bool(old and old.isdisjoint(new)) or metrics.isdisjoint(
        metric.name for x in experiments for metric in x.metrics
    )


def _has_other_data(before: Plan, after: Plan) -> bool:
    old, new = ({pin.sha256 for d in p.experiments for pin in d.data} for p in (before, after))
    return bool(old and new and old.isdisjoint(new))


def _is_rewritten(before: Plan, after: Plan, read: Callable[[Blob], bytes]) -> bool:
    """Whether less than half of the old code is left, by files or else by lines."""
    old, new = (
        {f.blob for f in Tree.model_validate_json(read(p.code)).files if f.size <= _MOST_COMPARED}
        for p in (before, after)
    )
    if 2 * len(old & new) >= len(old):
        return False
    lines, now = ({x.strip() for b in blobs for x in read(b).splitlines()} for blobs in (old, new))
    return 2 * len(lines & now) < len(lines)
