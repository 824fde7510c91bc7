"""What reviewers are asked, and what their answers are held to."""

import re
from collections.abc import Iterator

from activities.agents.prompt_specs import PromptSpec
from activities.agents.tools.files import FILE_TOOLS, files_given, find_file, lines_of
from activities.agents.tools.tool import ToolContext
from domain.core.errors import Code, ScholarError
from domain.core.values import Value
from domain.teams import answers as a


class ReviewScope(Value):
    """The specialists, escalation routes and omitted files that one reviewer may name."""

    specialists: tuple[str, ...]
    routes: tuple[int, ...]
    omitted: tuple[str, ...]
    """The files left out of the review. That one exists can still be a finding."""


def _check_triage(context: ToolContext, triage: a.Triage) -> Iterator[str]:
    return a.triage_faults(triage, context.read_given(ReviewScope).specialists)


def _check_assessment(context: ToolContext, answer: a.Assessment | a.FollowUp) -> Iterator[str]:
    yield from a.assessment_faults(answer, context.read_given(ReviewScope).routes)
    yield from _check_findings(context, answer)


def _check_findings(
    context: ToolContext, answer: a.Assessment | a.FollowUp | a.PanelFindings
) -> Iterator[str]:
    """Yields the faults of findings, such as a file or a line that does not exist."""
    yield from a.finding_faults(answer.findings)
    tree, omitted = files_given(context), context.read_given(ReviewScope).omitted
    paths = {file.path for file in tree.files}
    for place in (place for finding in answer.findings for place in finding.files):
        at = None if place in paths else re.fullmatch(r"(.+?):(\d{1,9})(?:[-–]\d+)?", place)
        path, line = (at[1], int(at[2])) if at else (place, 0)
        if path in omitted or any(name.startswith(f"{path.rstrip('/')}/") for name in paths):
            continue
        try:
            file = find_file(tree, path)
        except ScholarError as error:
            if error.code is not Code.NOT_FOUND:
                raise
            yield f"In `files`, {error.message} Speak of a missing file in `evidence` alone."
            continue
        if line > (count := len(lines_of(context, file))):
            yield f"In `files`, `{place}` is past the end: that file has {count} lines."


TRIAGE = PromptSpec("review-triage", "reviewer", a.Triage, FILE_TOOLS, _check_triage)
ASSESS = PromptSpec("review-assessment", "reviewer", a.Assessment, FILE_TOOLS, _check_assessment)
FOLLOW_UP = PromptSpec("review-escalation", "reviewer", a.FollowUp, FILE_TOOLS, _check_assessment)
CLOSE = PromptSpec("review-closing", "reviewer", a.Closing, FILE_TOOLS)
MEMBER = PromptSpec("review-member", "panel", a.PanelFindings, FILE_TOOLS, _check_findings)
