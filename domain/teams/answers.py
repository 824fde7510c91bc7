"""What a team's members answer. Models read these docstrings as the answers' schemas."""

from collections.abc import Collection, Iterator, Sequence
from typing import Annotated

from pydantic import Field, StringConstraints

from domain.core.fields import Name, Text, first_duplicate
from domain.core.values import Value
from domain.teams.team import Priority


class Referral(Value):
    expert: str
    """The specialist's id."""
    brief: Text
    """Where to look, and with what doubt."""


class Exemption(Value):
    expert: str
    """The specialist's id."""
    reason: Text
    """Why the material gives them nothing to examine."""


class Triage(Value):
    overview: Text
    """What the material is, and what it claims or promises."""
    called: tuple[Referral, ...] = Field(min_length=1)
    not_needed: tuple[Exemption, ...] = ()


class Score(Value):
    dimension: Name
    value: int = Field(ge=1, le=10)
    evidence: Text


class Finding(Value):
    id: Annotated[Name, StringConstraints(max_length=40)]
    """Short, and unique among your findings: F1, F2 and so on."""
    title: Name
    """The fault, in one line."""
    severity: Priority
    evidence: Text
    """What you saw and where, and the harm that follows."""
    recommendation: Text
    """The smallest change that mends it."""
    files: tuple[Name, ...] = ()
    """Such as `src/app.py`, `src/app.py:12` or `src/app.py:12-30`."""


class Escalation(Value):
    route: int
    """The number of one of your routes."""
    question: Text
    """What you saw, where, and what your colleague should settle."""


class PanelFindings(Value):
    findings: tuple[Finding, ...]


class Assessment(Value):
    scores: tuple[Score, ...] = Field(min_length=1)
    findings: tuple[Finding, ...]
    blockers: tuple[Text, ...]
    """For each P0 finding, what must be true before release."""
    escalations: tuple[Escalation, ...] = ()


class FollowUp(Value):
    response: Text
    """Your answer to each question, with its evidence."""
    scores: tuple[Score, ...] = ()
    """Only new or changed ones. One replaces your earlier score of its dimension."""
    findings: tuple[Finding, ...] = ()
    """Only new or changed ones. One replaces your earlier finding with its id."""
    blockers: tuple[Text, ...] = ()
    """For each new P0 finding, what must be true before release."""
    escalations: tuple[Escalation, ...] = ()


class Closing(Value):
    summary: Text
    """What holds, what does not, and what nobody examined."""
    priorities: tuple[Text, ...] = Field(default=(), max_length=7)
    """The changes that matter most, in the order in which to make them."""


def triage_faults(triage: Triage, specialists: Sequence[str]) -> Iterator[str]:
    named = [r.expert for r in triage.called] + [e.expert for e in triage.not_needed]
    for id in named:
        if id not in specialists:
            yield f"`{id}` is not a specialist. They are {', '.join(specialists)}."
    for id in specialists:
        if named.count(id) != 1:
            yield f"Name `{id}` exactly once, under `called` or under `not_needed`."


def finding_faults(findings: Sequence[Finding]) -> Iterator[str]:
    if twice := first_duplicate(finding.id for finding in findings):
        yield f"Two findings have the id `{twice}`."


def assessment_faults(answer: Assessment | FollowUp, routes: Collection[int]) -> Iterator[str]:
    if twice := first_duplicate(score.dimension.casefold() for score in answer.scores):
        yield f"`{twice}` is scored twice."
    # The verdict reads findings. A blocker alone would be printed under a go.
    if answer.blockers and all(finding.severity != "P0" for finding in answer.findings):
        yield "A blocker needs a P0 finding with its evidence. Add one, or leave `blockers` empty."
    for escalation in answer.escalations:
        if escalation.route not in routes:
            yours = ", ".join(map(str, routes)) or "none"
            yield f"You have no route {escalation.route}. Your routes: {yours}."
