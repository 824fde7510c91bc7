"""What reviewers are asked, and what their answers are held to."""

import re
from collections.abc import Iterator

from activities.agents.kinds import AnyKind, Kind
from activities.tools.files import FILE_TOOLS, find_file, lines_of, tree_of
from activities.tools.tool import Scene
from domain.errors import Code, ScholarError
from domain.teams import answers as a
from domain.values import Value


class Remit(Value):
    """What one reviewer may name."""

    specialists: tuple[str, ...]
    routes: tuple[int, ...]
    omitted: tuple[str, ...]
    """That such a file exists can be a finding."""


def _remit(scene: Scene) -> Remit:
    assert scene.given is not None
    return scene.installation.blobs.read_value(scene.given, Remit)


def _check_triage(scene: Scene, triage: a.Triage) -> Iterator[str]:
    return a.triage_faults(triage, _remit(scene).specialists)


def _check_assessment(scene: Scene, answer: a.Assessment | a.FollowUp) -> Iterator[str]:
    yield from a.assessment_faults(answer, _remit(scene).routes)
    yield from _check_findings(scene, answer)


def _check_findings(
    scene: Scene, answer: a.Assessment | a.FollowUp | a.PanelFindings
) -> Iterator[str]:
    """A finding cannot point at a file or a line that is not there."""
    yield from a.finding_faults(answer.findings)
    tree, omitted = tree_of(scene), _remit(scene).omitted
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
        if line > (count := len(lines_of(scene, file))):
            yield f"In `files`, `{place}` is past the end: that file has {count} lines."


TRIAGE = Kind("review-triage", "reviewer", a.Triage, FILE_TOOLS, _check_triage)
ASSESS = Kind("review-assessment", "reviewer", a.Assessment, FILE_TOOLS, _check_assessment)
FOLLOW_UP = Kind("review-escalation", "reviewer", a.FollowUp, FILE_TOOLS, _check_assessment)
CLOSE = Kind("review-closing", "reviewer", a.Closing, FILE_TOOLS)
MEMBER = Kind("review-member", "panel", a.PanelFindings, FILE_TOOLS, _check_findings)
KINDS: tuple[AnyKind, ...] = (TRIAGE, ASSESS, FOLLOW_UP, CLOSE, MEMBER)
