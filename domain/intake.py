"""The interview that turns a name into a brief, and the material that a PI brings."""

import re
from collections.abc import Mapping
from typing import Literal

from domain.study import Brief
from domain.values import Blob, Value

Topic = Literal["problem", "scope", "questions", "metrics", "outputs", "constraints", "material"]
Answers = Mapping[Topic, str | None]
"""None is a question that was skipped."""

QUESTIONS: dict[Topic, str] = {
    "problem": "What problem do you want to study, and why does it matter?",
    "scope": "What is in scope, and what is not? Name the data, models or settings.",
    "questions": "Which questions should the study answer?",
    "metrics": "How would you measure success?",
    "outputs": "What should come of it: a paper, a report, a decision?",
    "constraints": "What limits the work: compute, time, data, licences?",
    "material": "What do you already have: code, papers, results?",
}
LISTS: tuple[Topic, ...] = ("questions", "metrics", "outputs", "constraints", "material")
"""The topics whose answer has an item on each line."""


class Material(Value):
    """Imported files. Nothing reads them until a PI adopts them, and they are never evidence."""

    id: str
    name: str
    kind: Literal["folder", "paper", "bibliography", "results", "notes"]
    files: Blob
    """A `Tree`."""
    size: int
    adopted_by: str | None = None


def next_topic(answers: Answers) -> Topic | None:
    return next((topic for topic in QUESTIONS if topic not in answers), None)


def answers_of(brief: Brief) -> dict[Topic, str | None]:
    written = {topic: getattr(brief, topic) or "" for topic in QUESTIONS}
    return {t: ("\n".join(text) if t in LISTS else text) or None for t, text in written.items()}


def brief_of(answers: Answers, domain: str, venue: str) -> Brief:
    """The problem must have been answered."""
    given = {
        topic: _items(text) if topic in LISTS else text for topic, text in answers.items() if text
    }
    return Brief.model_validate({**given, "domain": domain, "venue": venue})


def _items(text: str) -> list[str]:
    lines = (re.sub(r"^\s*([-*•]|\d+[.)])\s+", "", line).strip() for line in text.splitlines())
    return [line for line in lines if line]
